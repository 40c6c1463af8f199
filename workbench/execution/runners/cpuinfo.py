"""What a Linux or Android device says about its cores."""

import re
from dataclasses import dataclass

from workbench.targets.cores import AARCH64, ARM, X86_64, Target
from workbench.targets.paths import Path

#: Prints what `read_cores` reads.
QUESTION = "uname -m && cat /proc/cpuinfo"

_ARM_PARTS = {
    0xC07: "cortex-a7", 0xC0F: "cortex-a15", 0xD03: "cortex-a53", 0xD05: "cortex-a55", 0xD08: "cortex-a72",
    0xD0B: "cortex-a76", 0xD0C: "neoverse-n1", 0xD40: "neoverse-v1", 0xD46: "cortex-a510", 0xD48: "cortex-x2",
    0xD4F: "neoverse-v2",
}  # fmt: skip
_QUALCOMM_PARTS = {0x801: "cortex-a53", 0x803: "cortex-a55", 0x804: "cortex-a76", 0x805: "cortex-a55"}
PARTS = {0x41: _ARM_PARTS, 0x51: _QUALCOMM_PARTS}  # Cores by implementer and part number.

_AVX2 = {"avx2", "fma", "bmi1", "bmi2", "popcnt"}
_NEEDS = {
    Path.NEON_DOTPROD: {"asimddp"},
    Path.NEON_I8MM: {"asimddp", "i8mm"},
    Path.AVX2: _AVX2,
    Path.AVX512_VNNI: _AVX2 | {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512_vnni"},
}
_MACHINES = {AARCH64: r"aarch64|arm64", ARM: r"aarch64|arm64|armv[78]l?", X86_64: r"x86_64"}


@dataclass(frozen=True)
class Core:
    number: int
    machine: str
    name: str
    features: frozenset[str]

    def lacks(self, target: Target, path: Path) -> str | None:
        """What keeps code for `path` of `target` from running on this core, if anything."""
        if target.arch not in _MACHINES or not re.fullmatch(_MACHINES[target.arch], self.machine):
            return f"it is {self.machine}, not {target.arch.name}"
        needs = _NEEDS.get(path, set())
        if target.arch != X86_64 and "asimd" not in self.features:
            needs = needs | {"neon", "vfpv4"}  # The 32-bit names for what asimd implies.
        missing = sorted(needs - self.features)
        return f"it lacks {', '.join(missing)}" if missing else None


def read_cores(answer: str) -> dict[int, Core]:
    machine, _, cpuinfo = answer.partition("\n")
    everywhere = _fields(cpuinfo)  # Old kernels print features and part once, after the list of processors.
    cores = {}
    for number, text in re.findall(r"^processor\s*: (\d+)\s*$(.*?)(?=^processor\s*:|\Z)", cpuinfo, re.M | re.S):
        fields = everywhere | _fields(text)
        features = frozenset(fields.get("Features", fields.get("flags", "")).split())
        cores[int(number)] = Core(int(number), machine.strip(), _name(fields), features)
    return cores


def _fields(text: str) -> dict[str, str]:
    return dict(re.findall(r"^(\w[\w ]*?)[ \t]*:[ \t]*(.*?)\s*$", text, re.M))


def _name(fields: dict[str, str]) -> str:
    if "CPU part" not in fields:
        return fields.get("model name", "unknown core")
    implementer, part = (int(fields.get(key, "0"), 16) for key in ("CPU implementer", "CPU part"))
    return PARTS.get(implementer, {}).get(part, f"implementer {implementer:#x} part {part:#x}")
