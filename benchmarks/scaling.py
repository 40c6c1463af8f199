"""Time and memory of whole commands, at a usual size and at ten times that: python benchmarks/scaling.py [CASE...]

Time is processor time, with that of workers and emulators. Memory is the peak of the largest process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

SCALES = (1, 10)

Steps = Iterator[tuple[str, str]]  # A name, and the arguments of a `workbench` command.


def tune_and_export(kernel: str, params: str) -> Steps:
    for target in ("hexagon-v66", "cortex-a76"):
        yield f"tune on {target}", f"tune {kernel} --params {params} --target {target} --trials 2 --log log.db"
        yield f"export for {target}", f"export log.db --target {target} --out build"


def image(scale: int, folder: Path) -> Steps:
    return tune_and_export("gaussian5x5", {1: "h=1080,w=1920", 10: "h=3240,w=6400"}[scale])


def layer(scale: int, folder: Path) -> Steps:
    return tune_and_export("dense", f"m=49,n={256 * scale},k=512")


def trials(scale: int, folder: Path) -> Steps:
    yield "tune", f"tune gaussian5x5 --params h=48,w=512 --target hexagon-v66 --trials {64 * scale} --log log.db"


def log(scale: int, folder: Path) -> Steps:
    # Made elsewhere, since a child's peak memory starts from its parent's.
    making = f"import logs, pathlib; logs.large_log(pathlib.Path({str(folder / 'log.db')!r}), {10_000 * scale})"
    subprocess.run([sys.executable, "-c", making], cwd=Path(__file__).parent, check=True)
    yield "show", "show log.db"
    yield "convert to Parquet", "merge log.db --out log.parquet"
    yield "show from Parquet", "show log.parquet"


CASES = {case.__name__: case for case in (image, layer, trials, log)}


def usage(arguments: str, folder: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    command = [sys.executable, "-m", "workbench", *arguments.split()]
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as child,
    ):
        _, status, used = os.wait4(child.pid, 0)
        if status:
            output.seek(0)
            raise SystemExit(f"workbench {arguments} failed:\n{output.read().decode()}")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    for name in parser.parse_args().cases or CASES:
        for scale in SCALES:
            with tempfile.TemporaryDirectory() as folder:
                for step, arguments in CASES[name](scale, Path(folder)):
                    seconds, megabytes = usage(arguments, Path(folder))
                    print(f"{name:7}×{scale:<3}{step:24}{seconds:7.1f} s{megabytes:7,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
