"""What an element costs at an awkward size, as a multiple of its cost at the next whole number of vectors.

python -m benchmarks.awkward_sizes [--targets hexagon-v66] [--cases sobel3x3] [--trials 16]

From four vectors wide up, that should be at most 1.5. Each size is tuned on its own.
"""

from itertools import count

from workbench import kernels
from workbench.instructions.sets import instruction_set
from workbench.targets.cores import find_target

from .comparing import cost_of, cost_unit, parse_options, print_header, print_row, search

LIMIT = 1.5
VECTORS = (5, 16)  # The round sizes. Just over four vectors is the worst that the limit covers.

# Each kernel as a function of the size that is vectorised, which counts bytes.
CASES = {
    "gaussian5x5": lambda size: kernels.gaussian5x5(64, size),
    "sobel3x3": lambda size: kernels.sobel3x3(64, size),
    "dilate3x3": lambda size: kernels.dilate3x3(64, size),
    "quantized_add": kernels.quantized_add,
    "dense": lambda size: kernels.dense(16, size, 64),
    "depthwise3x3": lambda size: kernels.depthwise3x3(7, size),
}


def awkward_below(size, lanes):
    """One past the vector before, a prime in between, and one short."""
    prime = next(n for n in count(size - lanes * 3 // 4) if all(n % divisor for divisor in range(2, n)))
    return size - lanes + 1, prime, size - 1


def compare(target, names, trials):
    core = find_target(target)
    lanes, worst = instruction_set(core, core.paths[-1]).vector_bytes, 0.0
    columns = "Kernel", "Round size", "Its cost", "One over", "Prime", "One short", f"At most {LIMIT}"
    print_header(f"{target} ({cost_unit(target)})", *columns)
    for name in names:
        for whole in (vectors * lanes for vectors in VECTORS):
            sizes = whole, *awkward_below(whole, lanes)
            costs = {size: cost_of(search(CASES[name](size), target, trials).best()) for size in sizes}
            ratios = {size: costs[size] / size / (costs[whole] / whole) for size in sizes[1:]}
            cells = (f"{ratio:.2f} at {size}" for size, ratio in ratios.items())
            print_row(name, whole, costs[whole], *cells, bool(max(ratios.values()) <= LIMIT))
            worst = max(worst, *ratios.values())
    print(f"\nThe worst is {worst:.2f}.")


if __name__ == "__main__":
    options = parse_options(__doc__, ["hexagon-v66", "cortex-a76"], list(CASES), trials=16)
    for target in options.targets:
        compare(target, options.cases, options.trials)
