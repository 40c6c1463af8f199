"""A Halide pipeline under construction, with the arrays that it will be given."""

from dataclasses import dataclass, field

import halide as hl
import numpy as np

x, y, z = hl.Var("x"), hl.Var("y"), hl.Var("z")

TWINS = {}
_MARGIN_ROWS = 16  # A sliding window warms up on whole tiles.


def twin(**knobs):
    """Registers the Halide form of the kernel of the same name. Each knob lists the schedule choices to try."""

    def register(define):
        TWINS[define.__name__] = define, knobs
        return define

    return register


def func(value, *axes):
    result = hl.Func()
    result[axes or (x, y)] = value
    return result


def fix_layout(buffer, shape, origin=None):
    """Tells Halide every size and stride, and that the buffer is aligned, as our compiler knows them."""
    buffer.set_host_alignment(128)
    stride = 1
    for dim, (extent, first) in enumerate(zip(shape[::-1], (origin or [0] * len(shape))[::-1], strict=True)):
        buffer.dim(dim).set_bounds(first, extent).set_stride(stride).set_estimate(first, extent)
        stride *= extent


@dataclass
class Design:
    params: dict  # The kernel's.
    shape: tuple[int, ...]  # Of each output.
    operands: dict[str, np.ndarray]
    vector_bytes: int
    padded: bool  # Whether the caller supplies the border, outside the measured call.
    choice: dict
    scheduled: bool = True  # False leaves the schedule to the autoscheduler.
    arguments: list[tuple[hl.ImageParam, np.ndarray]] = field(default_factory=list)
    borders: list[hl.Func] = field(default_factory=list)

    @property
    def arrays(self):
        return {parameter.name(): values for parameter, values in self.arguments}

    def array(self, values, origin=None):
        """An argument. Rearranging `values` in NumPy first is free, as packing weights is for us."""
        element = hl.Int if values.dtype.kind == "i" else hl.UInt if values.dtype.kind == "u" else hl.Float
        parameter = hl.ImageParam(element(values.itemsize * 8), values.ndim, f"in{len(self.arguments)}")
        fix_layout(parameter, values.shape, origin)
        self.arguments.append((parameter, np.ascontiguousarray(values)))
        return parameter

    def operand(self, name):
        return self.array(self.operands[name])

    def image(self, name, mode="edge"):
        """An image that may be read some rows and one vector outside itself."""
        if self.padded:
            width = self.operands[name].shape[1]
            margins = (_MARGIN_ROWS, _MARGIN_ROWS), (self.vector_bytes, self.vector_bytes + -width % self.vector_bytes)
            return self.array(np.pad(self.operands[name], margins, mode), origin=(-_MARGIN_ROWS, -self.vector_bytes))
        conditions = hl.BoundaryConditions
        self.borders.append(
            (conditions.repeat_edge if mode == "edge" else conditions.mirror_interior)(self.operand(name))
        )
        return self.borders[-1]
