"""The arguments. Nothing heavy is imported until they have been read, so that `--help` is quick."""

import argparse
import ast
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Any

from workbench.errors import WorkbenchError

INTERRUPTED, PIPE_CLOSED = 130, 141  # As shells report those signals.


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every terminal has µ and ×.
    options = vars(_parser().parse_args(arguments))
    try:
        from workbench.cli import commands

        getattr(commands, options.pop("command"))(**options)
        sys.stdout.flush()
    except WorkbenchError as error:
        print(f"workbench: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except OSError as error:
        print(f"workbench: {error.strerror or error}{f': {error.filename}' if error.filename else ''}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


class _Merge(argparse.Action):
    """An option that is given again adds to its earlier settings."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        setattr(namespace, self.dest, getattr(namespace, self.dest, {}) | values)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "workbench", description="Tune kernels for Hexagon HVX, Arm NEON and this machine."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, argument_default=argparse.SUPPRESS)

    tune = command("tune", "Search for a kernel's fastest schedule. The same command resumes.")
    tune.add_argument("kernel", metavar="KERNEL", help="a name from `workbench list`, or FILE.py:NAME")
    tune.add_argument(
        "--params", type=_settings, action=_Merge, metavar="NAME=VALUE,...", help="the kernel's sizes and options"
    )
    _add_search_options(tune)
    tune.add_argument("--strategy", choices=("guided", "random", "exhaustive"), help="default: guided")
    tune.add_argument(
        "--choices", type=_limits, action=_Merge, metavar="NAME=A|B,...", help="pin or limit schedule choices"
    )
    tune.add_argument("--paths", metavar="P[,P...]", help="the vector paths to tune (default: all)")
    tune.add_argument("--no-baselines", dest="baselines", action="store_false", help="skip REFERENCE and STANDARD")

    export = command("export", "Write the winners as a C library.")
    export.add_argument("log", metavar="LOG")
    _add_targets(export)
    export.add_argument("--out", required=True, metavar="DIR")
    export.add_argument("--workload", help="which one, where the log has several: a kernel's name or its parameters")
    export.add_argument("--source", help="whose figures choose the winner, where the log has several devices")
    export.add_argument("--name", help="the C function's name (default: the kernel's)")
    _add_library_options(export)

    model = command("model", "Tune the layers of an int8 TFLite model, and show where the cycles go.")
    model.add_argument("file", metavar="FILE")
    _add_search_options(model)
    model.add_argument("--out", metavar="DIR", help="also write the tuned layers and their weights as a C library")
    model.add_argument("--name", help="the library's name (default: the file's)")
    _add_library_options(model)

    show = command("show", "Print a log's winners and failures.")
    show.add_argument("log", metavar="LOG")

    merge = command("merge", "Merge logs, or convert one: .db, .csv, .parquet, .jsonl, or T4 as .json or .json.gz.")
    merge.add_argument("logs", nargs="+", metavar="LOG")
    merge.add_argument("--out", required=True, metavar="FILE")

    command("list", "List the library's kernels and the targets.").set_defaults(command="catalogue")
    return parser


def _add_targets(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target", dest="targets", required=True, type=_names, action="extend", metavar="T[,T...]", help="the cores"
    )


def _add_library_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--system", choices=("linux", "android"), help="default: linux")
    parser.add_argument("--shared", action="store_true", help="add a shared library")


def _add_search_options(parser: argparse.ArgumentParser) -> None:
    _add_targets(parser)
    parser.add_argument("--trials", type=int, metavar="N", help="the total wanted in the log for each target")
    parser.add_argument("--seed", type=int, metavar="S", help="default: 0")
    parser.add_argument("--log", default="data/tuning.db", metavar="PATH", help="default: %(default)s")
    parser.add_argument("--runner", help="where to measure, such as ssh://board (default: QEMU and a cycle model)")
    parser.add_argument("--workers", type=int, metavar="N", help="default: one for each core, up to 8")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler, in place of local workers")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for one trial (default: 120)")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _pairs(text: str) -> dict[str, str]:
    """Splits `a=1,b=(2,3)`. A piece with no name of its own continues the value before it."""
    pairs: dict[str, str] = {}
    for piece in _names(text):
        name, is_named, value = map(str.strip, piece.partition("="))
        if is_named and name and name not in pairs:
            pairs[name] = value
        elif not is_named and pairs and (last := next(reversed(pairs))) and pairs[last].startswith(("(", "[")):
            pairs[last] += f",{piece}"
        else:
            raise argparse.ArgumentTypeError(f"expected each name once, as in m=49,n=1000, but found {piece!r}")
    return pairs


def _value(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except ValueError, SyntaxError:
        return text


def _settings(text: str) -> dict[str, Any]:
    return {name: _value(value) for name, value in _pairs(text).items()}


def _limits(text: str) -> dict[str, list[Any]]:
    return {name: [_value(value) for value in values.split("|")] for name, values in _pairs(text).items()}
