"""One trial as it is stored. docs/logs.md describes each field."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

from workbench.errors import WorkbenchError
from workbench.trial.external import ORIGIN as EXTERNAL

FORMAT = 1  # Raised whenever an older reader would misread a log.

BASELINE = "baseline"
MANUAL = "manual"
REMEASURED = "remeasured"
EXTRA = (BASELINE, EXTERNAL, MANUAL, REMEASURED)  # Origins of the rows that a search's budget does not pay for.


class LogError(WorkbenchError):
    """A log that cannot be read or written."""


class Row(NamedTuple):
    kernel: str
    params: str
    target: str
    path: str
    trial: int
    status: str
    message: str = ""
    source: str = ""
    cycles: float | None = None
    issue_cycles: float | None = None
    packets: float | None = None
    seconds: float | None = None
    elapsed: float | None = None
    spread: float | None = None
    retimings: int = 0
    origin: str = ""
    parent: int | None = None
    label: str = ""
    schedule: str = "{}"  # JSON
    details: str = "{}"  # JSON
    workload: str = ""
    toolchain: str = ""
    binary: str = ""
    duration: float | None = None
    recorded: float | None = None
    external: str = ""  # JSON

    @property
    def ok(self) -> bool:
        return self.status == "ok"


# Rows that agree on these are the same measurement, wherever and whenever it was taken.
IDENTITY = ("workload", "target", "path", "schedule", "source", "toolchain", "label", "binary", "status")

TYPES: dict[str, type] = {name: (get_args(hint) or (hint,))[0] for name, hint in Row.__annotations__.items()}
OPTIONAL = frozenset(name for name, hint in Row.__annotations__.items() if get_args(hint))


def params_text(params: Mapping[str, Any]) -> str:
    """Parameters as the command line takes them."""
    return ",".join(f"{name}={value}" for name, value in params.items())


def defines(definition: str, workload: str) -> bool:
    """Whether a definition is still the one that a fingerprint was taken of."""
    return bool(workload) and hashlib.sha256(str(definition).encode()).hexdigest().startswith(str(workload))


def require_known_format(version: int, name: object) -> None:
    if version > FORMAT:
        raise LogError(
            f"{name} has log format {version}, from a newer version of workbench; this one reads up to {FORMAT}. "
            "Upgrade workbench to open it."
        )
