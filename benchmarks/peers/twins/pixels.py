"""Kernels that change an image's layout or size, or mix several."""

import halide as hl

from .design import func, twin, x, y
from .tiling import BORDERED, STAGED, TILES, tile

PHASED = {"phases": (True, False), **TILES, "rows": (2, 4, 8)}


@twin(**TILES)
def rgb_to_gray(design):
    rgb = design.operand("rgb")
    total = 77 * hl.u16(rgb[0, x, y]) + 150 * hl.u16(rgb[1, x, y]) + 29 * hl.u16(rgb[2, x, y])
    return tile(design, func(hl.u8((total + 128) >> 8)))


@twin(form=("down", "across", "reduction"), **TILES)
def downsample(design):
    img, form = design.operand("img"), design.choice["form"]
    a, b, c, d = (hl.i16(img[2 * x + j, 2 * y + i]) for i in (0, 1) for j in (0, 1))
    total = func({"down": (a + c) + (b + d), "across": (a + b) + (c + d), "reduction": hl.i16(0)}[form])
    if form == "reduction":
        r = hl.RDom([(0, 2), (0, 2)])
        total[x, y] += hl.i16(img[2 * x + r.x, 2 * y + r.y])
        total.update().atomic().vectorize(r.x).unroll(r.y)
    out = tile(design, func(hl.u8_sat(hl.rounding_shift_right(total[x, y], 2))))
    if form == "reduction":
        total.compute_at(out, hl.Var("yi")).store_in(hl.MemoryType.Register).vectorize(x).update().vectorize(x)
    return out


@twin(first=("across", "down"), **STAGED | PHASED, **BORDERED)
def upsample(design):
    def across(f):
        return 3 * hl.i16(f[x / 2, y]) + hl.select(x % 2 == 0, hl.i16(f[x / 2 - 1, y]), hl.i16(f[x / 2 + 1, y]))

    def down(f):
        return 3 * hl.i16(f[x, y / 2]) + hl.select(y % 2 == 0, hl.i16(f[x, y / 2 - 1]), hl.i16(f[x, y / 2 + 1]))

    first, second = (across, down) if design.choice["first"] == "across" else (down, across)
    stage = func(first(design.image("img")))
    out = func(hl.u8_sat(hl.rounding_shift_right(second(stage), 4)))
    return tile(design, out, [stage], phases=2 * design.choice["phases"])


@twin(division=("plain", "shifts"), **TILES)
def alpha_blend(design):
    top, bottom, alpha = (design.operand(name)[x, y] for name in ("top", "bottom", "alpha"))
    total = hl.widening_mul(top, alpha) + hl.widening_mul(bottom, 255 - alpha)
    if design.choice["division"] == "plain":
        return tile(design, func(hl.u8((total + 127) / 255)))
    return tile(design, func(hl.u8(hl.rounding_shift_right(total + hl.rounding_shift_right(total, 8), 8))))


@twin(**PHASED, **BORDERED)
def demosaic(design):
    raw = design.image("raw", "reflect")

    def mean_of_four(*pixels):
        return hl.u8_sat(hl.rounding_shift_right(sum(map(hl.i16, pixels[1:]), hl.i16(pixels[0])), 2))

    def plane(a, b, c, d):
        return hl.select(y % 2 == 0, hl.select(x % 2 == 0, a, b), hl.select(x % 2 == 0, c, d))

    here = hl.u8(raw[x, y])
    across = hl.rounding_halving_add(raw[x - 1, y], raw[x + 1, y])
    down = hl.rounding_halving_add(raw[x, y - 1], raw[x, y + 1])
    sides = mean_of_four(raw[x - 1, y], raw[x + 1, y], raw[x, y - 1], raw[x, y + 1])
    corners = mean_of_four(raw[x - 1, y - 1], raw[x + 1, y - 1], raw[x - 1, y + 1], raw[x + 1, y + 1])
    planes = plane(here, across, down, corners), plane(sides, here, here, sides), plane(corners, down, across, here)
    return tile(design, func(planes), phases=2 * design.choice["phases"])


@twin(**TILES, **BORDERED)
def subpixel_shift(design):
    img, mix = design.image("img"), design.operand("mix")
    a, b, c, d = (hl.widening_mul(img[x + j, y + i], mix[j, i]) for i in (0, 1) for j in (0, 1))
    return tile(design, func(hl.u8_sat(hl.rounding_shift_right(a + b + c + d, 6))))


@twin(narrow=(False, True), **TILES)
def edge_direction(design):
    gx, gy = design.operand("gx")[x, y], design.operand("gy")[x, y]
    across, down, kind = hl.i16(hl.abs(gx)), hl.i16(hl.abs(gy)), hl.u8 if design.choice["narrow"] else hl.u16
    diagonal = hl.select((gx ^ gy) < 0, kind(3), kind(1))
    return tile(
        design, func(hl.u8(hl.select(29 * down < 12 * across, kind(0), 12 * down > 29 * across, kind(2), diagonal)))
    )


@twin(form=("high", "wide"), **TILES)
def channel_gate(design):
    value, gate = design.operand("x")[x, y], design.operand("gate")[x]
    if design.choice["form"] == "wide":
        scaled = hl.i16(hl.rounding_shift_right(hl.widening_mul(hl.i16(value) + 7, hl.i16(gate)), 8))
    else:  # The product passes 16 bits, but a multiply-high needs no wider lanes.
        scaled = hl.rounding_mul_shift_right((hl.i16(value) + 7) << 7, hl.i16(gate), 15)
    return tile(design, func(hl.i8_sat(scaled - 7)))


@twin(**TILES)
def temporal_denoise(design):
    last, new = design.operand("last")[x, y], design.operand("new")[x, y]
    share = hl.clamp(hl.absd(new, last), 4, 16)  # A quarter of it, which stays in bytes.
    total = hl.widening_mul(share, new) + hl.widening_mul(16 - share, last)
    return tile(design, func(hl.u8_sat(hl.rounding_shift_right(hl.i16(total), 4))))


@twin(staged=(True, False), **TILES)
def unpack_raw10(design):
    high, low = design.operand("high")[x, y], design.operand("low")[x / 4, y]
    if not design.choice["staged"]:
        bits = low >> hl.u8(2 * (x % 4)) & 3
    else:  # Each of the four places is computed as a whole vector, and they are then interleaved.
        bits = hl.mux(x % 4, [low & 3, low >> 2 & 3, low >> 4 & 3, low >> 6])
    out = func(hl.saturating_sub(hl.widening_mul(high, hl.u8(4)) + hl.u16(bits), hl.u16(64)))
    return tile(design, out, phases=4 * design.choice["staged"])


@twin(**TILES, **BORDERED)
def deinterlace(design):
    field = design.image("field")
    pairs = [(field[x + d, y], field[x - d, y + 1]) for d in (0, -1, 1)]
    (down, left, right), means = [hl.absd(*p) for p in pairs], [hl.rounding_halving_add(*p) for p in pairs]
    slanted = hl.select(left < right, means[1], means[2])
    return tile(design, func(hl.select(hl.min(left, right) < down, slanted, means[0])))


@twin(form=("high", "wide"), **TILES)
def flat_field(design):
    raw, dark, gain = (hl.i16(design.operand(name)[x, y]) for name in ("raw", "dark", "gain"))
    if design.choice["form"] == "wide":
        scaled = hl.i16_sat(hl.rounding_shift_right(hl.widening_mul(raw - dark, gain), 10))
    else:
        scaled = hl.rounding_mul_shift_right(raw - dark, gain << 5, 15)
    return tile(design, func(hl.u8_sat(scaled)))


@twin(vectors=(1, 2, 4, 8))
def soft_clip(design):
    sample, lanes = design.operand("audio")[x], design.vector_bytes // 2
    square = hl.rounding_mul_shift_right(sample, sample, 15)
    out = func(hl.saturating_add(sample, hl.rounding_mul_shift_right(32767 - square, sample, 15) >> 1), x)
    if design.scheduled:
        out.split(x, x, within := hl.Var("xi"), lanes * design.choice["vectors"]).vectorize(within, lanes).unroll(
            within
        )
    return out
