"""Times the leaders again, interleaved, since the least of many noisy timings is often just a lucky one."""

from workbench.compiler.build import build
from workbench.execution.timing import ROUNDS, Timing, compare
from workbench.language.workload import Workload
from workbench.log.row import EXTERNAL
from workbench.search.shortlist import Point
from workbench.study.driver import Driver
from workbench.study.ledger import Ledger, point_of
from workbench.trial.bench import Bench

FINALISTS = 5


def settle(ledger: Ledger, driver: Driver) -> None:
    """Ends when the fastest row is one that was timed again. Every round adds a finalist, so it does end."""
    while ledger.bench.is_timed:
        rows = [row for row in ledger.rows() if row.ok and row.origin != EXTERNAL]
        leaders = sorted(rows, key=lambda row: row.seconds or 0)[:FINALISTS]
        if not leaders or leaders[0].retimings:
            return
        points = [point_of(row) for row in leaders]
        timings = driver.call(
            _compare, ledger.workload, ledger.bench, points, device=ledger.bench.device, trials=FINALISTS * ROUNDS
        )
        ledger.log.retime(
            row._replace(seconds=timing.value, spread=timing.spread)
            for row, timing in zip(leaders, timings, strict=True)
        )


def _compare(workload: Workload, bench: Bench, points: list[Point]) -> list[Timing]:
    return compare([build(workload, bench.target, *point) for point in points], bench.runner)
