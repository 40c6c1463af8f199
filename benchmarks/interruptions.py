"""Kills a tuner at random moments and checks what is left, then times each way to interrupt it.

python benchmarks/interruptions.py [--kills N]
"""

import argparse
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random
from statistics import median

import psutil
from jupyter_client import BlockingKernelClient, KernelManager
from jupyter_client.manager import start_new_kernel

import workbench as wb
from workbench.kernels import gaussian5x5

PAUSES = (0.3, 0.7, 1.3, 2, 3)  # Seconds of tuning before each interrupt.

SCRIPT = """
import signal
import sys
import workbench as wb
from workbench.kernels import matmul

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start with it ignored.
tune, workload = wb.tune, matmul(m=int(sys.argv[1]), n=64, k=32)
print("starting", flush=True)
report = lambda row: print(row.workload, row.trial, flush=True)
tune(workload, "hexagon-v66", 10_000, log="log.db", on_row=report, progress=False)
print("returned", flush=True)
"""


def start(folder: Path, rows: int) -> subprocess.Popen[str]:
    environment = os.environ | {"TMPDIR": str(folder / "tmp")}
    command = [sys.executable, "-c", SCRIPT, str(rows)]
    tuner = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)
    tuner.stdout.readline()
    return tuner


def survivors(folder: Path) -> list[psutil.Process]:
    """Processes that still work in `folder`, after they have had time to notice."""
    deadline = time.monotonic() + 10
    while True:
        found = [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)


def kill_repeatedly(folder: Path, kills: int) -> bool:
    rng, reported, orphans = Random(0), set(), 0
    for kill in range(kills):
        with start(folder, 4 + kill // 10) as tuner:
            # Half of the kills wait for a row, so that they land in mid-search however slow the machine is.
            first = tuner.stdout.readline() if kill % 2 else ""
            time.sleep(rng.uniform(0, 1))
            tuner.kill()
            reported.update(tuple(line.split()) for line in (first, *tuner.stdout) if " " in line)
        orphans += len(survivors(folder))
    lost = reported - {(row.workload, str(row.trial)) for row in wb.load(folder / "log.db").log.rows()}
    with closing(sqlite3.connect(folder / "log.db")) as db:
        (integrity,) = db.execute("PRAGMA integrity_check").fetchone()
    litter = [each for each in folder.rglob("*") if each not in (folder / "tmp", folder / "log.db")]
    print(f"{kills} kills: {len(reported)} trials recorded, {len(lost)} lost; integrity {integrity}; ", end="")
    print(f"{orphans} orphan processes; {len(litter)} temporary files")
    return integrity == "ok" and not (lost or orphans or litter)


def time_interrupt(folder: Path, pause: float) -> float:
    with start(folder, 256) as tuner:
        time.sleep(pause)
        started = time.perf_counter()
        tuner.send_signal(signal.SIGINT)
        next(line for line in tuner.stdout if line == "returned\n")
        return time.perf_counter() - started


def time_jupyter(kernel: KernelManager, client: BlockingKernelClient, pause: float) -> float:
    client.execute("study = wb.tune(wb.kernels.gaussian5x5(), 'hexagon-v66', 10_000, progress=False); study.df")
    time.sleep(pause)
    started = time.perf_counter()
    kernel.interrupt_kernel()
    assert client.get_shell_msg(timeout=60)["content"]["status"] == "ok"
    return time.perf_counter() - started


def time_stop(pause: float) -> float:
    study = wb.tune(gaussian5x5(), "hexagon-v66", 10_000, background=True).wait(pause)
    started = time.perf_counter()
    study.stop()
    return time.perf_counter() - started


def report(name: str, stop_after: Callable[[float], float]) -> None:
    waits = list(map(stop_after, PAUSES))
    print(f"{name} returns in {median(waits):.3f} s (median), {max(waits):.3f} s at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "tmp").mkdir()
        is_clean = kill_repeatedly(folder, parser.parse_args().kills)
        report("Ctrl-C", partial(time_interrupt, folder))
    report("Study.stop", time_stop)
    kernel, client = start_new_kernel()
    try:
        client.execute(
            "import workbench as wb; wb.tune(wb.kernels.gaussian5x5(), 'hexagon-v66', 1, baselines=False)", reply=True
        )
        report("Jupyter's interrupt", partial(time_jupyter, kernel, client))
    finally:
        kernel.shutdown_kernel()
    sys.exit(not is_clean)


if __name__ == "__main__":
    main()
