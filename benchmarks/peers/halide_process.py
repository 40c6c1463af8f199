"""Halide in an environment and a process of its own: it needs an older Python, and aborts on some schedules."""

import pickle
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from .programs import PeerFailure, checked_run

_PACKAGES = ("halide==21.0.0", "numpy>=2")
_CHECKOUT = Path(__file__).parents[2]


@cache
def _python(folder, base):
    if not (folder / "bin/pip").exists():
        try:
            checked_run(base, "-m", "venv", folder)
        except PeerFailure as error:
            raise SystemExit(f"Halide needs Python 3.13: name one with --halide-python. {error}") from None
    checked_run(folder / "bin/python", "-m", "pip", "install", *_PACKAGES)
    return folder / "bin/python"


def ask(options, function, **arguments):
    """The result of a function of `twins.__main__`."""
    python = _python(options.out.resolve() / "halide", options.halide_python)
    with tempfile.NamedTemporaryFile() as reply:
        command, request = [python, "-m", f"{__package__}.twins", reply.name], pickle.dumps((function, arguments))
        finished = subprocess.run(command, input=request, capture_output=True, cwd=_CHECKOUT)
        if finished.returncode < 0:
            raise PeerFailure("Halide aborted, or took too long")
        if finished.returncode:
            raise PeerFailure(finished.stderr.decode()[-600:])
        return pickle.load(reply)
