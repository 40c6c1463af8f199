"""Processor time to save and load a large log in each format: python benchmarks/logs.py [--trials N]"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from random import Random

import workbench as wb
from workbench.kernels import gaussian5x5
from workbench.log.store import Log


def large_log(path: Path, trials: int) -> None:
    """One real row, repeated with a different schedule and different figures each time."""
    real = wb.tune(gaussian5x5(16, 256), "hexagon-v66", trials=1, baselines=False, progress=False).log
    (row,), rng = real.rows(), Random(0)
    choices = wb.Study(real).best().space.choices

    def varied(trial: int):
        schedule = wb.Schedule({name: rng.choice(values) for name, values in choices.items()})
        details = json.loads(row.details) | {"stall_cycles": trial, "above_floor": 1 + rng.random()}
        cycles = row.cycles * (1 + rng.random())
        return row._replace(
            trial=trial, schedule=schedule.to_json(), binary=f"b{trial}", cycles=cycles, details=json.dumps(details)
        )

    Log(path, create=True).absorb(map(varied, range(trials)), real.definitions())


def timed(action):
    started = time.process_time()
    result = action()
    return time.process_time() - started, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("--formats", nargs="*", default=["parquet", "csv", "jsonl"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.db")
        large_log(log, options.trials)
        study = wb.load(log)
        seconds, frame = timed(lambda: study.df)
        print(f"{len(frame):,} trials × {frame.shape[1]} columns")
        print(f"db       {log.stat().st_size / 1e6:6.1f} MB  load {seconds:5.2f} s")
        print(f"         df again {timed(lambda: study.df)[0]:.3f} s, best {timed(study.best)[0]:.3f} s")
        for suffix in options.formats:
            saving, file = timed(lambda suffix=suffix: study.save(log.with_suffix(f".{suffix}")))
            loading, _ = timed(lambda file=file: wb.load(file).df)
            print(f"{suffix:8} {file.stat().st_size / 1e6:6.1f} MB  load {loading:5.2f} s  save {saving:5.2f} s")


if __name__ == "__main__":
    main()
