"""Studies with invented figures, for which the right picture is known."""

import json
from random import Random

import workbench as wb
from workbench.kernels import matmul
from workbench.log.row import Row, params_text
from workbench.log.store import Log
from workbench.trial.toolchain import toolchain

HOSTILE = r"<img src=x onerror=alert(1)> $\bad{$ & $x^2$"
WORKLOAD = matmul(m=16, n=64, k=32)
MACS = 16 * 64 * 32


def trial(cycles, path="NEON", schedule=None, workload=WORKLOAD, stalls=0, memory=0, **fields):
    """A modelled row on cortex-a76, or with no `cycles` a failed one."""
    details = {"stall_cycles": stalls, "memory_bytes": 0, "floor_cycles": 50, "floor_limit": "multiplies"}
    figures = {"cycles": cycles, "issue_cycles": cycles - memory, "details": json.dumps(details)} if cycles else {}
    given = {
        "kernel": workload.name,
        "params": params_text(workload.params),
        "workload": workload.fingerprint,
        "target": "cortex-a76",
        "status": "ok" if cycles else "crash",
        "source": "a model",
        "toolchain": toolchain(),
        "origin": "baseline" if path in ("REFERENCE", "STANDARD") else "search",
        "schedule": wb.Schedule(schedule).to_json(),
    }
    return Row(path=path, trial=0, **given | figures | fields)


def study_of(*rows, workload=WORKLOAD):
    log = Log()
    numbered = (row._replace(trial=at, binary=f"b{at}", recorded=float(at)) for at, row in enumerate(rows))
    log.absorb(numbered, {workload.fingerprint: workload.to_json()})
    return wb.Study(log)


def thousands(trials=3000):
    """`rows` matters most, then `unroll`; `peel` does nothing. One trial in twenty fails."""
    random = Random(0)
    rows = []
    for at in range(trials):
        schedule = {"rows": random.choice([1, 2, 4, 8]), "unroll": random.choice([1, 2, 4]), "peel": at % 2 == 0}
        cycles = round(8000 / schedule["rows"] / schedule["unroll"] ** 0.4 * random.uniform(1, 1.2) + 1000)
        path, parent = random.choice(["NEON", "NEON_DOTPROD"]), at // 2 if at else None
        rows.append(trial(cycles * bool(at % 20 != 19), path, schedule, stalls=at % 300, memory=200, parent=parent))
    return study_of(*rows, trial(40_000, "STANDARD"), trial(900_000, "REFERENCE"))


def hostile():
    """Markup and TeX wherever a log holds text."""
    fields = {"kernel": HOSTILE, "params": HOSTILE, "source": HOSTILE}
    schedules = [{HOSTILE: value, "rows": rows} for value in (HOSTILE, "$a$") for rows in (1, 2)]
    rows = [trial(100 + at, schedule=each, parent=at + 1, **fields) for at, each in enumerate(schedules)]
    yardstick = trial(90, origin="external", label=HOSTILE, **fields)
    return study_of(*rows, yardstick, trial(0, message=HOSTILE, **fields))


def timed():
    """Five schedules, modelled and then timed in an order that swaps one pair of neighbours."""
    modelled = [trial(100 * rows, schedule={"rows": rows}) for rows in range(1, 6)]
    fields = {"status": "ok", "source": "a board", "origin": "remeasured", "spread": 0.02}
    times = {1: 1e-6, 2: 3e-6, 3: 2e-6, 4: 4e-6, 5: 5e-6}
    return study_of(*modelled, *(trial(0, schedule={"rows": n}, seconds=s, **fields) for n, s in times.items()))


AWKWARD = {
    "empty": wb.Study,
    "one trial": lambda: study_of(trial(700, schedule={"rows": 2}, origin="default")),
    "only failures": lambda: study_of(trial(0, message="It died."), trial(0, status="timeout", message="It hung.")),
    "thousands": thousands,
    "hostile": hostile,
}
