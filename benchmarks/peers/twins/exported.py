"""A Halide pipeline behind our exported interface, so that it is run and measured exactly as our code is."""

import tempfile
from pathlib import Path

import halide as hl
import numpy as np

import workbench as wb
from workbench.compiler.code import Code
from workbench.execution.tools import find_tool

from ..programs import checked_run
from .design import fix_layout

_SLACK = 512  # Halide reads past both ends of its inputs.
_HEAP_BYTES = 32 << 20
_FEATURES = {wb.Path.NEON_DOTPROD: "-arm_dot_prod", wb.Path.NEON_I8MM: "-arm_dot_prod-armv86a"}
_RUNTIME = Path(__file__).with_name("runtime.c")


def halide_target(target):
    if target.name == "host":
        name = "host"
    elif target.hvx_bytes:
        name = f"hexagon-32-noos-hvx-hvx_v{target.version}"
    else:
        name = "arm-64-linux" + _FEATURES.get(target.vector_paths[-1], "")
    return hl.Target(f"{name}-no_runtime-no_asserts-no_bounds_query")


def arrays_of(design):
    """The operands of the code that `compile_design` gives."""
    return {parameter.name(): np.pad(values.ravel().view(np.uint8), _SLACK) for parameter, values in design.arguments}


def compile_design(design, out, target):
    shape = design.workload.outputs[0].shape
    first, *others = out.output_buffers()
    fix_layout(first, shape)
    for buffer in others:  # They take their extents from the first.
        buffer.set_host_alignment(128).dim(1).set_stride(shape[-1])
    for axis, extent in zip(out.args(), shape[::-1], strict=True):
        out.set_estimate(axis, 0, extent)
        if design.scheduled:
            out.bound(axis, 0, extent)
    pipeline = hl.Pipeline(out)
    if not design.scheduled:
        hl.load_plugin(str(next(Path(hl.install_dir()).glob("lib*/libautoschedule_adams2019.so"))))
        pipeline.apply_autoscheduler(halide_target(target), hl.AutoschedulerParams("Adams2019", {"parallelism": "1"}))

    with tempfile.TemporaryDirectory() as folder:
        theirs, entry, both = (f"{folder}/{name}.o" for name in ("theirs", "entry", "both"))
        pipeline.compile_to_object(theirs, [p for p, _ in design.arguments], "pipeline", halide_target(target))
        options = ["-mv66", "-mhvx", "-G0"] if target.hvx_bytes else ["-fPIC"]
        source = _RUNTIME.read_text() + _entry(len(design.arguments), len(design.workload.outputs))
        compiler = [find_tool("clang"), f"--target={target.arch.triple}", "-O2", "-ffreestanding", *options]
        checked_run(*compiler, "-xc", "-c", "-", "-o", entry, input=source)
        checked_run(find_tool("ld.lld"), "-r", theirs, entry, "-o", both)
        scratch = _HEAP_BYTES if b"halide_malloc" in Path(theirs).read_bytes() else 0
        machine_code = Path(both).read_bytes()
    return Code(_stand_in(design), target, target.vector_paths[-1], wb.Schedule(), "kernel", 0, scratch, machine_code)


def _entry(inputs, outputs):
    given, made = [f"in{n}" for n in range(inputs)], [f"out{n}" for n in range(outputs)]
    parameters = ", ".join(f"char *{name}" for name in [*given, "packed", *made, "scratch"])
    buffers = [f"{name} + {_SLACK}" for name in given] + made
    return f"""
        int pipeline({", ".join(["buffer *"] * len(buffers))});
        int kernel({parameters}) {{
            buffer all[{len(buffers)}];
            {" ".join(f"all[{n}].host = {buffer};" for n, buffer in enumerate(buffers))}
            heap = scratch;
            return pipeline({", ".join(f"all + {n}" for n in range(len(buffers)))});
        }}
    """


def _stand_in(design):
    """A workload with the buffers of the Halide code. It only tells the harness their sizes."""

    @wb.kernel
    def buffers():
        for name, values in arrays_of(design).items():
            wb.input(name, values.size, "uint8")
        return [wb.compute(t.shape, lambda *_, t=t: wb.cast(0, t.dtype.name)) for t in design.workload.outputs]

    return buffers()
