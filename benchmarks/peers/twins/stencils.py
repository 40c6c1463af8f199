"""Neighbourhood filters. Separable ones are written in two passes, and `first` chooses which runs first."""

from functools import reduce
from operator import add

import halide as hl

from .design import func, twin, x, y
from .tiling import BORDERED, STAGED, TILES, tile

SEPARABLE = {"first": ("across", "down"), **STAGED, **BORDERED}
SPELLED = {"paired": (False, True)}


def line(source, direction, reach=1):
    offsets = range(-reach, reach + 1)
    return [source[x + d, y] if direction == "across" else source[x, y + d] for d in offsets]


def two_passes(design, source, first, second, reach=1):
    """The first pass as a stage, and the second as an expression."""
    order = ("across", "down") if design.choice["first"] == "across" else ("down", "across")
    stage = func(first(line(source, order[0], reach)))
    return stage, second(line(stage, order[1], reach))


def weighted(design, *taps):
    """A symmetric filter in 16 bits. Which multiplies Halide finds depends on how it is spelled."""

    def in_order(values):
        return reduce(add, (tap * hl.u16(value) for tap, value in zip(taps, values, strict=True)))

    def paired(values):
        middle = len(taps) // 2
        pairs = (taps[n] * (hl.u16(values[n]) + hl.u16(values[-1 - n])) for n in range(middle))
        return reduce(add, pairs) + taps[middle] * hl.u16(values[middle])

    return paired if design.choice["paired"] else in_order


def gradient(design, source):
    smooth = weighted(design, 1, 2, 1)
    across, down = (func(smooth(line(source, direction))) for direction in ("across", "down"))
    return [across, down], hl.absd(across[x, y - 1], across[x, y + 1]) + hl.absd(down[x - 1, y], down[x + 1, y])


def blur3x3(design, source):
    smooth = weighted(design, 1, 2, 1)
    stage, total = two_passes(design, source, smooth, smooth)
    return stage, hl.u8_sat(hl.rounding_shift_right(hl.i16(total), 4))


@twin(**SPELLED, **SEPARABLE)
def gaussian5x5(design):
    binomial = weighted(design, 1, 4, 6, 4, 1)
    stage, total = two_passes(design, design.image("img"), binomial, binomial, reach=2)
    return tile(design, func(hl.u8(total >> 8)), [stage])


@twin(**SPELLED, staged=("across", "down", "both"), **STAGED, **BORDERED)
def sobel3x3(design):
    (across, down), strength = gradient(design, design.image("img"))
    stages = {"across": [across], "down": [down], "both": [across, down]}[design.choice["staged"]]
    return tile(design, func(hl.u8_sat(hl.i16(strength))), stages)


@twin(**TILES, **BORDERED)
def conv3x3(design):
    img, mask = design.image("img"), design.operand("mask")
    products = (hl.i32(hl.i16(img[x + j - 1, y + i - 1]) * hl.i16(mask[j, i])) for i in range(3) for j in range(3))
    return tile(design, func(hl.u8_sat(sum(products) >> 4)))


@twin(**SEPARABLE)
def dilate3x3(design):
    stage, greatest = two_passes(design, design.image("img"), lambda v: hl.max(*v), lambda v: hl.max(*v))
    return tile(design, func(greatest), [stage])


@twin(**SEPARABLE)
def median3x3(design):
    def middle(a, b, c):
        return hl.max(hl.min(hl.max(a, b), c), hl.min(a, b))

    img = design.image("img")
    low, highest_low = two_passes(design, img, lambda v: hl.min(*v), lambda v: hl.max(*v))
    mid, middle_mid = two_passes(design, img, lambda v: middle(*v), lambda v: middle(*v))
    high, lowest_high = two_passes(design, img, lambda v: hl.max(*v), lambda v: hl.min(*v))
    return tile(design, func(middle(highest_low, middle_mid, lowest_high)), [low, mid, high])


@twin(fused=(False, True), **SPELLED, **SEPARABLE | {"copy": (False,)})
def edge_map(design):
    """The blurred image is kept whole, or as lines. It has a border that no padding of the input can supply."""
    h, w = design.operands["img"].shape
    stage, blur = blur3x3(design, design.image("img"))
    blurred = func(blur)
    (across, _), strength = gradient(design, hl.BoundaryConditions.repeat_edge(blurred, [(0, w), (0, h)]))
    out = func(hl.select(strength > design.params["threshold"], hl.u8(255), hl.u8(0)))
    if design.choice["fused"]:
        return tile(design, out, [blurred])
    if design.scheduled:
        tile(design, blurred.compute_root().bound(x, 0, w).bound(y, 0, h), [stage])
    return tile(design, out, [across])


@twin(**SPELLED, **SEPARABLE)
def unsharp_mask(design):
    img = design.image("img")
    stage, blur = blur3x3(design, img)
    detail = hl.i16(img[x, y]) - hl.i16(blur)
    sharp = hl.u8_sat(hl.i16(img[x, y]) + ((3 * detail) >> 1))
    return tile(design, func(hl.select(hl.absd(img[x, y], blur) > 4, sharp, img[x, y])), [stage])


@twin(**SPELLED, **SEPARABLE)
def adaptive_threshold(design):
    img, box = design.image("img"), weighted(design, 1, 1, 1, 1, 1)
    stage, total = two_passes(design, img, box, box, reach=2)
    return tile(design, func(hl.select(hl.u16(img[x, y]) + 5 > total / 25, hl.u8(255), hl.u8(0))), [stage])


@twin(fused=(False, True), **SEPARABLE | {"copy": (False,)})
def top_hat(design):
    """The eroded image is kept whole, or as lines."""
    img = design.image("img")
    h, w = design.operands["img"].shape
    rows, least = two_passes(design, img, lambda v: hl.min(*v), lambda v: hl.min(*v))
    eroded = func(least)
    bordered = hl.BoundaryConditions.repeat_edge(eroded, [(0, w), (0, h)])
    stage, opened = two_passes(design, bordered, lambda v: hl.max(*v), lambda v: hl.max(*v))
    out = func(hl.saturating_sub(img[x, y], opened))
    if design.choice["fused"]:
        return tile(design, out, [eroded])
    if design.scheduled:
        tile(design, eroded.compute_root().bound(x, 0, w).bound(y, 0, h), [rows])
    return tile(design, out, [stage])
