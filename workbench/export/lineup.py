"""Which variants a function holds, and the order in which dispatch prefers them."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from workbench.compiler.build import build
from workbench.compiler.code import Code
from workbench.compiler.schedule import Schedule
from workbench.compiler.storage import ALIGNMENT
from workbench.export.features import NEEDS, Features, identities
from workbench.export.names import ExportError, spelled
from workbench.export.systems import for_system
from workbench.language.workload import Workload
from workbench.targets.cores import HEXAGON, Target, find_target
from workbench.targets.paths import Path
from workbench.trial.variant import Variant

TAG_BYTES = ALIGNMENT  # The tag's room at the start of `packed`, which keeps the rest aligned.


@dataclass(frozen=True)
class Entry:
    """One variant under its own symbol."""

    code: Code
    is_winner: bool = False
    is_fallback: bool = False

    @property
    def needs(self) -> int:
        """The least that field 0 of the features must hold."""
        return 0 if self.is_fallback else self.code.target.version or NEEDS.get(self.code.path, 0)

    @property
    def cores(self) -> tuple[int, ...]:
        """The cores on which it is known to be the best."""
        return identities(self.code.target) if self.is_winner else ()

    @property
    def features(self) -> Features:
        """Features that choose it, when only its path is enabled."""
        unknown = self.is_fallback and self.code.target.arch == HEXAGON  # Version 0 would mean the oldest target.
        return Features(1 if unknown else self.needs, next(iter(self.cores), 0))

    @cached_property
    def tag(self) -> int:
        """Marks the weights that it packs. Cleared memory matches no tag."""
        digest = hashlib.sha256(self.code.workload.fingerprint.encode() + self.code.object).digest()
        return int.from_bytes(digest[:4]) >> 1 | 1

    def stands_in_for(self, chosen: Entry) -> bool:
        """Whether it may run where dispatch has `chosen` an entry, as when another core did the packing."""
        return self.code.path == chosen.code.path and self.needs <= chosen.needs


@dataclass(frozen=True)
class Function:
    """One workload behind the exported interface."""

    name: str
    entries: tuple[Entry, ...]  # The most preferred first, on a core that is no winner's own.
    weights: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)  # Any that the library holds.

    @property
    def workload(self) -> Workload:
        return self.entries[0].code.workload

    @property
    def target(self) -> Target:
        """A target whose base instructions every core of the architecture has."""
        return self.entries[-1].code.target

    @property
    def packed_bytes(self) -> int:
        largest = max(entry.code.packed_bytes for entry in self.entries)
        return largest and TAG_BYTES + largest

    @property
    def scratch_bytes(self) -> int:
        return max(entry.code.scratch_bytes for entry in self.entries)


def check_targets(targets: Sequence[Target]) -> None:
    kinds = {(target.arch, target.hvx_bytes, target.name == "host"): target.name for target in targets}
    if len(kinds) > 1:
        raise ExportError(
            f"{' and '.join(kinds.values())} cannot share a library, which holds cores of one architecture and one "
            "vector length, or the host alone. Export each to a folder of its own."
        )


def shortlist(variants: Sequence[Variant]) -> list[tuple[Variant, bool]]:
    """Each target's winner, which comes first among its `variants`, and one variant for each lower path that is left.

    The second of each pair says which it is. A path that lost to a lower one is left out.
    """
    least: dict[Target, Path] = {}
    others: dict[Path, Variant] = {}
    winners = []
    for variant in variants:
        if variant.target not in least:
            winners.append(variant)
        elif variant.path >= least[variant.target]:
            continue
        elif variant.path in variant.target.vector_paths:
            others.setdefault(variant.path, variant)
        least[variant.target] = variant.path
    lower = [variant for path, variant in others.items() if all(winner.path != path for winner in winners)]
    listed = [(variant, variant in winners) for variant in (*winners, *lower)]
    return sorted(listed, key=lambda pair: (-pair[0].target.version, -pair[0].path))


def line_up(name: str, variants: Sequence[Variant], system: str) -> tuple[Entry, ...]:
    """Rebuilds the shortlist of `variants`, and adds the portable fallback."""
    entries = []
    for variant, is_winner in shortlist(variants):
        symbol = f"{name}_{spelled(variant.target.name)}_{str(variant.path.name).lower()}"
        code = build(variant.workload, variant.target, variant.path, variant.schedule, symbol)
        entries.append(Entry(for_system(code, system), is_winner))
    if not any(entry.code.path == Path.STANDARD and not entry.needs for entry in entries):
        fallback = _portable(variants[0].workload, variants[0].target, f"{name}_portable")
        entries.append(Entry(for_system(fallback, system), is_fallback=True))
    return tuple(entries)


def _portable(workload: Workload, target: Target, symbol: str) -> Code:
    if target.arch != HEXAGON:
        return build(workload, target, Path.STANDARD, Schedule(), symbol)
    # LLVM's vectoriser would use HVX, which the caller may have turned off, or set to the other length.
    return replace(build(workload, find_target("hexagon-v60"), Path.REFERENCE, Schedule(), symbol), path=Path.STANDARD)
