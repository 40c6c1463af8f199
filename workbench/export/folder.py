"""Writes a set of files whole, or leaves the folder as it was."""

import errno
import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from workbench.export.names import ExportError


def write_files(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".export-", dir=folder) as drafts, ExitStack() as undo:
            for name, contents in files.items():
                Path(drafts, name).write_bytes(contents)
            for name in files:
                _replace(folder / name, Path(drafts, name), undo)
            undo.pop_all()
    except OSError as error:
        raise ExportError(f"Cannot write {error.filename or folder}: {error.strerror}. Nothing was changed.") from error
    return [folder / name for name in files]


def _replace(file: Path, draft: Path, undo: ExitStack) -> None:
    if file.is_dir():
        raise OSError(errno.EISDIR, "It is a folder", str(file))
    if os.path.lexists(file):
        earlier = draft.with_name(f"{draft.name}.earlier")
        file.rename(earlier)
        undo.callback(earlier.replace, file)
    draft.rename(file)
    undo.callback(file.unlink)
