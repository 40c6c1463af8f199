"""Times the dashboard's updates with a large log, and its Stop button: python benchmarks/dashboard.py [--trials N]

An update takes one new row from the log, and redraws the leaderboard and a plot, up to the finished PNG.
The browser's share is not included.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path
from statistics import median

from logs import large_log

import workbench as wb

REPEATS = 9


def report(name: str, action) -> None:
    action()  # The first call imports modules and loads fonts.
    wall, processor = [], []
    for _ in range(REPEATS):
        started = time.perf_counter(), time.thread_time()
        action()
        wall.append(1e3 * (time.perf_counter() - started[0]))
        processor.append(1e3 * (time.thread_time() - started[1]))
    print(f"{name:28}{median(wall):8.0f}{max(wall):8.0f}{median(processor):11.0f}")


def time_updates(log: Path, trials: int) -> None:
    large_log(log, trials)
    board, serial = wb.dashboard(log), itertools.count()
    store = board.study.log
    (row,) = store.rows(trial=0)

    def update() -> None:
        store.add(row._replace(binary=f"new {next(serial)}"), store.definitions()[row.workload])
        board.refresh()
        assert board.chart.image.value and not board.chart.message.value

    def sort() -> None:
        board.leaderboard.descending.value ^= True

    def narrow() -> None:
        board.leaderboard.filter.value = f"trial>{next(serial)} HVX"

    print(f"{f'{trials:,} trials, in ms':28}{'median':>8}{'worst':>8}{'processor':>11}")
    for plot in board.chart.kind.options:
        board.chart.kind.value = plot
        report(plot, update)
    report("Sort", sort)
    report("Filter", narrow)


def time_stopping(log: Path) -> None:
    board, waits = wb.dashboard(log=log), []
    board.form.kernel.widget.value = "gaussian5x5"
    for pause in (0.5, 1, 2, 3, 4):
        board.tuner.start_button.click()
        time.sleep(pause)
        started = time.perf_counter()
        board.tuner.stop_button.click()
        while board.tuner.busy:
            time.sleep(0.002)
        waits.append(1e3 * (time.perf_counter() - started))
        assert "Stopped" in board.tuner.status.value
    print(f"{'Stop, until Start is back':28}{median(waits):8.0f}{max(waits):8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as folder:
        time_updates(Path(folder, "large.db"), parser.parse_args().trials)
        time_stopping(Path(folder, "stopped.db"))


if __name__ == "__main__":
    main()
