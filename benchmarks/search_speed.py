"""The time and memory of tuning, beside their budgets. Everything here is timed, so the machine should be idle."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import product
from statistics import median

import psutil

CASES = ("gaussian5x5", "sobel3x3", "conv3x3", "dilate3x3", "median3x3", "matmul", "dense", "depthwise3x3", "hamming")

# Each case has a fresh interpreter, so that its first result pays for every import.
_TUNE = """
import json, sys
import workbench as wb
from workbench import kernels

case, target, trials = sys.argv[1:]
study = wb.tune(getattr(kernels, case)(), target, int(trials), baselines=False, progress=False)
print(json.dumps([(row.recorded, row.elapsed, row.ok) for row in study.log.rows()]))
"""
_SAMPLING = 0.2  # Seconds between looks at the memory.


def tune(case: str, target: str, trials: int) -> dict[str, float]:
    started, before, peak = time.time(), psutil.Process().cpu_times(), 0
    with psutil.Popen([sys.executable, "-c", _TUNE, case, target, str(trials)], stdout=subprocess.PIPE) as tuner:
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (tuner, *tuner.children(recursive=True))))
            with suppress(subprocess.TimeoutExpired):
                output, _ = tuner.communicate(timeout=_SAMPLING)
                break
    after = psutil.Process().cpu_times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    recorded, elapsed, ok = zip(*json.loads(output), strict=True)
    return {
        "first": recorded[0] - started,
        "trial": elapsed[-1] / len(ok),
        "processor": processor / len(ok),
        "failed": 1 - sum(ok) / len(ok),
        "memory": peak / 1e9,
    }


def report(cases: list[str], targets: list[str], trials: int) -> None:
    print(f"{trials} trials of each case. The first result counts from Python's start, and a trial bears its share of")
    print("starting up. Memory is the resident sum of the driver, the workers and their tools.")
    print(f"{'':28}{'first result':>14}{'a trial':>10}{'its CPU':>10}{'failed':>8}{'memory':>10}")
    runs = []
    for case, target in product(cases, targets):
        runs.append(tune(case, target, trials))
        line = "{first:12.2f} s{trial:8.3f} s{processor:8.3f} s{failed:8.1%}{memory:7.2f} GB".format_map(runs[-1])
        print(f"{case:14}{target:14}{line}", flush=True)
    for title, figure, budget, form in (
        ("First result, the slowest", max(run["first"] for run in runs), 3, "{:.2f} s"),
        ("A trial, the median", median(run["trial"] for run in runs), 0.25, "{:.3f} s"),
        ("Failed trials, the most", max(run["failed"] for run in runs), 0.02, "{:.1%}"),
        ("Memory, the most", max(run["memory"] for run in runs), 2, "{:.2f} GB"),
    ):
        verdict = "met" if figure <= budget else "MISSED"
        print(f"{title:28}{form.format(figure):>10}, against {form.format(budget)}: {verdict}")
