"""Bit counts kept in narrow lanes and widened late, against widening them at every step.

python -m benchmarks.popcount [--targets cortex-a7 cortex-a76] [--cases hamming] [--trials 16]

Each is tuned on its own, with `widen_late` pinned. On NEON, `hamming` should gain at least 1.5 times.
"""

from workbench import kernels

from .comparing import cost_of, cost_unit, parse_options, print_header, print_row, search

WANTED = 1.5
CASES = {"hamming": kernels.hamming}

if __name__ == "__main__":
    options = parse_options(__doc__, ["cortex-a7", "cortex-a15", "cortex-a53", "cortex-a76"], list(CASES), trials=16)
    columns = "Target", "Unit", "At every step", "Late", "Speed-up", f"At least {WANTED}"
    for name in options.cases:
        print_header(workload := CASES[name](), *columns)
        for target in options.targets:
            early, late = (
                cost_of(search(workload, target, options.trials, choices={"widen_late": choice}).best())
                for choice in (False, True)
            )
            print_row(target, cost_unit(target), early, late, f"{early / late:.2f}", bool(early / late >= WANTED))
