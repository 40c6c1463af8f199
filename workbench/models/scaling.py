"""A layer's real scales as multipliers and shifts that give LiteRT's results, in ranges as narrow as they can be."""

from collections.abc import Sequence

import numpy as np

from workbench.kernels.quantization import MULTIPLIER, Bounds, split_scale

_NUDGES = (0, 1, -1, 2)
_LEAST_SETTLED_SHIFT = -12


def split_scales(scales: Sequence[float] | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    multipliers, shifts = np.array([split_scale(scale) for scale in scales], np.int32).T.copy()
    return multipliers, shifts


def dense_multipliers(scales: np.ndarray, zero: int, limits: Bounds) -> np.ndarray:
    """Multipliers with which single rounding equals LiteRT's dense layer, which rounds a double away from zero.

    Both are rising step functions of the sum, so they are equal if they agree beside every step. The usual multiplier
    takes negative ties the other way, and now and then misses a step by one. A neighbour of it does not.
    """
    distinct, channels = np.unique(scales, return_inverse=True)
    multipliers, shifts = (column.astype(np.int64)[:, None] for column in split_scales(distinct))
    steps = (np.arange(*limits) - zero + 0.5) / np.maximum(distinct, 2.0**-32)[:, None]
    sums = np.hstack([np.clip(np.rint(steps) + side, -(1 << 31), (1 << 31) - 1) for side in (-1, 0, 1)])
    wanted = round_away(sums * distinct[:, None])
    candidates = np.stack([np.clip(multipliers + nudge, 0, MULTIPLIER[1]) for nudge in _NUDGES])
    shifts = np.minimum(shifts, 30)  # Beyond that the kernel is refused anyway.
    misses = [
        ((sums.astype(np.int64) * each + (1 << 30 - shifts) >> 31 - shifts) != wanted).sum(1) for each in candidates
    ]
    return candidates[np.argmin(misses, 0), np.arange(len(distinct)), 0][channels].astype(np.int32)


def round_away(values: np.ndarray) -> np.ndarray:
    return np.trunc(values + np.copysign(0.5, values))


def settle_dead_channels(
    weights: dict[str, np.ndarray], axis: int, input_zero: int, output_zero: int, limits: Bounds
) -> dict[str, np.ndarray]:
    """The same layer, with ordinary numbers for each channel whose output no input can change.

    Training leaves such channels with biases near 2³⁰ and shifts near -31, which would widen the bounds of all.
    """
    taps, bias, multiplier, shift = (weights[name].copy() for name in ("w", "bias", "multiplier", "shift"))
    by_channel = np.moveaxis(taps, axis, 0)
    flat = by_channel.reshape(len(bias), -1)
    positive, negative = (part(flat, 0).sum(1, np.int64) for part in (np.maximum, np.minimum))
    low, high = -128 - input_zero, 127 - input_zero
    scale, doubt = np.ldexp(multiplier, shift - 31), np.ldexp(1.0, np.minimum(shift, 0))  # Double rounding's own error.
    least = np.clip(np.rint((bias + low * positive + high * negative) * scale - doubt) + output_zero, *limits)
    most = np.clip(np.rint((bias + high * positive + low * negative) * scale + doubt) + output_zero, *limits)
    least[multiplier == 0] = most[multiplier == 0] = np.clip(output_zero, *limits)
    dead = least == most
    usual = int(np.clip(shift[~dead].max(initial=-31), _LEAST_SETTLED_SHIFT, -1))
    by_channel[dead], multiplier[dead], shift[dead] = 0, MULTIPLIER[0], usual
    bias[dead] = (least[dead] - output_zero) * 2 ** (1 - usual)
    return {"w": taps, "bias": bias, "multiplier": multiplier, "shift": shift}
