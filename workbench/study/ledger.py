"""The part of a log that one workload fills on one bench, with the toolchain in use."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import orjson

from workbench.compiler.schedule import Schedule
from workbench.language.workload import Workload
from workbench.log.row import Row, params_text
from workbench.log.store import Log
from workbench.search.shortlist import Point, as_details
from workbench.study.job import Outcome
from workbench.targets.paths import Path
from workbench.trial.bench import Bench

_OWN_COLUMNS = ("cycles", "issue_cycles", "packets", "seconds", "spread")
_LONGEST_MESSAGE = 2000


def point_of(row: Row) -> Point:
    return Point(Path[row.path], Schedule.from_json(row.schedule))


@dataclass(eq=False)
class Ledger:
    log: Log
    workload: Workload
    bench: Bench
    started: float = field(default_factory=time.monotonic)
    on_row: Callable[[Row], object] = lambda row: None

    @cached_property
    def key(self) -> dict[str, Any]:
        return {
            "workload": self.workload.fingerprint,
            "target": self.bench.target.name,
            "source": self.bench.source,
            "toolchain": self.bench.toolchain,
        }

    @cached_property
    def _definition(self) -> str:
        return self.workload.to_json()

    def rows(self) -> list[Row]:
        return self.log.rows(**self.key)

    def record(self, outcome: Outcome, budget: int | None = None, label: str = "", external: str = "") -> None:
        candidate, result = outcome.candidate, outcome.result
        details = dict(result.figures)
        if bound := outcome.estimates.get(candidate.point):
            details |= as_details(bound)
        figures = {name: details.pop(name, None) for name in _OWN_COLUMNS}
        row = Row(
            kernel=self.workload.name,
            params=params_text(self.workload.params),
            path=str(candidate.point.path.name),
            trial=-1,
            status=result.status,
            message=result.message[:_LONGEST_MESSAGE],
            elapsed=time.monotonic() - self.started,
            origin=candidate.origin,
            parent=candidate.parent,
            label=label,
            schedule=candidate.point.schedule.to_json(),
            details=orjson.dumps(details, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            binary=result.binary,
            duration=result.duration,
            recorded=time.time(),
            external=external,
            **self.key,
            **figures,
        )
        if recorded := self.log.add(row, self._definition, budget):
            self.on_row(recorded)
