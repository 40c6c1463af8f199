"""A workload: its mathematics and its operands."""

from workbench.language.graph import Tensor
from workbench.language.workload import Workload
from workbench.views.analysis.mathematics import equations, tensor_names
from workbench.views.displays.colouring import PYTHON, block
from workbench.views.displays.markup import Html, Page, number, page, row, table
from workbench.views.wording import count


def show_workload(workload: Workload) -> Page:
    rows = (_tensor(tensor, name, tensor in workload.outputs) for tensor, name in tensor_names(workload).items())
    return page(
        repr(workload),
        block("\n".join(equations(workload)), PYTHON, "wraps"),
        table(["tensor", "role", "shape", "dtype", "values", "outside its shape", "bytes"], rows),
    )


def _tensor(tensor: Tensor, name: str, is_output: bool) -> Html:
    shape = " × ".join(map(str, tensor.shape)) or "scalar"
    values = "" if tensor.dtype.is_float else f"{tensor.lo:,} to {tensor.hi:,}"
    border = "" if tensor.border is None else tensor.border
    role = "output" if is_output else tensor.role
    return row([name, role, shape, tensor.dtype, values, border, number(count(tensor.nbytes))])
