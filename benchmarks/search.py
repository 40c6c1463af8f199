"""How quickly and how well the search works, from an empty log.

python benchmarks/search.py speed [--cases gaussian5x5,dense] [--targets hexagon-v66] [--trials 15]
python benchmarks/search.py quality [--cases ...] [--targets ...] [--seeds 5] [--long 256] [--keep FOLDER]
"""

import argparse
import tempfile
from pathlib import Path

import search_quality
import search_speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="what", required=True)
    speed, quality = commands.add_parser("speed"), commands.add_parser("quality")
    for command, cases in ((speed, search_speed.CASES), (quality, search_quality.CASES)):
        command.add_argument("--cases", default=",".join(cases))
        command.add_argument("--targets", default="hexagon-v66,cortex-a76")
    speed.add_argument("--trials", type=int, default=15)
    quality.add_argument("--seeds", type=int, default=5)
    quality.add_argument("--long", type=int, default=256, help="trials of the long search")
    quality.add_argument("--long-seeds", type=int, default=1, help="long searches, whose one winner is the yardstick")
    quality.add_argument("--workers", type=int, default=2)
    quality.add_argument("--random", type=int, default=64, help="trials of each random search")
    quality.add_argument("--keep", type=Path, help="a folder for the trials' results, so that a run can be resumed")
    options = parser.parse_args()
    cases, targets = options.cases.split(","), options.targets.split(",")
    if options.what == "speed":
        search_speed.report(cases, targets, options.trials)
        return
    with tempfile.TemporaryDirectory() as scratch:
        search_quality.report(cases, targets, options, options.keep or Path(scratch))


if __name__ == "__main__":
    main()
