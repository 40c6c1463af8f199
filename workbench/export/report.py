"""What an export wrote, and what its variants cost now."""

import pathlib
from dataclasses import dataclass

from workbench.targets.paths import Path


@dataclass(frozen=True)
class Exported:
    """One variant in a library."""

    function: str
    symbol: str
    target: str  # Or "portable".
    path: Path
    unit: str = ""  # "cycles" from the model, or "seconds" on the host. The fallback has no figure.
    cost: float | None = None
    logged: float | None = None  # The log's figure, where it is of the same kind.
    packets: int | None = None

    def __str__(self) -> str:
        text = f"{self.function}  {self.target:<16}{self.path.name!s:<14}"
        if self.cost is not None:
            text += f"{_figure(self.cost)} {'seconds, timed' if self.unit == 'seconds' else 'cycles, modelled'}"
        if self.logged not in (None, self.cost):
            text += f" (the log has {_figure(self.logged or 0)})"
        return text.rstrip()


@dataclass(frozen=True, repr=False)
class Export:
    files: tuple[pathlib.Path, ...]
    variants: tuple[Exported, ...]

    def __repr__(self) -> str:
        files = ", ".join(file.name for file in self.files)
        listed = "".join(f"\n  {variant}" for variant in self.variants)
        return f"Wrote {files} to {self.files[0].parent}, after linking and running:{listed}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 1 else f"{value:.3g}"
