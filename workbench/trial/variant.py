"""One way to compute a workload on a target, rebuilt on demand from its schedule."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from workbench.compiler import llvm
from workbench.compiler.build import build
from workbench.compiler.checks import check_schedule
from workbench.compiler.code import Code
from workbench.compiler.schedule import Schedule, Space, Value
from workbench.compiler.space import space
from workbench.cost.model import cost
from workbench.errors import TargetError, WorkbenchError
from workbench.execution.calling import as_function
from workbench.execution.verification import verify
from workbench.instructions.sets import instruction_set
from workbench.language.kernel import Kernel
from workbench.language.workload import Workload
from workbench.targets.cores import Target, find_target
from workbench.targets.paths import BASELINES, Path
from workbench.trial import external
from workbench.trial.attempt import OK, digest
from workbench.trial.toolchain import toolchain
from workbench.trial.worker import isolated


@dataclass(frozen=True, eq=False, repr=False)
class Variant:
    """Call it on NumPy arrays. The columns of its row, such as `cycles` and `trial`, are attributes too."""

    workload: Workload
    target: Target
    path: Path
    schedule: Schedule
    row: Mapping[str, Any] = field(default_factory=dict)  # Empty until it has been measured.
    parent: int | None = None  # The trial that it was derived from.

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["row"][name]
        except KeyError:
            raise AttributeError(f"This variant has no {name!r}.") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Variant, (self.workload, self.target, self.path, self.schedule, dict(self.row), self.parent)

    def __repr__(self) -> str:
        figures = [f"{self.row[name]:,.6g} {name}" for name in ("seconds", "cycles", "packets") if self.row.get(name)]
        state = f"{', '.join(figures) or self.status} ({self.source})" if self.row else "not measured"
        stale = ", with another toolchain" if self.row and not self.is_current else ""
        return f"<{self.workload!r} on {self.target.name}, {self.path.name}, {self.schedule!r}: {state}{stale}>"

    def __call__(self, /, *arrays: Any, **named: Any) -> Any:
        """The output, or a tuple of them, for operands given in declaration order or by name."""
        return self._function(*arrays, **named)

    @property
    def is_current(self) -> bool:
        """Whether its figures come from the toolchain in use, and so describe the code that it rebuilds."""
        return self.row.get("toolchain") == toolchain()

    @property
    def space(self) -> Space:
        return space(self.workload, self.target, self.path)

    def replace(self, **changes: Value) -> Variant:
        """A variant with some choices changed, which `Study.measure` can try."""
        schedule = self.schedule.replace(**changes)
        return Variant(self.workload, self.target, self.path, schedule, parent=self.row.get("trial", self.parent))

    @cached_property
    def code(self) -> Code:
        if self._is_external:
            return external.decode(self.row["external"], self.workload, self.target, self.path)
        recipe = (self.workload, self.target, self.path, self.schedule)
        if not (self.is_current and self.row["binary"]):  # Otherwise LLVM is known to survive it.
            isolated(_try_to_build, *recipe)
        return build(*recipe)

    @property
    def loop_nest(self) -> str:
        return self.code.loop_nest

    @property
    def llvm_ir(self) -> str:
        return self.code.llvm_ir

    @cached_property
    def assembly(self) -> str:
        return llvm.compile_assembly(self.llvm_ir, self.target, self.path) if self.llvm_ir else ""

    @property
    def instructions(self) -> Mapping[str, int]:
        """The table entries that were selected, with how often one call executes each."""
        return self.code.instructions

    @property
    def fallbacks(self) -> tuple[str, ...]:
        """Each operation that got a plain expansion, and why."""
        return self.code.fallbacks

    @property
    def spills(self) -> int:
        """Vector stores to the stack and loads from it: as the model counts them, or on `host` as listed."""
        if self.target.name == "host":
            return len(re.findall(r"(?:16|32|64)-byte (?:Folded )?(?:Spill|Reload)", self.assembly))
        return self.row["spills"] if self.is_current and "spills" in self.row else cost(self.code).spills

    @property
    def _is_external(self) -> bool:
        return self.row.get("origin") == external.ORIGIN

    @cached_property
    def _function(self) -> Callable[..., Any]:
        if not (self.is_current and self.status == OK and self.binary == digest(self.code)) or self._is_external:
            verify(self.code)
        return as_function(self.code)


def variant(
    workload: Workload,
    target: str | Target,
    path: str | Path | None = None,
    schedule: Mapping[str, Value] | None = None,
) -> Variant:
    """A variant without a search: by default, the default schedule on the target's newest path."""
    workload, target = as_workload(workload), find_target(target)
    path = max(target.paths) if path is None else find_path(path)
    target.require(path)
    default = Schedule() if path in BASELINES else space(workload, target, path).default
    chosen = default.replace(**(schedule or {}))
    if path not in BASELINES:
        check_schedule(chosen, instruction_set(target, path))
    return Variant(workload, target, path, chosen)


def as_workload(given: Any) -> Workload:
    if isinstance(given, Kernel):
        raise WorkbenchError(f"{given.name} is a kernel. Call it to fix its sizes, and pass {given.name}(...).")
    if not isinstance(given, Workload):
        raise WorkbenchError(f"A workload is the result of calling a @wb.kernel function, not {given!r}.")
    return given


def find_path(name: str | Path) -> Path:
    if isinstance(name, Path):
        return name
    if str(name).upper() not in Path.__members__:
        raise TargetError(f"Unknown path {name!r}. Choose from {', '.join(Path.__members__)}.")
    return Path[name.upper()]


def _try_to_build(workload: Workload, target: Target, path: Path, schedule: Schedule) -> None:
    build(workload, target, path, schedule)
