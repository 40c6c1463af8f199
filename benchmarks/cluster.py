"""The gain from a second worker, and the driver's own cost for each trial: python benchmarks/cluster.py

Every figure is timed. The scheduler and each worker run in processes of their own, on loopback.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client

import workbench as wb
from workbench.kernels import gaussian5x5


@contextmanager
def dask_cluster(workers: int, folder: str) -> Iterator[Client]:
    address_file = Path(folder, "scheduler.json")
    common = [f"--scheduler-file={address_file}", "--host=127.0.0.1", "--no-dashboard"]
    scheduler = ["distributed.cli.dask_scheduler", "--port=0", "--dashboard-address=127.0.0.1:0"]
    worker = ["distributed.cli.dask_worker", "--no-nanny", "--nthreads=1", f"--local-directory={folder}"]
    with ExitStack() as stack:
        for command in (scheduler, *[worker] * workers):
            process = subprocess.Popen([sys.executable, "-m", *command, *common], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(Client(scheduler_file=str(address_file)))
        client.wait_for_workers(workers, 60)
        yield client


def report(name: str, trials: int, folder: str, **where: object) -> float:
    tune, workload = wb.tune, gaussian5x5()
    started, used = time.perf_counter(), time.process_time()
    study = tune(workload, "hexagon-v66", trials, log=Path(folder, "log.db"), baselines=False, progress=False, **where)
    wall, driver, rows = time.perf_counter() - started, time.process_time() - used, len(study.df)
    fed = study.df["duration"].median() / (driver / rows)
    print(f"{name:<18}{rows / wall:6.2f} trials/s   driver {driver / rows * 1e3:5.1f} ms a trial, enough for {fed:.0f}")
    return rows / wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=64)
    trials = parser.parse_args().trials
    for kind in ("local", "Dask"):
        rates = []
        for workers in (1, 2):
            with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
                cluster = stack.enter_context(dask_cluster(workers, folder)) if kind == "Dask" else None
                rates.append(report(f"{kind}, {workers} worker(s)", trials, folder, workers=workers, cluster=cluster))
        print(f"{kind}: the second worker gives {rates[1] / rates[0]:.2f}×\n")


if __name__ == "__main__":
    main()
