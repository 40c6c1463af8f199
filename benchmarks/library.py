"""Every library kernel, tuned, against the STANDARD path: twice as fast on Hexagon, and no slower elsewhere.

python -m benchmarks.library [--targets hexagon-v66 cortex-a7 host] [--cases dense hamming] [--trials 16]
"""

from statistics import geometric_mean

import workbench as wb
from workbench import kernels
from workbench.targets.cores import HEXAGON, find_target

from .comparing import cost_of, cost_unit, parse_options, print_header, print_row, search

TARGETS = ["hexagon-v66", "cortex-a7", "cortex-a53", "cortex-a55", "cortex-a76", "neoverse-v1", "host"]

# Modest sizes, as STANDARD is costed from a trace of what may be scalar code.
IMAGE = {"h": 32, "w": 1024}
SIZES = {
    **{name: {"m": 16, "n": 128, "k": 128} for name in ("matmul", "matmul_f32", "dense")},
    **{name: {"m": 32, "n": 128, "words": 32} for name in ("hamming", "bitserial_matmul")},
    **{name: {"n": 32768} for name in ("lookup", "quantized_add", "quantized_multiply")},
    **{name: {"h": 16, "w": 16} for name in ("average_pool", "max_pool")},
    "conv2d": {"h": 7, "w": 7, "channels": 32, "filters": 32},
    "depthwise": {"h": 7, "w": 7},
    "depthwise3x3": {"size": 14},
}


def compare(target, names, trials):
    is_hexagon = find_target(target).arch == HEXAGON
    wanted, speed_ups = 2 if is_hexagon else 1, []
    columns = "Kernel", "Sizes", "STANDARD", "Tuned", "Path", "Speed-up", f"At least {wanted}"
    print_header(f"{target} ({cost_unit(target)})", *columns)
    for name in names:
        sizes = SIZES.get(name, IMAGE)
        workload = getattr(kernels, name)(**sizes)
        if is_hexagon and workload.uses_float:
            continue
        study = search(workload, target, trials)
        best, standard = study.best(), study.measure(wb.variant(workload, target, "STANDARD"))
        speed_ups.append(ratio := cost_of(standard) / cost_of(best))
        shape = "×".join(map(str, sizes.values()))
        print_row(name, shape, cost_of(standard), cost_of(best), best.path.name, f"{ratio:.2f}", bool(ratio >= wanted))
    if speed_ups:
        print(f"\nSpeed-up: {geometric_mean(speed_ups):.2f} in geometric mean, and {min(speed_ups):.2f} at least.")


if __name__ == "__main__":
    options = parse_options(__doc__, TARGETS, kernels.__all__, trials=16)
    for target in options.targets:
        compare(target, options.cases, options.trials)
