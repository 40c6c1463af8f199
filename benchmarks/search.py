"""How well and how quickly the search works, from an empty log. Costs are modelled, and times are timed.

python benchmarks/search.py speed [--cases gaussian5x5,dense] [--targets hexagon-v66]
python benchmarks/search.py quality [--cases ...] [--targets ...] [--seeds 5] [--long 256] [--keep FOLDER]
"""

import argparse
import resource
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import workbench as wb
from workbench import kernels
from workbench.study import ranking

CASES = "gaussian5x5,sobel3x3,conv3x3,dilate3x3,median3x3,matmul,dense,depthwise3x3,hamming"
SHORT = 32


def speed(workloads: list[wb.Workload], targets: list[str]) -> None:
    print(f"{'':32}{'first result':>14}{'a trial':>10}{'baselines':>11}{'in all':>9}{'failed':>8}")
    per_trial = []
    for workload, target in product(workloads, targets):
        started = time.perf_counter()
        trials = wb.tune(workload, target, progress=False).df
        total, searched = time.perf_counter() - started, trials[trials["origin"] != "baseline"]
        first, last = searched["elapsed"].min(), searched["elapsed"].max()
        per_trial.append(last / len(searched))
        print(
            f"{workload.name:16}{target:16}{first:12.2f} s{per_trial[-1]:8.3f} s{total - last:9.2f} s{total:7.1f} s"
            f"{(searched['status'] != 'ok').mean():8.1%}"
        )
    peaks = (resource.getrusage(who).ru_maxrss / 1024 for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(
        "Median trial {:.3f} s. Peak memory: driver {:.0f} MB, one worker {:.0f} MB.".format(median(per_trial), *peaks)
    )


def progress(workload: wb.Workload, target: str, strategy: str, seed: int, trials: int, folder: Path) -> np.ndarray:
    """The least cost so far after each trial. Each run has its own log, so that none learns from another."""
    log = folder / f"{workload.name}-{target}-{strategy}-{seed}.db"
    rows = wb.tune(workload, target, trials, seed, log, strategy=strategy, baselines=False, progress=False).df
    least = np.minimum.accumulate(rows[ranking.figure(rows)].fillna(np.inf).to_numpy())[:trials]
    return np.pad(least, (0, trials - len(least)), "edge")


def quality(workloads: list[wb.Workload], targets: list[str], seeds: int, long: int, folder: Path) -> None:
    print(f"Medians over {seeds} seeds. The last column is the most trials that the guided search needs to reach")
    print(f"what random search has after 16, 32, ... {long} trials, as a share of those.")
    print(f"{'':32}{'default/best':>14}{f'{SHORT}/{long} trials':>16}{'worst seed':>12}{'share of random':>17}")
    gaps = []
    for workload, target in product(workloads, targets):
        guided, random = (
            np.array([progress(workload, target, strategy, seed, long, folder) for seed in range(seeds)])
            for strategy in ("guided", "random")
        )
        gap = guided[:, SHORT - 1] / guided[:, -1]
        gaps.append(np.median(gap))
        ours, theirs = np.median(guided, 0), np.median(random, 0)
        marks = [trials for trials in (16, 32, 64, 128, 256, 512) if trials <= long]
        share = max((np.sum(ours > theirs[trials - 1]) + 1) / trials for trials in marks)
        print(f"{workload.name:16}{target:16}{ours[0] / ours[-1]:14.2f}{gaps[-1]:16.3f}{gap.max():12.3f}{share:17.2f}")
    print(f"{SHORT} trials come within {geometric_mean(gaps) - 1:.1%} of {long}, in geometric mean.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("speed", "quality"))
    parser.add_argument("--cases", default=CASES)
    parser.add_argument("--targets", default="hexagon-v66,cortex-a76")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--long", type=int, default=256)
    parser.add_argument("--keep", type=Path, help="a folder for the logs, so that a long run can be resumed")
    options = parser.parse_args()
    workloads, targets = [getattr(kernels, name)() for name in options.cases.split(",")], options.targets.split(",")
    if options.what == "speed":
        speed(workloads, targets)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            quality(workloads, targets, options.seeds, options.long, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
