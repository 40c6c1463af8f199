import numpy as np
import pytest

from workbench.cost.chunks import time_steps
from workbench.cost.disassembly import Step
from workbench.cost.issue import pipeline_for
from workbench.targets.cores import find_target

PROLOGUE = [f"movi v{n}.2d, #0" for n in range(4)]
LOOP = ["ldr q8, [x0], #16", *(f"sdot v{n}.4s, v8.16b, v9.4b[{n}]" for n in range(4)), "subs x1, x1, #1", "b.ne 0x0"]
EPILOGUE = ["addp v0.4s, v0.4s, v1.4s", "sqdmulh v0.4s, v0.4s, v10.4s", "str q0, [x2], #16", "cbnz x3, 0x0"]
STEPS = [Step(0, (text,)) for text in PROLOGUE + LOOP + EPILOGUE]
BLOCKS = [range(4), range(4, 11), range(11, 15)]


def nest(trips):
    return np.concatenate([[0, *[1] * count, 2] for count in trips])


def chunked(pipeline, trace):
    counts = np.bincount([step for block in trace for step in BLOCKS[block]])
    return time_steps(pipeline, BLOCKS, trace, len(STEPS))[:, 0] @ counts


@pytest.mark.parametrize("target", ["cortex-a55", "cortex-a76"])
@pytest.mark.parametrize(
    "trips",
    [[1], [3] * 200, [150] * 6, np.random.default_rng(0).integers(1, 9, 150)],
    ids=["once", "short", "long", "random"],
)
def test_chunks_cost_what_the_whole_trace_does(target, trips):
    pipeline, trace = pipeline_for(STEPS, find_target(target)), nest(trips)
    whole = pipeline.time([step for block in trace for step in BLOCKS[block]])[:, 0].sum()
    assert chunked(pipeline, trace) == pytest.approx(whole, rel=0.015)


def test_a_longer_trace_takes_no_more_simulation(monkeypatch):
    pipeline, simulated = pipeline_for(STEPS, find_target("cortex-a55")), []
    time = pipeline.time
    monkeypatch.setattr(pipeline, "time", lambda stream: simulated.append(len(stream)) or time(stream))
    small, large = chunked(pipeline, nest([100] * 50)), chunked(pipeline, nest([100] * 500))
    assert large == pytest.approx(10 * small, rel=0.001)
    assert simulated[1] <= simulated[0] < 1000
