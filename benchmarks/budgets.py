"""Each headline case, tuned from an empty log and exported, beside the best peer and our budget.

python -m benchmarks.budgets [--targets hexagon-v66 cortex-a76] [--cases gaussian5x5 dense]

The peers' figures are recorded ones. `python -m benchmarks.peers` measures them again.
"""

import tempfile
import time
from math import prod
from typing import NamedTuple

import workbench as wb
from workbench import kernels

from .comparing import parse_options, print_header, print_row, search
from .peers.cases import A55, A76, HVX, V1, Case
from .peers.figures import measure
from .peers.report import in_units, method


class Goal(NamedTuple):
    target: str
    case: Case
    peer: str
    peer_value: float | None
    budget: float


def _filter(kernel, h=1080, w=1920):
    return Case("library", kernel(h, w))


def _product(kernel, *sizes, **types):
    return Case("library", kernel(*sizes, **types), prod(sizes))


def _on_both_arm_cores(case, peer, peer_values, budgets):
    return [Goal(target, case, peer, *pair) for target, *pair in zip((A55, A76), peer_values, budgets, strict=True)]


def _hvx_matmul(a_type, b_type, halide=None):
    return Goal(HVX, _product(kernels.matmul, 256, 256, 256, a_type=a_type, b_type=b_type), "Halide", halide, 245)


ACL = "Arm Compute Library"
GOALS = [
    Goal(HVX, _filter(kernels.gaussian5x5), "Halide", 10.66, 6.6),
    Goal(HVX, _filter(kernels.sobel3x3), "Halide", 8.91, 6.0),
    Goal(HVX, _filter(kernels.conv3x3), "Halide", 18.0, 8.0),
    Goal(HVX, _filter(kernels.dilate3x3), "Halide", 3.5, 2.6),
    Goal(HVX, _filter(kernels.median3x3), "Halide", 8.78, 6.6),
    _hvx_matmul("uint8", "int8", 113.3),
    _hvx_matmul("int8", "uint8", 247.7),
    _hvx_matmul("uint8", "uint8"),
    _hvx_matmul("int8", "int8"),
    *_on_both_arm_cores(_product(kernels.dense, 256, 256, 256), "XNNPACK", (14.1, 24.5), (14.1, 27.5)),
    *_on_both_arm_cores(_product(kernels.dense, 49, 1000, 320), "XNNPACK", (13.5, 23.5), (13.5, 28.0)),
    *_on_both_arm_cores(_product(kernels.dense, 1, 1000, 320), "XNNPACK", (3.6, 12.0), (4.5, 14.5)),
    *_on_both_arm_cores(_product(kernels.dense, 3136, 24, 16), "XNNPACK", (3.4, 6.1), (5.0, 12.2)),
    *_on_both_arm_cores(Case("library", kernels.depthwise3x3(), 56 * 56 * 128 * 9), ACL, (1.4, 3.3), (3.5, 6.6)),
    *_on_both_arm_cores(_filter(kernels.gaussian5x5, 64, 1024), "Halide", (2.81, 1.17), (1.8, 0.70)),
    *_on_both_arm_cores(_filter(kernels.sobel3x3, 64, 1024), "Halide", (2.88, 0.88), (1.8, 0.65)),
    Goal(V1, _product(kernels.dense, 256, 256, 256), ACL, 81, 90),
]


def cells(goal, trials):
    target, case = goal.target, goal.case
    started = time.perf_counter()
    study = search(case.workload, target, trials)
    seconds, best = time.perf_counter() - started, study.best()
    with tempfile.TemporaryDirectory() as folder:
        shipped = {(variant.path, variant.cost) for variant in study.export(folder).variants}
    assert (best.path, best.cycles) in shipped, "the library holds other code than the winner's"
    (default, unit), (tuned, _) = (
        in_units(case, target, measure(variant.code)) for variant in (wb.variant(case.workload, target), best)
    )

    def speed_up(other):
        return tuned / other if case.macs else other / tuned

    types = "×".join(value for name, value in case.workload.params.items() if name.endswith("_type"))
    peer = (f"{goal.peer_value} ({goal.peer})", f"{speed_up(goal.peer_value):.2f}") if goal.peer_value else ("", "")
    return (
        f"{case.name} {types}".strip(),
        unit,
        default,
        tuned,
        *peer,
        goal.budget,
        speed_up(goal.budget) >= 1,
        f"{best.memory_cycles / best.cycles:.0%}",
        f"{best.cycles / best.floor_cycles:.2f} ({best.floor_limit})",
        f"{seconds:.0f}",
    )


if __name__ == "__main__":
    options = parse_options(__doc__, [HVX, A76, A55, V1], sorted({goal.case.workload.name for goal in GOALS}))
    for target in options.targets:
        columns = "Case", "Unit", "Untuned", "Tuned", "Best peer", "Speed-up", "Budget", "Met"
        columns += "Waiting for memory (modelled)", "Cycles over the floor (modelled)", "Tuning, s (timed)"
        print_header(f"{target} ({method(target)}; memory stalls left out)", *columns)
        for goal in GOALS:
            if goal.target == target and goal.case.workload.name in options.cases:
                print_row(*cells(goal, options.trials))
