"""The checks on a file that the user names, before any of it is read."""

from pathlib import Path
from stat import S_ISDIR, S_ISREG

from workbench.errors import WorkbenchError


def require_file(path: Path, kind: str, largest: int, refusal: type[WorkbenchError]) -> None:
    try:
        found = path.stat()
    except FileNotFoundError, NotADirectoryError:
        raise refusal(f"There is no {kind} at {path}.") from None
    except OSError as error:
        raise refusal(f"{path} cannot be read: {error.strerror}.") from error
    if not S_ISREG(found.st_mode):
        raise refusal(f"There is no {kind} at {path}." + " It is a folder." * S_ISDIR(found.st_mode))
    if found.st_size > largest:
        raise refusal(f"{path} is over the limit of {largest:,} bytes for a {kind}.")
