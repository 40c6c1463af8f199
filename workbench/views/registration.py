"""Tells IPython how to show the workbench's objects. Types and views go by name, so this imports neither."""

from functools import partial

from IPython import get_ipython

from workbench import views

_VIEWS = {
    ("workbench.language.workload", "Workload"): "show_workload",
    ("workbench.study.study", "Study"): "show_study",
    ("workbench.trial.variant", "Variant"): "show_variant",
}


def register_displays() -> None:
    """Does nothing outside IPython."""
    if shell := get_ipython():
        for (module, name), view in _VIEWS.items():
            shell.display_formatter.formatters["text/html"].for_type_by_name(module, name, partial(_show, view))


def _show(view: str, shown: object) -> str:
    return str(getattr(views, view)(shown))
