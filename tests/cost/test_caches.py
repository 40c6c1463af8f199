import pytest

from workbench.compiler.code import Access, Loop
from workbench.cost.memory import traffic as module
from workbench.cost.memory.traffic import traffic
from workbench.language.graph import axis, make
from workbench.targets import timing

HVX = timing.hexagon(66, 128)
MISS, TRANSFER = 142, 8
MB = 1 << 20
WIDTH, HEIGHT = 2048, 1024
LINES = WIDTH * HEIGHT // 128
SIZES = {"input0": WIDTH * HEIGHT, "output0": WIDTH * HEIGHT}


def at(constant=0, /, *terms):
    return make("linear", tuple(index for index, _ in terms), (tuple(scale for _, scale in terms), constant))


def copy(rows_ahead=None, vector=128, height=HEIGHT):
    y, x = axis("y", height), axis("x", WIDTH // vector)
    place = at(0, (y, WIDTH), (x, vector))
    row = Loop(x, (Access("load", "input0", place, vector), Access("store", "output0", place, vector)))
    fetch = [] if rows_ahead is None else [Access("prefetch", "input0", at(rows_ahead * WIDTH, (y, WIDTH)), WIDTH)]
    return [Loop(y, (*fetch, row))]


def test_each_unprefetched_line_costs_a_miss():
    result = traffic(copy(), SIZES, HVX, 40 * LINES)
    assert result.cycles == pytest.approx(MISS * LINES, rel=0.001)
    assert result.bytes == 4 * MB


def test_two_neighbouring_misses_overlap():
    x = axis("x", LINES // 2)
    loads = [Access("load", "input0", at(half * MB, (x, 128)), 128) for half in (0, 1)]
    again = [Access("load", "input0", at(0, (x, 128)), 128)] * 4
    assert traffic([Loop(x, (*loads, *again))], SIZES, HVX, 30 * LINES).cycles == pytest.approx(
        MISS * LINES / 2, rel=0.01
    )


def test_a_prefetch_helps_only_if_it_is_neither_late_nor_evicted():
    none, late, timely, evicted = (traffic(copy(ahead), SIZES, HVX, 40 * LINES).cycles for ahead in (None, 0, 1, 600))
    assert timely < 0.002 * none
    assert 10 * timely < late < 0.1 * none
    assert evicted > 0.99 * none


@pytest.mark.parametrize("issue_cycles", [2 * LINES, 8 * LINES, 14 * LINES])
def test_fast_code_waits_for_the_bus(issue_cycles):
    total = issue_cycles + traffic(copy(2), SIZES, HVX, issue_cycles).cycles
    assert 2 * TRANSFER * LINES <= total <= 2 * TRANSFER * LINES * 1.01


def test_data_that_fits_starts_in_the_cache():
    sizes = dict.fromkeys(SIZES, 200 * WIDTH)
    assert traffic(copy(height=200), sizes, HVX, 1e5).cycles == 0
    assert traffic(copy(height=200), sizes, timing.hexagon(65, 128), 1e5).cycles > 0


@pytest.mark.parametrize("model", [HVX, timing.A55, timing.A76])
def test_blocking_saves_the_second_pass(model):
    def two_passes(block):
        outer, again, x = axis("block", 8 * MB // block), axis("pass", 2), axis("x", block // 128)
        load = Access("load", "input0", at(0, (outer, block), (x, 128)), 128)
        return traffic([Loop(outer, (Loop(again, (Loop(x, (load,)),)),))], {"input0": 8 * MB}, model, MB)

    whole, blocked = two_passes(8 * MB), two_passes(16 << 10)
    assert (whole.bytes, blocked.bytes) == (16 * MB, 8 * MB)
    assert blocked.cycles < 0.6 * whole.cycles


def test_arm_cores_prefetch_rows_but_not_columns():
    y, x = axis("y", HEIGHT), axis("x", WIDTH // 64)
    load = (Access("load", "input0", at(0, (y, WIDTH), (x, 64)), 64),)
    rows, columns = (
        traffic([Loop(outer, (Loop(inner, load),))], SIZES, timing.A55, 100 * 2 * LINES).cycles
        for outer, inner in ((y, x), (x, y))
    )
    assert rows < 1000
    assert columns == pytest.approx(180 * 2 * LINES, rel=0.01)


def test_accesses_outside_a_buffer_are_ignored():
    x = axis("x", 100)
    nest = [Loop(x, tuple(Access("prefetch", "input0", at(start, (x, 128)), 128, 4, 999) for start in (-MB, 64 * MB)))]
    assert traffic(nest, SIZES, HVX, 1000) == module.Traffic(0, 0)


@pytest.mark.parametrize("budget", [1 << 13, 1 << 16])
def test_a_sample_of_a_long_nest_costs_what_all_of_it_does(monkeypatch, budget):
    whole = traffic(copy(vector=16), SIZES, timing.A55, 3 * 8 * LINES)
    monkeypatch.setattr(module, "_BUDGET", budget)
    sampled = traffic(copy(vector=16), SIZES, timing.A55, 3 * 8 * LINES)
    assert (sampled.cycles, sampled.bytes) == pytest.approx((whole.cycles, whole.bytes), rel=0.01)
