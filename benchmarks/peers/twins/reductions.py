"""Sums along the contiguous axis. `atomic().vectorize()` over a reduction is how Halide reaches dot products."""

import halide as hl
import numpy as np

from .design import func, twin, x, y

xo, xi, yi = hl.Var("xo"), hl.Var("xi"), hl.Var("yi")
REGISTER = hl.MemoryType.Register


@twin(form=("unrolled", "loop"), vectors=(1, 2, 4))
def fir(design):
    lanes = design.vector_bytes // 2
    audio = design.array(np.pad(design.operands["audio"], (0, design.vector_bytes)))
    taps, length = design.operand("taps"), design.params["length"]
    form, r = design.choice["form"], hl.RDom([(0, length)])
    total = func(0 if form != "unrolled" else sum(hl.widening_mul(audio[x + k], taps[k]) for k in range(length)), x)
    if form != "unrolled":
        total[x] += hl.widening_mul(audio[x + r.x], taps[r.x])
    out = func(hl.i16_sat(hl.rounding_shift_right(total[x], 15)), x)
    if design.scheduled:
        out.split(x, xo, xi, lanes * design.choice["vectors"]).vectorize(xi, lanes).unroll(xi)
        if form != "unrolled":
            total.compute_at(out, xo).store_in(REGISTER).vectorize(x, lanes).unroll(x)
            total.update().reorder(x, r.x).vectorize(x, lanes).unroll(x).unroll(r.x)
    return out


@twin(form=("columns first", "dot", "pairs", "whole"), vectors=(1, 2))
def block_sad(design):
    a, b = design.operand("a"), design.operand("b")
    difference, form = func(hl.absd(a[x, y], b[x, y])), design.choice["form"]
    lanes = design.vector_bytes // 2
    if form == "columns first":
        group, parts = 1, func(sum(hl.u16(difference[x, 8 * y + i]) for i in range(8)))
    else:
        group, widen = {"dot": (4, hl.u32), "pairs": (2, hl.u16), "whole": (8, hl.u16)}[form]
        r, parts = hl.RDom([(0, group), (0, 8)]), func(widen(0))
        parts[x, y] += widen(difference[group * x + r.x, 8 * y + r.y])
    s, total = hl.RDom([(0, 8 // group)]), func(hl.u16(0))
    total[x, y] += hl.u16(parts[8 // group * x + s.x, y])
    out = func(total[x, y])
    if design.scheduled:
        out.split(x, xo, xi, lanes * design.choice["vectors"]).vectorize(xi)
        total.compute_at(out, xo).vectorize(x).update().vectorize(x)
        if group < 8:
            total.update().atomic().vectorize(s.x)
        width = design.vector_bytes // group if group < 8 else lanes
        parts.compute_at(out, xo).store_in(REGISTER).vectorize(x, width).unroll(x)
        if group > 1:
            parts.update().atomic().vectorize(r.x).vectorize(x, width).unroll(x).unroll(r.y)
    return out


@twin(rows=(4, 1, 2, 8, 16), unroll=(8, 1, 2, 4))
def matvec(design):
    matrix, vector = design.operand("matrix"), design.operand("vector")
    lanes, k = design.vector_bytes // 4, design.params["k"]
    r, s = hl.RDom([(0, 4), (0, k // (4 * lanes))]), hl.RDom([(0, lanes)])
    at = 4 * (lanes * r.y + x) + r.x
    parts, total = func(0), func(0, y)
    parts[x, y] += hl.i32(hl.widening_mul(matrix[at, y], vector[at]))
    total[y] += parts[s.x, y]
    out = func(total[y], y)
    if design.scheduled:
        out.split(y, y, yi, design.choice["rows"]).unroll(yi)
        total.compute_at(out, y).store_in(REGISTER).unroll(y).update().atomic().vectorize(s.x).unroll(y)
        parts.compute_at(out, y).store_in(REGISTER).vectorize(x).unroll(y)
        update = parts.update().reorder(r.x, x, y, r.y).atomic().vectorize(r.x).vectorize(x).unroll(y)
        update.unroll(r.y, design.choice["unroll"])
    return out


@twin(form=("parts", "dot"), vectors=(1, 2, 4, 8))
def power_spectrum(design):
    bins, lanes, r = design.operand("bins"), design.vector_bytes // 2, hl.RDom([(0, 2)])
    is_dot = design.choice["form"] == "dot"
    total = func(0 if is_dot else hl.widening_mul(bins[0, x], bins[0, x]) + hl.widening_mul(bins[1, x], bins[1, x]), x)
    if is_dot:
        total[x] += hl.widening_mul(bins[r.x, x], bins[r.x, x])
    out = func(hl.u16_sat(total[x] >> 15), x)
    if design.scheduled:
        out.split(x, xo, xi, lanes * design.choice["vectors"]).vectorize(xi, lanes).unroll(xi)
        if is_dot:
            total.compute_at(out, xo).store_in(REGISTER).vectorize(x, lanes).unroll(x)
            total.update().atomic().vectorize(r.x).vectorize(x, lanes).unroll(x)
    return out


@twin(form=("plain", "dot"), vectors=(1, 2, 4), unroll=(4, 1, 2, 8))
def focus_profile(design):
    img, h, lanes = design.operand("img"), design.params["h"], design.vector_bytes
    members = 4 if design.choice["form"] == "dot" else 1
    r, total = hl.RDom([(0, members), (0, h // members)]), func(hl.u32(0), x)
    step = hl.absd(img[x, members * r.y + r.x + 2], img[x, members * r.y + r.x])
    total[x] += hl.u32(hl.widening_mul(step, step))
    out = func(hl.i32(total[x]), x)
    if design.scheduled:
        out.split(x, xo, xi, lanes * design.choice["vectors"]).vectorize(xi, lanes).unroll(xi)
        total.compute_at(out, xo).store_in(REGISTER).vectorize(x, lanes).unroll(x)
        update = total.update().reorder(r.x, x, r.y).vectorize(x, lanes).unroll(x).unroll(r.y, design.choice["unroll"])
        if members > 1:
            update.atomic().vectorize(r.x)
    return out
