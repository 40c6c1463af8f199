"""The feature record, `cpu_data` in C. A bit's meaning never changes, and zero means absent or unknown."""

from typing import NamedTuple

from workbench.execution.runners.cpuinfo import PARTS
from workbench.targets.cores import Target, find_target
from workbench.targets.paths import Path

DOTPROD, I8MM = 1, 2  # Field 0 on AArch64.
AVX2, AVX512_VNNI = 1, 2  # Field 0 on x86-64.
CORE_BITS = 0xFF00FFF0  # Of field 1: the implementer and part number, without the revision.

NEEDS = {
    Path.NEON_DOTPROD: DOTPROD,
    Path.NEON_I8MM: DOTPROD | I8MM,
    Path.AVX2: AVX2,
    Path.AVX512_VNNI: AVX2 | AVX512_VNNI,
}


class Features(NamedTuple):
    """Eight 64-bit fields."""

    instructions: int = 0  # The bits above, or on Hexagon the architecture version.
    core: int = 0  # On Arm, the main ID register (MIDR).
    reserved2: int = 0
    reserved3: int = 0
    reserved4: int = 0
    reserved5: int = 0
    reserved6: int = 0
    reserved7: int = 0

    @staticmethod
    def of(target: str | Target) -> Features:
        target = find_target(target)
        return Features(target.version or NEEDS.get(max(target.paths), 0), next(iter(identities(target)), 0))


def identities(target: Target) -> tuple[int, ...]:
    """The values of `core & CORE_BITS` under which `target` is sold."""
    return tuple(
        implementer << 24 | part << 4
        for implementer, parts in PARTS.items()
        for part, name in parts.items()
        if name == target.name
    )
