"""What to tune: a kernel with its sizes, the targets, the runner and the budget."""

import ast
import inspect
from importlib import import_module
from typing import Any

import ipywidgets as widgets
from IPython import get_ipython

from workbench.errors import WorkbenchError
from workbench.language.kernel import Kernel
from workbench.study.plan import STRATEGIES
from workbench.study.tuning import DEFAULT_TRIALS
from workbench.targets.cores import CORES
from workbench.views.dashboard.controls import Picker, field, line, on_change

_RUNNERS = ("qemu", "host", "ssh://", "adb://", "hexagon-sim", "adb-dsp://")


class Form:
    def __init__(self, log: str) -> None:
        self.kernel = Picker(field(widgets.Dropdown, "Kernel", "270px"), self._ask_for_sizes)
        self.sizes: dict[str, widgets.Text] = {}
        names = [*(core.name for core in CORES), "host"]
        self.targets = widgets.TagsInput(value=["hexagon-v66"], allowed_tags=names, allow_duplicates=False)
        self.more_targets = widgets.Dropdown(options=[("add…", ""), *zip(names, names, strict=True)])
        self.more_targets.layout.width = "90px"
        on_change(self._add_target, self.more_targets)
        self.runner = field(widgets.Combobox, "Runner", "230px", options=_RUNNERS, placeholder="QEMU and a model")
        self.trials = field(widgets.IntText, "Trials", "120px", value=DEFAULT_TRIALS)
        self.strategy = field(widgets.Dropdown, "Strategy", "160px", options=list(STRATEGIES))
        self.seed = field(widgets.IntText, "Seed", "100px")
        self.workers = field(widgets.IntText, "Workers", "120px", tooltip="0 for one on each core")
        self.log = field(widgets.Text, "Log", "270px", value=log)
        self._first_line = line()
        self._defaults: dict[str, str] = {}
        self.widget = widgets.VBox(
            [
                self._first_line,
                line(widgets.Label("Targets"), self.targets, self.more_targets, self.runner),
                line(self.trials, self.strategy, self.seed, self.workers, self.log),
            ]
        )
        self.find_kernels()

    def find_kernels(self, *_: object) -> None:
        """Lists the notebook's own kernels, then the library's."""
        library = import_module("workbench.kernels")
        shipped = {name: getattr(library, name) for name in library.__all__}
        names = dict(shell.user_ns) if (shell := get_ipython()) else {}
        own = {
            f"{name} (this notebook)": value
            for name, value in names.items()
            if isinstance(value, Kernel) and not name.startswith("_") and value not in shipped.values()
        }
        self._kernels: dict[str, Kernel] = own | shipped
        self.kernel.offer((name, name) for name in self._kernels)
        self._ask_for_sizes()

    def request(self) -> dict[str, Any]:
        """The arguments of `wb.tune`."""
        if not self.log.value.strip():
            raise WorkbenchError("Name a log file. It keeps the trials, and lets tuning resume.")
        changed = {name: _value(box.value) for name, box in self.sizes.items() if box.value != self._defaults[name]}
        return {
            "workload": self._kernels[self.kernel.value](**changed),
            "targets": list(self.targets.value),
            "runner": self.runner.value.strip() or None,
            "trials": self.trials.value,
            "strategy": self.strategy.value,
            "seed": self.seed.value,
            "workers": self.workers.value or None,
            "log": self.log.value.strip(),
        }

    def _add_target(self) -> None:
        if name := self.more_targets.value:
            self.targets.value = list(dict.fromkeys([*self.targets.value, name]))
            self.more_targets.value = ""

    def _ask_for_sizes(self) -> None:
        parameters = inspect.signature(self._kernels[self.kernel.value].function).parameters
        defaults = {name: "" if each.default is each.empty else repr(each.default) for name, each in parameters.items()}
        if defaults != self._defaults or not self._first_line.children:
            for box in self.sizes.values():
                box.close()
            self._defaults = defaults
            self.sizes = {
                name: field(widgets.Text, name, f"{len(name) + min(max(len(text), 6), 24) + 5}ch", value=text)
                for name, text in defaults.items()
            }
            self._first_line.children = [self.kernel.widget, *self.sizes.values()]


def _value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval(text.strip())
    except ValueError, SyntaxError:
        return text.strip()
