"""Seeded random kernels, shapes and schedules, each checked against the oracle with its arrays at unmapped pages.

The tests draw a few. For a long run: python tests/compiler/random_kernels.py FIRST_SEED COUNT
"""

import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import reduce
from itertools import product
from operator import add
from random import Random

import workbench as wb
from workbench.compiler.build import build
from workbench.compiler.space import space
from workbench.execution.verification import verify
from workbench.targets.cores import HEXAGON, find_target

TARGETS = [
    *["hexagon-v66"] * 3, "hexagon-v60", "hexagon-v62-64b", "hexagon-v73",
    "cortex-a7", "cortex-a7", "cortex-a53", "cortex-a55", "cortex-a76", "cortex-x2", "host", "host",
]  # fmt: skip
INTEGERS = ["uint8", "uint8", "uint8", "int8", "int8", "uint16", "int16", "int16", "uint32", "int32"]
WIDTHS = [1, 2, 3, 7, 8, 13, 15, 16, 17, 31, 32, 33, 63, 64, 65, 97, 127, 128, 129, 255, 256, 257, 384, 513, 640]
CONSTANTS = [1, 2, 3, 4, 5, 7, 8, 9, 16, 100, 127, 128, 255, 256, 1000, 32767, 65535, 1 << 20]
SPELLINGS = 1_000_000  # Seeds from here on draw sums that the compiler must respell, or take factors out of.
SLOW_SECONDS = 10
SCHEDULES = 3  # For each kernel, which then needs its oracle only once.


class Draw:
    def __init__(self, rng, floats):
        self.rng, self.floats, self.count = rng, floats, 0

    def operand(self, shape, dtypes=INTEGERS, border=None, weights=False):
        self.count += 1
        dtype = "float32" if self.floats else self.rng.choice(dtypes)
        bounded = not self.floats and self.rng.random() < (0.7 if dtype.endswith("32") else 0.15)
        top = self.rng.choice([1, 3, 100, 127] if dtype.endswith("8") else [255, 1023, 30000])
        bounds = (0 if dtype[0] == "u" else -top, top) if bounded else None
        if weights:
            return wb.weights(f"w{self.count}", shape, dtype, bounds)
        return wb.input(f"a{self.count}", shape, dtype, border, bounds)

    def border(self):
        return self.rng.choice(["edge", "edge", "reflect", 0, 7])

    def value(self, leaf, depth):
        """A random expression over values that `leaf` draws."""
        rng = self.rng
        if depth == 0:
            return leaf()
        a = self.value(leaf, depth - 1)

        def b():
            return self.value(leaf, rng.randrange(depth))

        def k():
            return rng.choice(CONSTANTS) * rng.choice([1, 1, -1])

        n = rng.randrange(1, 17)
        anywhere = [
            lambda: a + b(), lambda: a - b(), lambda: a * k(), lambda: a * b(), lambda: a + k(), lambda: abs(a - b()),
            lambda: wb.minimum(a, b()), lambda: wb.maximum(a, b()), lambda: wb.clip(a, -abs(k()), abs(k())),
            lambda: wb.where(a < b(), b(), k()), lambda: wb.where(b() >= k(), a, b()),
            lambda: a + sum(rng.randrange(-4, 7) * leaf() for _ in range(rng.randrange(2, 6))),
        ]  # fmt: skip
        integers = [
            lambda: a >> n, lambda: (a + (1 << n - 1)) >> n, lambda: a << rng.randrange(9), lambda: (a + b() + 1) >> 1,
            lambda: a // abs(k()), lambda: a % abs(k()), lambda: a & b(), lambda: a | k(), lambda: a ^ b(), lambda: ~a,
            lambda: a >> (b() & rng.choice([7, 31, 63])), lambda: a << (b() & 7), lambda: (a * b()) >> n,
            lambda: wb.cast(a, "int16") // (wb.cast(b(), "uint8") + 1), lambda: (a == b()) + (a > k()),
            lambda: wb.where((a > b()) & (b() != k()), a, 0), lambda: wb.where(~(a <= k()) | (b() & 1), b(), a),
            lambda: wb.cast(a, rng.choice(INTEGERS)), lambda: wb.saturate(a, rng.choice(INTEGERS)),
            lambda: wb.popcount(wb.cast(a, rng.choice(["uint8", "uint16", "uint32"]))),
            lambda: wb.clip(4 * a, -64, 256) * b() >> n, lambda: wb.maximum(a, c := b()) - wb.minimum(c, b()),
            lambda: (a < 0) == (b() < 0), lambda: a > b() + k(), lambda: (a + k()) * (b() - 3),
            lambda: wb.cast(a, "uint16") // wb.maximum(wb.cast(b(), "uint8"), 1),
            lambda: self.requantized(a, b()), lambda: self.looked_up(a),
        ]  # fmt: skip
        return rng.choice([*anywhere, lambda: a / (abs(b()) + 1.5)] if self.floats else anywhere + integers)()

    def requantized(self, acc, other):
        rng = self.rng
        lo = rng.choice([-31, -12, -3, 0])
        shift = rng.choice([lo, wb.clip(other, lo, rng.choice([max(lo, -1), 2]))])
        return wb.requantize(
            wb.clip(acc, -(1 << 28), 1 << 28), rng.randrange(1 << 31), shift, rng.choice(["single", "double"])
        )

    def looked_up(self, index):
        size = self.rng.choice([2, 16, 33, 100, 256])
        if self.rng.random() < 0.5:
            return wb.constant([self.rng.randrange(-50, self.rng.choice([100, 30000])) for _ in range(size)])[
                index % size
            ]
        return self.operand((size,), weights=self.rng.random() < 0.5)[wb.clip(index, 0, size - 1)]

    def stored(self, value):
        if self.floats:
            return wb.saturate(value, self.rng.choice(["float32", "float32", *INTEGERS]))
        return self.rng.choice([wb.cast, wb.saturate])(value, self.rng.choice(INTEGERS))

    def depth(self):
        return self.rng.choice([1, 1, 1, 2, 2, 3])

    def elementwise(self):
        rng = self.rng
        shape = (rng.choice([1, 2, 5]), rng.choice(WIDTHS))
        a, b, w = self.operand(shape), self.operand(shape), self.operand(shape[1:], weights=True)

        def element(y, x):
            leaves = [a[y, x], a[y, x], b[y, x], b[y, x], w[x], a[y, 0], b[y, shape[1] - 1 - x]]
            leaves += [] if self.floats else [x, y + x % 3]
            return self.stored(self.value(lambda: rng.choice(leaves[: rng.choice([4, 4, 9])]), self.depth()))

        return tuple(wb.compute(shape, element) for _ in range(rng.choice([1, 1, 2])))

    def stencil(self):
        rng = self.rng
        channels = rng.choice([(), (), (), (3,), (8,)])
        shape = (rng.choice([1, 2, 3, 7, 12, 37]), rng.choice(WIDTHS[: 18 if channels else None]), *channels)
        source = self.operand(shape, border=self.border())
        for last in [False] * rng.choice([0, 0, 1]) + [True]:
            source = self.filtered(source, shape, last)
        return source

    def filtered(self, source, shape, last):
        rng = self.rng
        across, down = (rng.choice([[1], [1, 1], [1, 2, 1], [-1, 0, 1], [1, 1, 1], [1, 4, 6, 4, 1]]) for _ in range(2))
        i, j, kind = wb.axis(len(down)), wb.axis(len(across)), rng.randrange(5)
        mask = (
            self.operand((len(down), len(across), *shape[2:]), ["int8", "uint8", "int16"], weights=True)
            if kind == 0
            else None
        )

        def element(y, x, *c):
            window = source[(y + i - 1, x + j - 1, *c)]
            value = [
                lambda: wb.sum((window - rng.choice([0, 3])) * mask[(i, j, *c)], (i, j)),
                lambda: rng.choice([wb.max, wb.min, wb.sum])(window, (i, j)),
                lambda: self.value(lambda: source[(y + rng.randint(-1, 1), x + rng.randint(-3, 3), *c)], 2),
                lambda: sum(
                    p * q * source[(y + u - 1, x + v - 2, *c)] for u, p in enumerate(down) for v, q in enumerate(across)
                ),
            ][min(kind, 3)]()
            value = self.value(lambda: value, rng.choice([0, 1]))
            return self.stored(value) if last or rng.random() < 0.5 else value

        return wb.compute(shape, element, border=self.border())

    def resampled(self):
        rng = self.rng
        height, width, channels = rng.choice([1, 4, 5]), rng.choice(WIDTHS[:22]), rng.choice([1, 2, 3, 4])
        up, down = rng.choice([(1, 1), (1, 1), (1, 2), (2, 1), (1, 3), (3, 1), (3, 2), (1, 7)])
        source = self.operand((height, width, channels), border=self.border())
        if rng.random() < 0.3:
            plain = source
            source = wb.compute(plain.shape, lambda *at: self.value(lambda: plain[at], 1), border=self.border())
        shape = (height, max(1, width * up // down), rng.choice([1, channels, 3]))

        def element(y, x, c):
            def leaf():
                places = [(y, x * down // up + rng.randint(-1, 1)), (y // 2, x * down // up), (x, y)]
                return source[(*rng.choices(places, [12, 4, 1])[0], rng.choice([c, c, 0, 2 - c]))]

            return self.stored(self.value(leaf, rng.choice([0, 1, 2])))

        return wb.compute(shape, element)

    def rearranged(self):
        """Transposes, sums over blocks, and short filters, all with no border."""
        rng = self.rng
        height, width = rng.choice([3, 17, 33, 130]), rng.choice(WIDTHS[3:20])
        size, narrow = rng.choice([2, 4, 8]), ["uint8", "int8", "int16", "uint16"]
        i, j, k = wb.axis(rng.choice([1, 2, 3])), wb.axis(size), wb.axis(rng.choice([3, 5, 7, 12, 40]))

        def turned():
            a, flip = self.operand((width, height)), rng.random() < 0.5
            return (height, width), lambda y, x: a[width - 1 - x if flip else x, y]

        def pooled():
            a, b = (self.operand((9, size * width), narrow) for _ in range(2))
            term = rng.choice([lambda at: a[at], lambda at: abs(a[at] - b[at]), lambda at: a[at] > b[at]])
            return (3, width), lambda y, x: wb.sum(term((3 * y + i, size * x + j)), (i, j))

        def filtered():
            length, step = rng.choice([64, 512, 520]), rng.choice([1, 1, 2])
            a, taps = self.operand((2, step * length + 40), narrow), self.operand((40,), narrow, weights=True)
            return (2, length), lambda y, x: wb.sum(a[y, step * x + k] * taps[k], k)

        def multiplied():
            depth, transposed = rng.choice([20, 33, 64]), rng.random() < 0.5
            a, r = self.operand((17, depth), narrow), wb.axis(depth)
            b = self.operand((width, depth) if transposed else (depth, width), narrow)
            return (17, width), lambda y, x: wb.sum(a[y, r] * (b[x, r] if transposed else b[r, x]), r)

        shape, value = rng.choice([turned, filtered, multiplied, *[pooled] * (not self.floats)])()
        return wb.compute(shape, lambda y, x: self.stored(self.value(lambda: value(y, x), rng.choice([0, 0, 1]))))

    def layer(self):
        rng = self.rng
        m, n, k = rng.choice([1, 2, 5, 9]), rng.choice(WIDTHS[:20]), rng.choice([1, 3, 4, 9, 16, 27, 33, 64, 130])
        narrow, transposed = ["uint8", "int8", "int8", "int16"], rng.random() < 0.5
        a = self.operand((m, k), narrow, self.border())
        b = self.operand((n, k) if transposed else (k, n), narrow, weights=rng.random() < 0.7)
        bias, r, t = self.operand((n,), weights=True), wb.axis(k), wb.axis(rng.choice([1, 1, 3]))
        terms = [lambda p, q: p * q] * 4 + [lambda p, q: (p - 3) * (q + 5), lambda p, q: abs(p - q), lambda p, q: p + q]
        term = rng.choice(terms if self.floats else [*terms, lambda p, q: wb.popcount(wb.cast(p * 259 ^ q, "uint32"))])

        def element(i, j):
            total = rng.choice([wb.sum] * 5 + [wb.max])(term(a[i - t, r], b[j, r] if transposed else b[r, j]), (t, r))
            return self.stored(self.value(lambda: total + bias[j], rng.choice([0, 0, 1])))

        return wb.compute((m, n), element)

    def reduced(self):
        rng = self.rng
        shape = (rng.choice([1, 3, 9, 40]), rng.choice(WIDTHS))
        a, b = self.operand(shape, border=self.border()), self.operand(shape[1:], weights=rng.random() < 0.5)
        y, x, reduce = wb.axis(shape[0]), wb.axis(shape[1]), rng.choice([wb.sum, wb.sum, wb.max, wb.min])

        def term(row, column):
            return self.value(lambda: rng.choice([a[row, column], a[row, column], b[column]]), rng.choice([0, 1]))

        def rows():
            return wb.compute(shape[:1], lambda row: self.stored(reduce(term(row, x), x)))

        def normalised():
            totals = rows()
            return wb.compute(shape, lambda row, column: self.stored(a[row, column] - totals[row]))

        return rng.choice([
            rows,
            normalised,
            lambda: wb.compute(shape[1:], lambda column: self.stored(reduce(term(y, column), y))),
            lambda: wb.compute((1,), lambda _: self.stored(reduce(term(y, x), (y, x)))),
            lambda: wb.compute((2, 150), lambda row, at: self.stored(reduce(a[row, at + x - 9] * b[x], x))),
        ])()  # fmt: skip

    def nearly_separable(self):
        rng = self.rng
        shape = (rng.choice([1, 3, 7, 20]), rng.choice(WIDTHS))
        source, taps = self.operand(shape, border=self.border()), Counter()
        for _ in range(rng.choice([1, 1, 2])):
            down, across = (rng.choice([[1, 1], [1, 2, 1], [-1, 0, 1], [3, 10, 3], [1, 4, 6, 4, 1]]) for _ in range(2))
            scale = rng.choice([1, -1, 16, *[0.1, -1 / 273, 1e-3] * self.floats])
            for (u, p), (v, q) in product(enumerate(down, -len(down) // 2), enumerate(across, -len(across) // 2)):
                taps[u, v] += scale * p * q
        taps[rng.randint(-1, 1), rng.randint(-1, 1)] += rng.choice([0, 1, -9, 512])
        seen, step = rng.choice([lambda a: a, lambda a: a, abs]), rng.choice([1, 1, 1, 2])

        def element(y, x):
            total = sum(tap * seen(source[y + u, step * x + v]) for (u, v), tap in taps.items())
            return self.stored(self.value(lambda: total, rng.choice([0, 1])))

        return wb.compute(shape, element)

    def written_out(self):
        rng = self.rng
        n, steps, depth = rng.choice(WIDTHS[:20]), rng.choice([1, 2, 3]), rng.choice([2, 5, 12, 34])
        a = self.operand((4, rng.choice([depth, n + depth])), border=self.border())
        b, r = self.operand((n, 3, depth), weights=rng.random() < 0.7), wb.axis(depth)
        gap, direction = rng.choice([None, None, 1]), rng.choice([1, 1, -1, 2])
        join, reduction = rng.choice([(add, wb.sum)] * 4 + [(wb.maximum, wb.max)])

        def element(y, x):
            term = rng.choice([
                lambda t, k: a[y + t, k] * b[x, t, k], lambda t, k: abs(a[y - t, x + direction * k] - b[x, t, k]),
                lambda t, k: a[y, x + direction * k] * b[0, t, k] + 3, lambda t, k: a[y + t, x + k] * (k * k % 7 + 1),
                lambda t, k: a[y, k] * a[t, k] + b[x, t, k] * (k + 1),
            ])  # fmt: skip
            t = wb.axis(steps)
            total = rng.choice([
                lambda: reduce(join, (term(t, k) for t in range(steps) for k in range(depth) if k != gap)),
                lambda: reduce(join, (reduction(term(t, r), r) for t in range(steps))),
                lambda: reduction(reduction(term(t, r), r), t),
            ])()  # fmt: skip
            return self.stored(total)

        return wb.compute((3, n), element)

    def factored(self):
        """Products of three, and functions with a parameter for each row or each call."""
        rng = self.rng
        shape, size = (rng.choice([1, 5, 9, 33]), rng.choice(WIDTHS[3:])), rng.choice([2, 3, 5, 8])
        a, i, j = self.operand(shape, INTEGERS[:8], self.border()), wb.axis(rng.choice([2, 3, 7])), wb.axis(size)
        u, v = (self.operand((64,), INTEGERS[:5], weights=rng.random() < 0.7) for _ in range(2))
        k, step = wb.axis(size * rng.choice([1, 2, 8])), rng.choice([1, 1, -1, 2])
        w = self.operand((shape[1], 64), INTEGERS[:5], weights=rng.random() < 0.7)
        choices = [
            lambda y, x: wb.sum(a[y + step * i - 1, x + j - 2] * u[i] * v[j], (i, j)),
            lambda y, x: wb.sum(u[i] * wb.max(a[step * y + i, x - j], j), i),
            lambda y, x: wb.sum(a[y, k] * w[x, k] * w[x, k // size], k),
            lambda y, x: wb.sum(a[y, k // size] * w[x, k] * u[y], k),
            lambda y, x: self.value(lambda: rng.choice([a[y, x], a[y, x], u[0], v[1]]), 3),
            lambda y, x: wb.sum(w[x, k // size] * (k % size - 1) * u[k], k),
            *[lambda y, x: (a[y, x] - u[0]) * 255 // (abs(v[rng.choice([y, 2])]) + 1)] * (not self.floats),
        ]
        value = rng.choice(choices)
        return wb.compute(shape, lambda y, x: self.stored(value(y, x)))


def random_workload(rng, floats, is_spelling):
    @wb.kernel
    def drawn():
        draw = Draw(rng, floats)
        if is_spelling:
            return rng.choice([draw.nearly_separable, draw.written_out, draw.factored, draw.factored])()
        return rng.choice(
            [
                draw.elementwise,
                draw.elementwise,
                draw.stencil,
                draw.resampled,
                draw.layer,
                draw.reduced,
                draw.rearranged,
            ]
        )()

    while True:
        try:
            return drawn()
        except wb.KernelError:  # Such as a range past int64.
            continue


def variants(seed):
    rng = Random(seed)
    target = find_target(rng.choice(TARGETS))
    is_spelling = seed >= SPELLINGS
    floats = target.arch != HEXAGON and rng.random() < (0.4 if is_spelling else 0.12)
    workload = random_workload(rng, floats, is_spelling)
    for number in range(SCHEDULES):
        path = rng.choice([*target.vector_paths, target.vector_paths[-1]])
        options = space(workload, target, path)
        changed = [name for name in options.choices if number and rng.random() < 0.4]
        picks = {
            name: rng.choice(options.choices[name][: 4 if name in ("rows", "blocks") else None]) for name in changed
        }
        if seed % 8:  # Small tiles compile several times faster, and meet the same borders and tails.
            picks |= {
                name: rng.choice(options.choices[name][:2]) for name in ("rows", "blocks") if name in options.choices
            }
        yield workload, target, path, options.default.replace(**picks)
    if seed % 8 == 1:
        yield workload, target, wb.Path.REFERENCE, wb.Schedule()


def check(seed):
    """The number of variants that agree with the oracle. A schedule may be refused, unless it is the default."""
    agreed = 0
    for workload, target, path, schedule in dict.fromkeys(variants(seed)):
        try:
            verify(build(workload, target, path, schedule))
            agreed += 1
        except Exception as error:
            if not isinstance(error, wb.ScheduleError) or schedule == space(workload, target, path).default:
                error.add_note(f"seed {seed}: {target.name} {path.name} {schedule}")
                raise
    return agreed


def main(first, count):
    agreed = failed = 0
    pool = ProcessPoolExecutor(1)  # So that an abort in LLVM is one failure.
    for seed in range(first, first + count):
        try:
            started = time.monotonic()
            agreed += pool.submit(check, seed).result()
            if (seconds := time.monotonic() - started) > SLOW_SECONDS:
                print(f"seed {seed}: took {seconds:.0f} s", flush=True)
        except Exception as error:
            failed += 1
            print(f"seed {seed}: {error!r:.300} {getattr(error, '__notes__', '')}", flush=True)
            pool = ProcessPoolExecutor(1) if isinstance(error, BrokenProcessPool) else pool
        if (seed + 1 - first) % 100 == 0 or seed + 1 == first + count:
            print(f"{agreed} variants agreed, {failed} kernels failed", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
