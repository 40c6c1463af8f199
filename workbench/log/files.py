"""Opening and saving a log in the format that its file name says."""

import csv
import os
import secrets
import zlib
from collections.abc import Callable
from pathlib import Path

from workbench.collector import collector_paused
from workbench.log import t4, tables
from workbench.log.row import LogError
from workbench.log.store import Log
from workbench.log.tables import Contents
from workbench.user_files import require_file

LARGEST_FILE = 1 << 31

_FORMATS: dict[str, tuple[Callable[[Path], Contents], Callable[[Contents, Path], None]]] = {
    ".csv": (tables.read_csv, tables.write_csv),
    ".parquet": (tables.read_parquet, tables.write_parquet),
    ".jsonl": (tables.read_json_lines, tables.write_json_lines),
    ".json": (t4.read_t4, t4.write_t4),
    ".gz": (t4.read_t4, t4.write_t4),
}
_MISLEADING = (".xlsx", ".xls", ".ods", ".tsv", ".feather", ".pkl", ".zip", ".gz")  # Names that promise another format.


@collector_paused()
def open_log(path: Path) -> Log:
    """A SQLite log in place, or a copy in memory of any other."""
    require_file(path, "log", LARGEST_FILE, LogError)
    if path.suffix.lower() not in _FORMATS:
        return Log(path)
    log = Log()
    log.absorb(*_read(path))
    return log


def create_log(path: Path) -> Log:
    """A SQLite log to tune into, whether new or not."""
    if path.suffix.lower() in (*_FORMATS, *_MISLEADING):
        raise LogError(f"Tune into a SQLite log, such as {path.stem}.db. `study.save` writes other formats.")
    log = Log(path, create=True)
    log.require_writable()
    return log


@collector_paused()
def save_log(contents: Contents, path: Path) -> None:
    """A log that is there already gains the rows that it lacks, all or none."""
    if path.suffix.lower() in _MISLEADING and not path.name.lower().endswith(".json.gz"):
        raise LogError(f"{path.name} names no format of a log. Use .db, .csv, .parquet, .jsonl, .json or .json.gz.")
    if path.suffix.lower() not in _FORMATS:
        Log(path, create=True).absorb(*contents)
        return
    real = Path(os.path.realpath(path))  # A link stays one.
    draft = real.with_name(f".{secrets.token_hex(4)}{path.suffix.lower()}")
    try:
        if path.is_file() and path.stat().st_size:
            path.open("r+b").close()  # Renaming would ignore that it is read-only.
            (log := open_log(path)).absorb(*contents)
            contents = Contents(log.rows(), log.definitions())
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            _FORMATS[draft.suffix][1](contents, draft)
            os.replace(draft, real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise LogError(f"{path} cannot be written: {error.strerror or error}.") from error


def _read(path: Path) -> Contents:
    try:
        return _FORMATS[path.suffix.lower()][0](path)
    except UnicodeDecodeError:
        raise LogError(f"{path} is not UTF-8 text. From a spreadsheet, save it as 'CSV UTF-8'.") from None
    except PermissionError as error:
        raise LogError(f"{path} cannot be read: {error.strerror}.") from error
    except (OSError, ValueError, EOFError, RecursionError, csv.Error, zlib.error) as error:
        raise LogError(f"{path} is truncated, or is not a tuning log: {error}.") from error
