"""Temporary folders for programs that insist on real files."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = "workbench-run-"


@contextmanager
def working_folder(files: Mapping[str, bytes]) -> Iterator[Path]:
    """A folder that holds `files`, removed afterwards. If its process is killed first, the next call removes it."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}[0-9]*-*"):
        with suppress(ValueError, PermissionError):
            _remove_if_abandoned(folder)
    with tempfile.TemporaryDirectory(prefix=f"{_PREFIX}{os.getpid()}-") as name:
        for file, contents in files.items():
            Path(name, file).write_bytes(contents)
            Path(name, file).chmod(0o700)
        yield Path(name)


def _remove_if_abandoned(folder: Path) -> None:
    try:
        os.kill(int(folder.name.removeprefix(_PREFIX).partition("-")[0]), 0)
    except ProcessLookupError:
        shutil.rmtree(folder, ignore_errors=True)
