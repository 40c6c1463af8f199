"""Matrix products and quantised layers. Weights are packed in fours, and zero points folded into the bias."""

import halide as hl
import numpy as np

from .design import func, twin, x, y, z

BLOCKS = {"block": ("4x4", "8x2", "4x2", "2x8", "2x4", "4x1", "8x1", "4x7", "2x7"), "unroll": (2, 1, 4)}


def in_fours(matrix):
    """(n, k) as (k / 4, n, 4)."""
    return matrix.reshape(len(matrix), -1, 4).transpose(1, 0, 2)


def blocked(design, out, total, steps, four=None, bytes_per_lane=4):
    """Keeps a block of vectors by rows of `total` in registers while the loops `steps` run, innermost first."""
    if not design.scheduled:
        return out
    vectors, rows = map(int, design.choice["block"].split("x"))
    lanes = design.vector_bytes // bytes_per_lane
    *_, height, width = design.shape
    vectors, rows = min(vectors, width // lanes), min(rows, height)
    xo, yo, xi, yi = (hl.Var(name) for name in ("xo", "yo", "xi", "yi"))
    out.tile(x, y, xo, yo, xi, yi, lanes * vectors, rows).vectorize(xi).unroll(yi)
    total.compute_at(out, xo).store_in(hl.MemoryType.Register).vectorize(x, lanes).unroll(x).unroll(y)
    update = total.update().reorder(*([] if four is None else [four]), x, y, *steps)
    update.vectorize(x, lanes).unroll(x).unroll(y).unroll(steps[0], design.choice["unroll"])
    if four is not None:
        update.atomic().vectorize(four)
    return out


def product(design, a, weights, start=0):
    b, r = design.array(in_fours(weights)), hl.RDom([(0, 4), (0, weights.shape[1] // 4)])
    total = func(start)
    total[x, y] += hl.i32(a[4 * r.y + r.x, y]) * hl.i32(b[r.x, x, r.y])
    return total, r


def folded_bias(design, sums_of_weights):
    return design.array(design.operands["bias"] - design.params.get("input_zero", 3) * sums_of_weights)[x]


def requantized(design, total):
    multiplier, right = design.operand("multiplier")[x], design.array(-design.operands["shift"])[x]
    if design.params["rounding"] == "single":
        high = hl.mul_shift_right(total, multiplier, 31)
    else:
        high = hl.rounding_mul_shift_right(total, multiplier, 31)
        high += high >> 31  # Ties go away from zero.
    return hl.i8_sat(hl.saturating_add(hl.i16_sat(hl.rounding_shift_right(high, hl.u32(right))), hl.i16(-5)))


@twin(**BLOCKS)
def matmul(design):
    total, r = product(design, design.operand("a"), design.operands["b"].T)
    return blocked(design, func(total[x, y]), total, [r.y], r.x)


@twin(**BLOCKS)
def matmul_f32(design):
    """`b` is packed in panels as wide as a block."""
    k, n = design.operands["b"].shape
    panel = design.vector_bytes // 4 * int(design.choice["block"].split("x")[0]) if design.scheduled else n
    a, b = design.operand("a"), design.array(design.operands["b"].reshape(k, -1, panel).transpose(1, 0, 2))
    r, total = hl.RDom([(0, k)]), func(hl.f32(0))
    total[x, y] += a[r.x, y] * b[x % panel, r.x, x / panel]
    return blocked(design, func(total[x, y]), total, [r.x])


@twin(**BLOCKS)
def dense(design):
    w = design.operands["w"]
    total, r = product(design, design.operand("x"), w, folded_bias(design, w.sum(1, np.int32)))
    return blocked(design, func(requantized(design, total[x, y])), total, [r.y], r.x)


@twin(**BLOCKS)
def conv2d(design):
    """A 3×3 window at stride 1. The input always comes padded."""
    w, zero = design.operands["w"], design.params["input_zero"]
    img = design.array(np.pad(design.operands["img"], ((1, 1), (1, 1), (0, 0)), constant_values=zero))
    quads = w.shape[3] // 4
    taps, r = design.array(in_fours(w.reshape(len(w), -1))), hl.RDom([(0, 4), (0, quads), (0, 3), (0, 3)])
    total = func(folded_bias(design, w.sum((1, 2, 3), np.int32)), x, y, z)
    total[x, y, z] += hl.i32(img[4 * r.y + r.x, y + r.z, z + r.w]) * hl.i32(taps[r.x, x, (3 * r.w + r.z) * quads + r.y])
    return blocked(design, func(requantized(design, total[x, y, z]), x, y, z), total, [r.y, r.z, r.w], r.x)


@twin(form=("halfwords", "bytes"), block=("2x4", "4x2", "4x4", "2x2", "1x4", "1x8"), unroll=(2, 1, 4))
def hamming(design):
    """Counts are taken on halfwords and summed in them, or on bytes and summed by a dot product."""
    if design.choice["form"] == "bytes":
        a, b = (
            design.array(design.operands["a"].view(np.uint8)),
            design.array(in_fours(design.operands["b"].view(np.uint8))),
        )
        r, total = hl.RDom([(0, 4), (0, design.params["words"])]), func(hl.u32(0))
        total[x, y] += hl.u32(hl.popcount(a[4 * r.y + r.x, y] ^ b[r.x, x, r.y]))
        return blocked(design, func(hl.u16(total[x, y])), total, [r.y], r.x)
    a, b = design.array(design.operands["a"].view(np.uint16)), design.array(design.operands["b"].view(np.uint16).T)
    r, total = hl.RDom([(0, 2 * design.params["words"])]), func(hl.u16(0))
    total[x, y] += hl.popcount(a[r.x, y] ^ b[x, r.x])
    return blocked(design, func(total[x, y]), total, [r.x], bytes_per_lane=2)
