"""An image kernel's input and output."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from workbench.errors import OperandError
from workbench.trial.variant import Variant
from workbench.views.analysis.mathematics import tensor_names
from workbench.views.analysis.pictures import is_image, trial_operands
from workbench.views.plots import style
from workbench.views.plots.canvas import Plot
from workbench.views.wording import shortened, wrapped

_MOST_PICTURES = 8


def pictures(variant: Variant, /, *arrays: Any, **named: Any) -> Figure:
    """Runs the variant's machine code on the given operands, or on a test card, and shows the images in and out."""
    workload = variant.workload
    if not any(map(is_image, workload.outputs)):
        raise OperandError(
            f"{workload!r} has no output that is an image: (height, width), with 1 or 3 channels or none."
        )
    operands = workload.bind(*arrays, **named) if arrays or named else trial_operands(workload)
    results = variant(**operands)
    values = {tensor: operands[tensor.name] for tensor in workload.inputs}
    values |= zip(workload.outputs, results if isinstance(results, tuple) else [results], strict=True)
    shown = [tensor for tensor in values if is_image(tensor)][-_MOST_PICTURES:]
    rows, slope = -(-len(shown) // 2), max(tensor.shape[0] / tensor.shape[1] for tensor in shown)
    figure = Plot(10, 0.5 + rows * (0.8 + 4.4 * min(slope, 1)))
    figure.suptitle(style.plain(wrapped(f"{workload!r} on {variant.target.name}, {variant.path.name}", 100)), size=11)
    names = tensor_names(workload)
    for at, tensor in enumerate(shown):
        image, ax = values[tensor].astype(float), figure.add_subplot(rows, 2, at + 1)
        finite = image[np.isfinite(image)]
        low, high = (0, 255) if tensor.dtype.name == "uint8" or not finite.size else (finite.min(), finite.max())
        ax.imshow(np.clip((image - low) / (high - low or 1), 0, 1), cmap="gray", vmin=0, vmax=1)
        role = "input" if tensor.role == "input" else "output"
        title = f"{role} {shortened(names[tensor], 20)}: {tensor.dtype}, black {low:.6g}, white {high:.6g}"
        ax.set_title(style.plain(title), loc="left", fontsize=9)
        ax.tick_params(labelsize=8)
    return figure
