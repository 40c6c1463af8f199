"""The family of schedules that the image twins choose from."""

import halide as hl

from .design import x, y

ROUND_UP = hl.TailStrategy.RoundUp

#: A tile is `vectors` by `rows`, unrolled. Tiles go across each row or `down` each column.
TILES = {"rows": (4, 1, 2, 8), "vectors": (1, 2, 3, 4, 5), "down": (False, True)}
#: A first pass is inlined, kept in registers for one tile, slid down a column, or kept as whole lines.
STAGED = {"staging": ("inline", "registers", "slide", "lines"), **TILES}
#: The input with its border may be copied into aligned lines first.
BORDERED = {"copy": (False, True)}


def tile(design, out, stages=(), lanes=None, phases=0):
    """Schedules `out`. That many `phases` of neighbouring columns are computed apart and interleaved."""
    if not design.scheduled:
        return out
    choice, lanes = design.choice, lanes or design.vector_bytes
    xo, yo, xi, yi, phase = (hl.Var(name) for name in ("xo", "yo", "xi", "yi", "phase"))
    staging = choice.get("staging", "inline")
    copy = design.borders and choice["copy"]
    down = staging == "slide" or (choice["down"] and staging != "lines" and not copy)

    out.tile(x, y, xo, yo, xi, yi, lanes * choice["vectors"] * (phases or 1), choice["rows"]).unroll(yi)
    if phases:
        out.split(xi, xi, phase, phases).unroll(phase)
    out.vectorize(xi, lanes).unroll(xi)
    if down:
        out.reorder(yo, xo)

    for stage in stages if staging != "inline" else ():
        stage.align_bounds(x, lanes).align_storage(x, lanes).vectorize(x, lanes, ROUND_UP)
        if staging == "registers":
            stage.compute_at(out, yo if down else xo).store_in(hl.MemoryType.Register).unroll(x).unroll(y)
        elif staging == "slide":
            stage.store_at(out, xo).compute_at(out, yo).store_in(hl.MemoryType.Register).unroll(x).unroll(y)
        else:
            stage.store_root().compute_at(out, yo)
    for border in design.borders if copy else ():
        column = border.args()[0]
        border.store_root().compute_at(*((out, yo) if not down else (hl.LoopLevel.root(),)))
        border.align_bounds(column, lanes).align_storage(column, lanes).vectorize(column, lanes, ROUND_UP)
    return out
