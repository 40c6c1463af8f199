"""A Halide pipeline behind our exported interface, so that it is run and measured exactly as our code is."""

import tempfile
from pathlib import Path

import numpy as np

import workbench as wb
from workbench.compiler.code import Code
from workbench.execution.tools import find_tool

from .programs import checked_run

_SLACK = 512  # Halide reads past both ends of its inputs.
_HEAP_BYTES = 32 << 20
_FEATURES = {wb.Path.NEON_DOTPROD: "-arm_dot_prod", wb.Path.NEON_I8MM: "-arm_dot_prod-armv86a"}
_RUNTIME = Path(__file__).with_name("halide_runtime.c")


def halide_target(target):
    if target.name == "host":
        name = "host"
    elif target.hvx_bytes:
        name = f"hexagon-32-noos-hvx-hvx_v{target.version}"
    else:
        name = "arm-64-linux" + _FEATURES.get(target.vector_paths[-1], "")
    return f"{name}-no_runtime-no_asserts-no_bounds_query"


def with_slack(arrays):
    """The operands of the code that `as_code` gives."""
    return {name: np.pad(values.ravel().view(np.uint8), _SLACK) for name, values in arrays.items()}


def as_code(pipeline, arrays, workload, target):
    """`pipeline` is Halide's object file."""
    with tempfile.TemporaryDirectory() as folder:
        theirs, entry, both = (f"{folder}/{name}.o" for name in ("theirs", "entry", "both"))
        Path(theirs).write_bytes(pipeline)
        options = ["-mv66", "-mhvx", "-G0"] if target.hvx_bytes else ["-fPIC"]
        source = _RUNTIME.read_text() + _entry(len(arrays), len(workload.outputs))
        compiler = [find_tool("clang"), f"--target={target.arch.triple}", "-O2", "-ffreestanding", *options]
        checked_run(*compiler, "-xc", "-c", "-", "-o", entry, input=source)
        checked_run(find_tool("ld.lld"), "-r", theirs, entry, "-o", both)
        machine_code = Path(both).read_bytes()
    scratch, buffers = _HEAP_BYTES * (b"halide_malloc" in pipeline), _stand_in(arrays, workload)
    return Code(buffers, target, target.vector_paths[-1], wb.Schedule(), "kernel", 0, scratch, machine_code)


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


def _stand_in(arrays, workload):
    """A workload with the buffers of the Halide code. It only tells the harness their sizes."""

    @wb.kernel
    def buffers():
        for name, values in with_slack(arrays).items():
            wb.input(name, values.size, "uint8")
        return [wb.compute(t.shape, lambda *_, t=t: wb.cast(0, t.dtype.name)) for t in workload.outputs]

    return buffers()
