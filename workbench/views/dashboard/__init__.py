"""Tuning from a notebook, with live plots. `board` puts the parts together."""

from __future__ import annotations  # Help shows signatures, with types that are not imported.

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from workbench.errors import WorkbenchError
from workbench.study.study import Study

if TYPE_CHECKING:
    from workbench.views.dashboard.board import Dashboard


def dashboard(*studies: Study | str | os.PathLike[str], log: str | os.PathLike[str] = "tuning.db") -> Dashboard:
    """The dashboard, with any `studies` or log files open. What it tunes goes to `log`, unless changed there."""
    if not find_spec("ipywidgets"):
        raise WorkbenchError("The dashboard needs ipywidgets: run `pip install ipywidgets jupyterlab`.")
    from workbench.views.dashboard.board import Dashboard

    return Dashboard(studies, os.fspath(log))
