"""The cores that llvm-mca simulates."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from workbench.cost.disassembly import Step
from workbench.cost.pipelines import arm
from workbench.errors import WorkbenchError
from workbench.execution.process import run_program
from workbench.execution.tools import LLVM_VERSION, find_tool
from workbench.targets.cores import AARCH64, Architecture
from workbench.targets.timing import Mca

# llvm-mca takes a call to last 100 cycles, and needs no real targets.
_REWRITES = (
    (re.compile(r"^(bl|blr|blx) .*"), "b ."),
    (re.compile(r"^((?:b(?:\.?[a-z]{2})?|[ct]bn?z|adrp?|ldr\w*) (?:\w+, )?(?:#\w+, )?)0x\w+$"), r"\1."),
)
_OPERAND_NUMBERS = re.compile(r"(?<=\b[xwrvqdshb])\d+|(?<=#)-?\w+")

#: The resources of each form of instruction on each core. A search soon knows them all, and saves a process a trial.
_known_work: dict[tuple[str, str, str], Mapping[str, float]] = {}


class McaPipeline:
    name = f"llvm-mca {LLVM_VERSION}"
    context = 256
    budget = 3_000

    def __init__(self, steps: Sequence[Step], core: Mca, arch: Architecture) -> None:
        self.core, self.arch = core, arch
        self.texts = [_assemblable(step.instructions[0]) for step in steps]

    def time(self, stream: Sequence[int]) -> np.ndarray:
        views = ("-timeline", "-timeline-max-cycles=0", "-instruction-info=0", "-resource-pressure=0")
        report = self._report([self.texts[index] for index in stream], views)
        timeline = report["CodeRegions"][0]["TimelineView"]["TimelineInfo"]
        retired = np.maximum.accumulate([entry["CycleRetired"] for entry in timeline])
        issued, first = np.unique([entry["CycleIssued"] for entry in timeline], return_index=True)
        idle = np.zeros(len(stream))
        idle[first[1:]] = np.diff(issued) - 1
        return np.column_stack([np.diff(retired, prepend=0), idle])

    def work(self) -> list[Mapping[str, float]]:
        keys = [(self.arch.name, self.core.cpu, _OPERAND_NUMBERS.sub("", text)) for text in self.texts]
        if new := {key: text for key, text in zip(keys, self.texts, strict=True) if key not in _known_work}:
            _known_work.update(zip(new, self._pressures(list(new.values())), strict=True))
        return [_known_work[key] for key in keys]

    def stack_accesses(self) -> list[tuple[int, int]]:
        return arm.stack_accesses(self.texts, self.arch == AARCH64)

    def _pressures(self, texts: list[str]) -> list[dict[str, float]]:
        report = self._report(texts, ("-instruction-tables",))
        region, names = report["CodeRegions"][0], report["TargetInfo"]["Resources"]
        infos = region["InstructionInfoView"]["InstructionList"]
        pressures = [{"dispatch": info["NumMicroOpcodes"] / self.core.width} for info in infos]
        for entry in region["ResourcePressureView"]["ResourcePressureInfo"]:
            unit = names[entry["ResourceIndex"]].partition(".")[0].rpartition("Unit")[2]  # Copies share evenly.
            if entry["InstructionIndex"] < len(texts):
                pressures[entry["InstructionIndex"]][f"pipe {unit}"] = entry["ResourceUsage"]
        return pressures

    def _report(self, texts: Sequence[str], options: Sequence[str]) -> Any:
        features = "+neon,+dotprod" + (",+i8mm" if self.arch == AARCH64 else "")
        command = [
            find_tool("llvm-mca"),
            f"-mtriple={self.arch.triple}",
            f"-mcpu={self.core.cpu}",
            f"-mattr={features}",
        ]
        finished = run_program([*command, "-iterations=1", "-json", *options], ["\n".join([*texts, ""]).encode()])
        if finished.status:
            raise WorkbenchError(f"llvm-mca cannot model this code on {self.core.cpu}: {finished.complaint}")
        return orjson.loads(finished.output)


def _assemblable(text: str) -> str:
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text
