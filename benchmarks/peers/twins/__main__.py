"""Answers one request: a function's name and arguments, pickled on the standard input."""

import pickle
import signal
import sys
import tempfile
from pathlib import Path

import halide as hl

from . import layers, pixels, reductions, stencils  # noqa: F401  (Importing them registers their twins.)
from .design import TWINS, Design, fix_layout


def knobs():
    return {name: knobs for name, (_, knobs) in TWINS.items()}


def arrays(name, target, **given):
    """What the pipeline is called on."""
    return _define(name, hl.Target(target), given)[0].arrays


def compiled(name, target, seconds, **given):
    """The object file, and the arrays."""
    signal.setitimer(signal.ITIMER_PROF, seconds)  # Processor time, so that a busy machine changes nothing.
    design, out = _define(name, target := hl.Target(target), given)
    first, *others = out.output_buffers()
    fix_layout(first, design.shape)
    for buffer in others:  # They take their extents from the first.
        buffer.set_host_alignment(128).dim(1).set_stride(design.shape[-1])
    for axis, extent in zip(out.args(), design.shape[::-1], strict=True):
        out.set_estimate(axis, 0, extent)
        if design.scheduled:
            out.bound(axis, 0, extent)
    pipeline = hl.Pipeline(out)
    if not design.scheduled:
        hl.load_plugin(str(next(Path(hl.install_dir()).glob("lib*/libautoschedule_adams2019.so"))))
        pipeline.apply_autoscheduler(target, hl.AutoschedulerParams("Adams2019", {"parallelism": "1"}))
    with tempfile.TemporaryDirectory() as folder:
        pipeline.compile_to_object(f"{folder}/theirs.o", [p for p, _ in design.arguments], "pipeline", target)
        return Path(folder, "theirs.o").read_bytes(), design.arrays


def _define(name, target, given):
    design = Design(vector_bytes=target.natural_vector_size(hl.UInt(8)), **given)
    return design, TWINS[name][0](design)


if __name__ == "__main__":
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        Path(sys.argv[1]).write_bytes(pickle.dumps(globals()[function](**arguments)))
    except hl.HalideError as error:
        sys.exit(str(error))
