"""Which of a workload's tensors are images, and an image to try them on."""

import numpy as np

from workbench.execution.samples import samples
from workbench.language.graph import Tensor
from workbench.language.workload import Workload


def is_image(tensor: Tensor) -> bool:
    return len(tensor.shape) == 2 or (len(tensor.shape) == 3 and tensor.shape[2] in (1, 3))


def trial_operands(workload: Workload) -> dict[str, np.ndarray]:
    """A test card for each image input, and the verifier's typical data for the rest."""
    cards = {tensor.name: _card(tensor) for tensor in workload.inputs if is_image(tensor)}
    return cards if len(cards) == len(workload.operands) else dict(samples(workload)[0].operands) | cards


def _card(tensor: Tensor) -> np.ndarray:
    """A ramp, a disc, checks, tightening rings and a little noise."""
    height, width = tensor.shape[:2]
    y, x = np.ogrid[:height, :width]
    side = min(height, width / 3)
    disc, rings = (np.hypot(y - height / 2, x - width * place) / side for place in (1 / 6, 5 / 6))
    card = np.broadcast_to(0.15 + 0.5 * x / width, (height, width))
    card = np.where(disc < 0.35, 0.95, card)
    card = np.where(abs(x / width - 0.5) < 0.12, 0.1 + 0.8 * ((x * 6 // side + y * 6 // side) % 2), card)
    card = np.where(rings < 0.45, 0.5 + 0.45 * np.cos(np.pi * side * rings**2), card)
    card = card.reshape(height, width, *[1] * (len(tensor.shape) - 2))
    card = np.clip(card + np.random.default_rng(0).normal(0, 0.02, tensor.shape), 0, 1)
    lo, hi = (0, 1) if tensor.dtype.is_float else (tensor.lo, tensor.hi)
    return (lo + card * (hi - lo)).astype(tensor.dtype.numpy)
