"""Rows from outside a search: an edited schedule, a study's leaders on a device, and code from elsewhere."""

from collections.abc import Callable, Sequence

import pandas as pd

from workbench.compiler.code import Code
from workbench.log.row import EXTERNAL, MANUAL, REMEASURED, Row
from workbench.log.store import Log
from workbench.search.shortlist import Candidate, Point
from workbench.study.driver import Lane
from workbench.study.finalists import settle
from workbench.study.lanes import External, Listed
from workbench.study.ledger import Ledger, point_of
from workbench.study.machinery import Machinery
from workbench.trial.attempt import digest
from workbench.trial.variant import Variant


def measure(log: Log, variant: Variant, machinery: Machinery) -> Row:
    candidate = Candidate(Point(variant.path, variant.schedule), MANUAL, variant.parent)
    return _measure_all(log, variant, [candidate], machinery)[0]


def add_code(log: Log, code: Code, label: str, machinery: Machinery) -> Row:
    ledger = _run(log, code, machinery, lambda ledger: External(ledger, code, label))
    return log.rows(**ledger.key, label=label, binary=digest(code))[-1]


def remeasure(log: Log, variants: Sequence[Variant], machinery: Machinery) -> pd.DataFrame:
    candidates = [Candidate(Point(each.path, each.schedule), REMEASURED, each.trial) for each in variants]
    comparison = pd.DataFrame(
        {
            "trial": variant.trial,
            "path": row.path,
            "schedule": row.schedule,
            "model": variant.source,
            "modelled": variant.cycles,
            "source": row.source,
            "status": row.status,
            "measured": row.seconds or row.cycles,
            "unit": "cycles" if row.cycles else "seconds",
            "spread": row.spread,
        }
        for variant, row in zip(variants, _measure_all(log, variants[0], candidates, machinery), strict=True)
    )
    costs = comparison[["modelled", "measured"]].astype(float)
    comparison.attrs["rank_correlation"] = float(costs.corr("spearman").iloc[0, 1])
    return comparison


def _measure_all(log: Log, like: Variant, candidates: Sequence[Candidate], machinery: Machinery) -> list[Row]:
    ledger = _run(log, like, machinery, lambda ledger: Listed(ledger, candidates))
    rows = {point_of(row): row for row in ledger.rows() if row.origin != EXTERNAL}
    return [rows[candidate.point] for candidate in candidates]


def _run(log: Log, like: Variant | Code, machinery: Machinery, lane: Callable[[Ledger], Lane]) -> Ledger:
    log.require_writable()
    with machinery.driver() as driver:
        ledger = Ledger(log, like.workload, machinery.bench(like.target, driver))
        driver.run([lane(ledger)])
        settle(ledger, driver)
    return ledger
