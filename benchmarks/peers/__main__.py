"""Measures our tuned code and the peers' side by side. Run `python -m benchmarks.peers` from the checkout."""

import argparse
import math
import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

from workbench import WorkbenchError
from workbench.targets.cores import find_target

from . import report
from .cases import TARGETS, cases_for
from .programs import PeerFailure

MODULES = {
    "workbench": "ours",
    "halide": "halide_peer",
    "arm": "arm_libraries",
    "host": "host_libraries",
    "tvm": "tvm_peer",
}


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--contenders", nargs="+", choices=MODULES, default=list(MODULES))
    parser.add_argument("--cases", nargs="+", metavar="NAME", help="kernel names, or the groups library, user, studied")
    parser.add_argument("--trials", type=int, default=64, help="for the workbench and for TVM")
    parser.add_argument("--sweep", action="store_true", help="search Halide's schedules again, and record the best")
    parser.add_argument("--halide-python", default="python3.13", help="the newest Python that Halide has a build for")
    parser.add_argument("--out", type=Path, default=Path("data/runs/peers"), help="for results and downloads")
    options = parser.parse_args()
    options.plan = [
        (target, case)
        for target in options.targets
        for case in cases_for(target)
        if not options.cases or {case.group, case.workload.name} & set(options.cases)
    ]
    if not options.plan:
        parser.error("none of those cases runs on those targets")
    try:
        options.modules = [import_module(f".{MODULES[name]}", __package__) for name in options.contenders]
    except ModuleNotFoundError as error:
        parser.error(f"{error}. Install the peers with `pip install -e '.[peers]'`.")
    return options


def row_for(case, target, contender, run):
    try:
        figure, note = run()
    except (PeerFailure, WorkbenchError) as error:
        figure, note = math.nan, " ".join(str(error).split())
    value, unit = report.in_units(case, target, figure)
    print(f"{target}, {case.name}, {contender}: {value:.4g} {unit}. {note}", file=sys.stderr, flush=True)
    what = {"target": target, "group": case.group, "case": case.name, "contender": contender}
    return what | {"figure": figure, "method": report.method(target), "value": value, "unit": unit, "note": note}


def main():
    options, rows = parse_options(), []
    options.out.mkdir(parents=True, exist_ok=True)
    for target, case in options.plan:
        for module in options.modules:
            for contender, run in module.contenders(case, find_target(target), options):
                rows.append(row_for(case, target, contender, run))
                pd.DataFrame(rows).to_csv(options.out / "results.csv", index=False)
    if not rows:
        sys.exit("None of those contenders has those cases.")
    tables = report.markdown(pd.DataFrame(rows))
    (options.out / "results.md").write_text(tables)
    print(tables)


if __name__ == "__main__":
    main()
