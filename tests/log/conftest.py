import json

import pytest

import workbench as wb
from workbench.log.row import Row
from workbench.log.store import Log


@wb.kernel
def brighten(n=64):
    x = wb.input("x", (n,), "uint8")
    return wb.compute((n,), lambda i: wb.saturate(x[i] + 9, "uint8"))


@pytest.fixture(scope="session")
def workload():
    return brighten()


@pytest.fixture(scope="session")
def make_row(workload):
    def make(unroll, **fields):
        row = Row(
            "brighten", "n=64", "cortex-a53", "NEON", -1, "ok", source="a model", cycles=100 / 3 + unroll,
            issue_cycles=30.0, elapsed=0.1 * unroll, origin="search", workload=workload.fingerprint, toolchain="t1",
            schedule=json.dumps({"unroll": unroll, "order": "down" if unroll % 2 else 0}), details='{"spills": 2}',
            recorded=1.8e9 + unroll / 7,
        )  # fmt: skip
        return row._replace(**fields)

    return make


@pytest.fixture
def fill(workload):
    def fill(path, rows):
        log = Log(path, create=True)
        for row in rows:
            log.add(row, workload.to_json())
        return log

    return fill
