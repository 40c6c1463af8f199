"""The checks on a file that the user names, before any of it is read."""

from pathlib import Path

from workbench.errors import WorkbenchError


def require_file(path: Path, kind: str, largest: int, refusal: type[WorkbenchError]) -> None:
    try:
        if not path.is_file():
            raise refusal(f"There is no {kind} at {path}." + " It is a folder." * path.is_dir())
        if path.stat().st_size > largest:
            raise refusal(f"{path} is over the limit of {largest:,} bytes for a {kind}.")
    except OSError as error:
        raise refusal(f"{path} cannot be read: {error.strerror}.") from error
