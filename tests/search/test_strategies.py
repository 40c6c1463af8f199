"""The strategies on a made-up landscape, where the best schedule is known."""

import json
from collections import deque
from math import exp, log2
from statistics import median
from zlib import crc32

import pytest

from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule, Space
from workbench.errors import ScheduleError
from workbench.log.row import Row
from workbench.search.guided import Guided
from workbench.search.region import Region, check_limits
from workbench.search.relatives import nearest_winners
from workbench.search.shortlist import Point, as_details
from workbench.search.strategy import Exhaustive, RandomSearch, Setting
from workbench.search.winner import shortfall, winner
from workbench.targets.paths import Path

CHOICES = {
    "rows": (1, 2, 3, 4, 6, 8),
    "vectors": (1, 2, 3, 4, 6, 8),
    "unroll": (1, 2, 4, 8),
    "order": ("across", "down", "blocked"),
    "prefetch": (0, 1, 2, 4, 8),
    "carry": (False, True),
    "idle": ("a", "b", "c"),
}
DEFAULT = Schedule({name: values[0] for name, values in CHOICES.items()})
SPACE = Space(CHOICES, DEFAULT, (DEFAULT.replace(rows=2, order="blocked"),))
SMALL = Space({"rows": (1, 2, 4), "carry": (False, True)}, Schedule(rows=2, carry=False))
SLOWDOWN = {Path.NEON: 2}


def estimate(point):
    rows, vectors = point.schedule["rows"], point.schedule.get("vectors", 1)
    work = (1 + 1 / rows + 1 / vectors) * SLOWDOWN.get(point.path, 1)
    return Estimate(1000 * work, rows * vectors, 16 - rows * vectors)


def cycles(point):
    choice, bound = DEFAULT.replace(**point.schedule), estimate(point)
    stalls = 0.08 * abs(log2(choice["unroll"]) - 2) + 0.1 * abs(log2(1 + choice["prefetch"]) - log2(3))
    order = {"across": 0.2, "down": 0 if choice["carry"] else 0.15, "blocked": 0.1}[choice["order"]]
    return bound.cycles * (1 + stalls + order + 0.1 * max(0, -bound.spare_registers))


def row(trial, path, schedule, cost, **more):
    return Row("k", "", "t", path, trial, "ok", cycles=cost, schedule=schedule.to_json(), binary=f"b{cost}")._replace(
        **more
    )


def search(kind, trials, seed=0, space=SPACE, limits=None, relatives=()):
    """The candidates tried, with four under way at once as in a study."""
    regions = dict.fromkeys((Path.NEON, Path.NEON_DOTPROD), Region.within(space, limits or {}))
    strategy, out, tried = kind(Setting(regions, str(seed), relatives)), deque(), []
    while True:
        while len(out) < min(4, trials - len(tried)) and (shortlist := strategy.ask()):
            out.append(shortlist)
        if not out:
            return tried
        shortlist = out.popleft()
        estimates = {}
        for each in shortlist.candidates:
            estimates[each.point] = estimate(each.point)
            if shortlist.accepts(estimates[each.point]):
                break
        strategy.screened(shortlist, estimates)
        if picked := shortlist.pick(estimates):
            point = picked.point
            strategy.tell(point, row(len(tried), point.path.name, point.schedule, cycles(point)))
            tried.append(picked)


@pytest.mark.parametrize("kind", [Guided, RandomSearch, Exhaustive])
def test_defaults_come_first_and_a_small_space_is_tried_exactly_once(kind):
    points = [candidate.point for candidate in search(kind, 100, space=SMALL)]
    assert points[:2] == [(Path.NEON_DOTPROD, SMALL.default), (Path.NEON, SMALL.default)]
    assert len(points) == len(set(points)) == 12


@pytest.mark.parametrize("kind", [Guided, RandomSearch])
def test_the_seed_decides_the_trials(kind):
    assert search(kind, 16, seed=1) == search(kind, 16, seed=1) != search(kind, 16, seed=2)


@pytest.mark.parametrize("kind", [Guided, RandomSearch, Exhaustive])
def test_every_trial_keeps_to_the_users_limits(kind):
    schedules = [each.point.schedule for each in search(kind, 30, limits={"order": "down", "unroll": [2, 16]})]
    assert {each["order"] for each in schedules} == {"down"}
    assert {each["unroll"] for each in schedules} <= {2, 16}


def test_guided_search_nears_the_best_where_random_search_with_twice_the_trials_does_not():
    def reached(kind, trials):
        return median(min(cycles(each.point) for each in search(kind, trials, seed)) for seed in range(5))

    least = 1000 * (1 + 1 / 4 + 1 / 4)
    assert reached(Guided, 48) < 1.15 * least < reached(RandomSearch, 96)


def test_a_searched_trial_descends_from_an_earlier_one_and_the_slower_path_is_tuned_too():
    tried = search(Guided, 32)
    searched = [(at, each) for at, each in enumerate(tried) if each.origin == "search"]
    assert all(each.parent < at for at, each in searched)
    assert 2 <= sum(each.point.path == Path.NEON for _, each in searched) <= 8


def test_the_nearest_shapes_winner_is_a_warm_start_fitted_to_this_space():
    rows = [
        row(0, "NEON_DOTPROD", Schedule(rows=1, unroll=8), 5, params="m=4096", workload="far"),
        row(0, "NEON_DOTPROD", Schedule(rows=2), 90, params="m=60", workload="near"),
        row(1, "NEON_DOTPROD", Schedule(rows=7, order="down", gone=1), 80, params="m=60", workload="near"),
    ]
    start = search(Guided, 3, relatives=nearest_winners(rows, "m=64"))[2]
    assert (start.origin, start.point.schedule) == ("warm start", DEFAULT.replace(rows=8, order="down"))


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"row": 2}, "no choice named 'row'.*rows, vectors"),
        ({"order": "up"}, "cannot be 'up'"),
        ({"rows": []}, "no values"),
    ],
)
def test_limits_that_cannot_apply_are_refused(limits, message):
    with pytest.raises(ScheduleError, match=message):
        check_limits(limits, [SPACE])


def on_one_path(trials, seed, figures, space=SPACE):
    """Each schedule that was compiled, with its row. Schedules with equal `figures` are duplicates."""
    strategy, rows, compiled = Guided(Setting({Path.HVX: Region.within(space, {})}, str(seed))), {}, []
    while len(rows) < trials:
        shortlist = strategy.ask()
        strategy.screened(shortlist, {})
        point = shortlist.candidates[0].point
        cost, packets = figures(point)
        own = rows.setdefault((cost, packets), row(len(rows), "HVX", point.schedule, cost, packets=packets))
        strategy.tell(point, own)
        compiled.append((point.schedule, own))
    return compiled


def test_where_cycles_tie_the_search_goes_after_packets():
    def waiting_for_memory(point):
        noise = crc32(point.schedule.to_json().encode()) % 150
        return 10_000 + noise + 5000 * (point.schedule["prefetch"] == 0), cycles(point)

    def reached(seed):
        best = winner([row for _, row in on_one_path(48, seed, waiting_for_memory)])
        assert best.cycles < 10_200
        return best.packets

    assert median(map(reached, range(5))) < 1.1 * 1000 * (1 + 1 / 4 + 1 / 4)


def test_choices_that_give_the_same_code_waste_few_compiles():
    idle = {f"idle{n}": ("a", "b", "c") for n in range(4)}
    space = Space(CHOICES | idle, DEFAULT.replace(**dict.fromkeys(idle, "a")))

    def figures(point):
        live = [value for name, value in point.schedule.items() if not name.startswith("idle")]
        return cycles(point) + crc32(repr(live).encode()) % 1000 / 1000, None

    assert median(len(on_one_path(64, seed, figures, space)) for seed in range(3)) < 64 * 1.35


def test_a_hopeless_seed_is_pruned():
    seeds = tuple(DEFAULT.replace(rows=4, vectors=4, unroll=unroll) for unroll in (1, 2, 4, 8))
    promising, hopeless = DEFAULT.replace(rows=3, vectors=4), DEFAULT
    space = Space(CHOICES, DEFAULT.replace(rows=4, vectors=3), (*seeds, hopeless, promising))
    tried = [each.point.schedule for each in search(Guided, 12, space=space)]
    assert promising in tried and hopeless not in tried


def test_a_resumed_search_prunes_by_the_bounds_in_the_log():
    strategy, point = Guided(Setting({Path.NEON: Region.within(SPACE, {})}, "0")), Point(Path.NEON, DEFAULT)
    strategy.tell(point, row(0, "NEON", DEFAULT, 1100, details=json.dumps(as_details(Estimate(1000, 4, 12)))))
    shortlist = strategy.ask()
    assert shortlist.accepts(Estimate(1100, 4, 12)) and not shortlist.accepts(Estimate(2000, 4, 12))


def test_a_path_that_gives_the_leaders_code_only_repeats_its_best(monkeypatch):
    monkeypatch.setitem(SLOWDOWN, Path.NEON, 1)
    tried = [each.point for each in search(Guided, 40)]
    older = [point.schedule for point in tried if point.path == Path.NEON]
    assert 2 <= len(older) <= 5 and all(Point(Path.NEON_DOTPROD, schedule) in tried for schedule in older)


def test_the_winner_and_the_shortfalls_follow_the_tie_rule():
    fastest, frugal, slow = (
        row(0, "HVX", DEFAULT, cost, packets=packets) for cost, packets in ((1000, 450), (1019, 300), (1021, 100))
    )
    assert winner([fastest, frugal, slow]) == frugal
    assert [exp(shortfall(each, frugal)) for each in (fastest, frugal, slow)] == pytest.approx([1.5, 1, 1021 / 1019])


def test_a_long_search_does_not_go_back_to_what_it_pruned():
    space = Space(CHOICES | {"trap": ("no", "a", "b")}, DEFAULT.replace(trap="no"))
    strategy, rows, trapped = Guided(Setting({Path.NEON: Region.within(space, {})}, "0")), 0, 0
    while rows + trapped < 140:
        shortlist = strategy.ask()
        point = shortlist.candidates[0].point
        is_trap = point.schedule["trap"] != "no"
        strategy.screened(shortlist, {point: Estimate(10_000 if is_trap else 1000, 0, 0)})
        if not is_trap:
            strategy.tell(point, row(rows, "NEON", point.schedule, cycles(point)))
        rows, trapped = rows + (not is_trap), trapped + is_trap
    assert trapped <= 5


def test_a_long_search_takes_under_two_attempts_for_each_new_code():
    idle = {f"idle{k}": ("a", "b", "c") for k in range(4)}
    space = Space(CHOICES | idle, DEFAULT.replace(**dict.fromkeys(idle, "a")))
    strategy, rows, attempts = Guided(Setting({Path.HVX: Region.within(space, {})}, "0")), {}, 0
    while len(rows) < 300:
        shortlist, attempts = strategy.ask(), attempts + (len(rows) > 64)
        estimates = {each.point: estimate(each.point) for each in shortlist.candidates}
        strategy.screened(shortlist, estimates)
        if picked := shortlist.pick(estimates):
            schedule = picked.point.schedule
            code = tuple(value for name, value in schedule.items() if "idle" not in name)
            strategy.tell(picked.point, rows.setdefault(code, row(len(rows), "HVX", schedule, cycles(picked.point))))
    assert attempts < 2 * (300 - 64)
