"""Finding the workload that the command line names."""

import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.errors import KernelError, WorkbenchError
from workbench.language.kernel import Kernel
from workbench.language.workload import Workload


def library() -> dict[str, Kernel]:
    return _kernels_in(vars(import_module("workbench.kernels")))


def find_workload(reference: str, params: Mapping[str, Any]) -> Workload:
    """`reference` is a name from the library, or FILE.py:NAME."""
    file, _, name = (reference, "", "") if reference.endswith(".py") else reference.rpartition(":")
    kernels = _kernels_in(_run(Path(file))) if file else library()
    if name not in kernels:
        where = file or "The library"
        raise KernelError(
            f"{where} has no kernel named {name!r}. Give a library kernel's name or FILE.py:NAME. "
            f"{where} has: {', '.join(kernels) or 'no function marked @wb.kernel'}."
        )
    with _as_mistake(reference):
        return kernels[name](**params)


def _kernels_in(names: Mapping[str, Any]) -> dict[str, Kernel]:
    return {name: value for name, value in sorted(names.items()) if isinstance(value, Kernel)}


def _run(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise KernelError(f"There is no file {file}.")
    sys.path.append(str(file.resolve().parent))  # So that it can import the modules beside it.
    arguments, sys.argv = sys.argv, [str(file)]  # Ours are not for it to parse.
    try:
        with _as_mistake(str(file)):
            return runpy.run_path(str(file), run_name=file.stem)
    finally:
        sys.argv = arguments


@contextmanager
def _as_mistake(what: str) -> Iterator[None]:
    """An exception in the user's own code is refused input, and is reported at their line."""
    try:
        yield
    except WorkbenchError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = "" if isinstance(error, SyntaxError) else f" ({frame.filename}, line {frame.lineno})"
        raise KernelError(f"{what} failed with {type(error).__name__}: {error}{place}") from error
