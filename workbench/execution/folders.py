"""Temporary folders for programs that insist on real files."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "workbench-run-"


def new_folder_name() -> Path:
    """Where to make a folder for this process. If the process is killed first, the next call removes the folder."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}[0-9]*-*"):
        with suppress(ValueError, OverflowError, PermissionError):
            _remove_if_abandoned(folder)
    return Path(tempfile.gettempdir(), f"{_PREFIX}{os.getpid()}-{secrets.token_hex(6)}")


@contextmanager
def working_folder(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A folder that holds `files`, removed afterwards."""
    folder = new_folder_name()
    folder.mkdir(mode=0o700)
    try:
        for file, contents in files.items():
            (folder / file).write_bytes(contents)
            (folder / file).chmod(0o700)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_if_abandoned(folder: Path) -> None:
    try:
        os.kill(int(folder.name.removeprefix(_PREFIX).partition("-")[0]), 0)
    except ProcessLookupError:
        shutil.rmtree(folder, ignore_errors=True)
