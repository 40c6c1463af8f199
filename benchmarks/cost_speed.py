"""The processor time that the cycle models take, with that of the programs that they start.

python benchmarks/cost_speed.py [--targets hexagon-v66,cortex-a55,cortex-a76]
"""

import argparse
import os

from workbench import kernels
from workbench.compiler.build import build
from workbench.cost.model import cost
from workbench.targets.cores import find_target
from workbench.targets.paths import Path

WORKLOADS = (
    kernels.gaussian5x5(h=1080, w=1920),
    kernels.gaussian5x5(h=10800, w=1920),
    kernels.matmul(m=256, n=256, k=256),
    kernels.matmul(m=2560, n=256, k=256),
)


def seconds(code, repeats):
    def once():
        start = sum(os.times()[:4])
        cost(code)
        return sum(os.times()[:4]) - start

    return min(once() for _ in range(repeats))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--targets", default="hexagon-v66,cortex-a55,cortex-a76")
    print("| Workload | Target | Default schedule, s | STANDARD, s | REFERENCE, s |" + "\n" + "|---" * 5 + "|")
    for target in map(find_target, parser.parse_args().targets.split(",")):
        for workload in WORKLOADS:
            runs = ((target.vector_paths[-1], 3), (Path.STANDARD, 1), (Path.REFERENCE, 1))  # The best of so many.
            times = " | ".join(f"{seconds(build(workload, target, path), repeats):.2f}" for path, repeats in runs)
            print(f"| {workload} | {target.name} | {times} |", flush=True)
