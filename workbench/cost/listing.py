"""The machine code that one call executes, annotated with what each step costs."""

import re
from dataclasses import dataclass

import numpy as np

from workbench.compiler.code import Code
from workbench.cost.issue import issue
from workbench.cost.model import source
from workbench.cost.pipelines.hvx import RESOURCES, HvxPipeline
from workbench.cost.profile import Profile, profile

_EXTENDER = re.compile(r"immext\(")


@dataclass(frozen=True)
class Line:
    """An instruction, or on Hexagon a packet. Cycles are with ideal memory, and are means for one execution."""

    address: int
    instructions: tuple[str, ...]
    suffix: str  # Such as ":endloop0".
    count: int
    cycles: float
    stall_cycles: float
    spills: bool  # Whether it moves a register to or from the stack inside a loop.
    resources: tuple[tuple[str, ...], ...]  # On Hexagon, those of `Listing.resources` that each instruction holds.

    @property
    def text(self) -> str:
        if not self.resources:
            return self.instructions[0]
        return f"{{ {'; '.join(text for text in self.instructions if not _EXTENDER.match(text))} }}{self.suffix}"


@dataclass(frozen=True)
class Listing:
    source: str
    method: str
    lines: tuple[Line, ...]  # In the order of their addresses.
    hot_loop: tuple[Line, ...]  # The innermost loop in which the most cycles go.
    resources: tuple[str, ...]  # On Hexagon, the vector resources that a packet can use once each.
    work: dict[str, float]  # The cycles for which each resource of the core is full, busiest first.

    def __str__(self) -> str:
        hot = set(self.hot_loop)
        rows = [f"{self.source}; {self.method}; | marks the hot loop", f"{'address':>8} {'count':>10} cycles stall"]
        for line in self.lines:
            stall = f"{line.stall_cycles:.1f}" if line.stall_cycles >= 0.05 else ""
            figures = f"{line.address:8x} {line.count:10} {line.cycles:6.1f} {stall:>5}"
            rows.append(f"{figures} {'|' if line in hot else ' '} {line.text}{'  // spill' * line.spills}")
        return "\n".join(rows)


def annotate(code: Code) -> Listing:
    model = source(code.target)
    executed = profile(code)
    issued = issue(executed, code.target)
    hvx = issued.pipeline if isinstance(issued.pipeline, HvxPipeline) else None
    lines = tuple(
        Line(
            step.address,
            step.instructions,
            step.suffix,
            round(count),
            float(issued.cycles[index]) / count,
            float(issued.stalls[index]) / count,
            bool(issued.spills[index].any()),
            tuple(hvx.resources(index)) if hvx else (),
        )
        for index, (step, count) in enumerate(zip(executed.steps, executed.counts.tolist(), strict=True))
    )
    hot_loop = lines[_hot_loop(executed, issued.cycles)]
    return Listing(model, executed.method, lines, hot_loop, RESOURCES if hvx else (), issued.work())


def _hot_loop(executed: Profile, cycles: np.ndarray) -> slice:
    """Of the spans that a backward branch closes, the costliest with no other inside it. Without any, everything."""
    starts, stops = np.array([(block.start, block.stop) for block in executed.blocks]).T
    spans = np.unique(np.column_stack([starts[executed.sequence[1:]], stops[executed.sequence[:-1]]]), axis=0)
    loops = [(start, stop) for start, stop in spans.tolist() if start < stop]
    inner = [a for a in loops if not any(b != a and a[0] <= b[0] and b[1] <= a[1] for b in loops)]
    return max((slice(*loop) for loop in inner), key=lambda span: cycles[span].sum(), default=slice(None))
