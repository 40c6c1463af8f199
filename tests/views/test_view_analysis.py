import itertools
from random import Random

import pytest
from made_up import MACS, WORKLOAD, study_of, timed, trial

import workbench as wb
from workbench.kernels import dilate3x3
from workbench.views.analysis import agreement, choices, hardware, history, paths
from workbench.views.analysis.leaderboard import standings
from workbench.views.analysis.mathematics import equations
from workbench.views.analysis.searches import select


def search_of(*rows, **options):
    (search,) = select(study_of(*rows, **options))
    return search


def test_the_best_so_far_passes_over_failures_and_baselines():
    search = search_of(trial(900), trial(0), trial(500), trial(700), trial(100, "STANDARD"))
    assert history.best_so_far(search).to_dict() == {0: 900, 2: 500, 3: 500}


def test_the_ancestry_names_the_change_at_each_step():
    search = search_of(
        trial(900, schedule={"rows": 1, "peel": False}, origin="default"),
        trial(800, schedule={"rows": 8, "peel": False}, parent=0),
        trial(700, schedule={"rows": 2, "peel": False}, parent=0),
        trial(500, "NEON_DOTPROD", {"rows": 2, "peel": True}, parent=2),
    )
    steps = history.ancestry(search)
    assert list(steps["trial"]) == [0, 2, 3]
    assert list(steps["change"]) == ["default", "rows 1→2", "path NEON→NEON_DOTPROD, peel False→True"]


def test_an_ancestry_that_loops_still_ends():
    assert list(history.ancestry(search_of(trial(100, parent=1), trial(200, parent=0)))["trial"]) == [1, 0]


def test_the_margin_is_over_the_next_paths_best():
    study = study_of(
        *(trial(100, "NEON_DOTPROD"), trial(150, "NEON_DOTPROD"), trial(300), trial(900, "STANDARD")),
        trial(0, target="cortex-a53"),
    )
    won, lost = paths.winning_paths(select(study)).itertuples()
    assert (won.target, won.path, won.runner_up, won.margin) == ("cortex-a76", "NEON_DOTPROD", "NEON", 3)
    assert lost.target == "cortex-a53" and lost.path != lost.path


def test_code_from_elsewhere_is_compared_without_memory():
    yardstick = trial(0, status="ok", origin="external", label="theirs", issue_cycles=80)
    table = paths.contenders(search_of(trial(100, memory=40), yardstick))
    assert dict(zip(table["name"], table["cost"], strict=True)) == {"NEON": 60, "theirs": 80}
    assert "ideal memory" in table.attrs["unit"]


def test_sources_and_toolchains_are_never_mixed():
    study = study_of(trial(500), trial(1, toolchain="an older one"), trial(2, source="a simulator"))
    assert {search.source: list(search.trials["cycles"]) for search in select(study)} == {
        "a model": [500],
        "a simulator": [2],
    }
    assert search_of(trial(1, toolchain="an older one")).source == "a model, with another toolchain"


def test_importance_recovers_known_effects():
    grid = itertools.product([1, 4], [1, 2], [False, True], range(10))
    rows = [trial(100 * a * b, schedule={"a": a, "b": b, "idle": idle}) for a, b, idle, _ in grid]
    table = choices.importance(search_of(*rows))
    # The variances of the logarithms are as 2² to 1².
    assert table["share"].to_dict() == pytest.approx({"a": 0.8, "b": 0.2, "idle": 0}, abs=0.01)
    assert table.at["a", "best"] == "1"


def test_a_choice_gets_no_credit_for_its_company():
    random = Random(0)
    causes = [random.choice([1, 4]) for _ in range(400)]
    rows = [trial(100 * a, schedule={"a": a, "follower": a if random.random() < 0.9 else 5 - a}) for a in causes]
    assert choices.importance(search_of(*rows)).at["follower", "share"] < 0.01


def test_a_choice_that_one_path_lacks_gets_no_credit_for_the_path():
    rows = [trial(400)] * 20 + [trial(100, "NEON_DOTPROD", {"dot": dot}) for dot in (2, 4) * 10]
    assert choices.importance(search_of(*rows))["share"].to_dict() == pytest.approx({"path": 1, "dot": 0}, abs=0.01)


def test_a_heat_map_holds_each_cells_least_cost_in_numeric_order():
    costs = [(16, "up", 300), (2, "up", 500), (2, "up", 400), (2, "down", 200), (16, "down", 0)]
    search = search_of(*(trial(cycles, schedule={"rows": rows, "way": way}) for rows, way, cycles in costs))
    table = choices.least_costs(search, "rows", "way")
    assert (list(table.columns), list(table.index)) == ([2, 16], ["down", "up"])
    assert table.fillna(0).to_numpy().tolist() == [[200, 0], [400, 300]]
    with pytest.raises(wb.WorkbenchError, match="choices are path, rows, way"):
        choices.least_costs(search, "colour")


def test_the_parts_of_a_cost_add_up_to_it():
    split = hardware.cycle_split(search_of(trial(1000, stalls=100, memory=300)), top=8)
    assert split[hardware.PARTS].to_numpy().tolist() == [[600, 100, 300]]


def test_a_roofline_counts_multiplies_or_else_outputs():
    roof = hardware.roofline(search_of(trial(2048)), WORKLOAD)
    operand_bytes = 16 * 32 + 32 * 64 + 16 * 64 * 4
    assert (roof.work, roof.peak) == ("multiply-adds", 32)
    assert roof.points[["intensity", "rate"]].to_numpy().tolist() == [[MACS / operand_bytes, 16]]
    image = dilate3x3(8, 32)
    roof = hardware.roofline(search_of(trial(64, workload=image), workload=image), image)
    assert (roof.work, roof.peak) == ("outputs", None)
    assert roof.points[["intensity", "rate"]].to_numpy().tolist() == [[0.5, 4]]


def test_one_swap_among_five_is_a_rank_correlation_of_nine_tenths():
    (table,) = agreement.pairs(select(timed()))
    assert agreement.rank_correlation(table) == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("conditions", "options", "trials"),
    [
        ("", {}, [1, 2, 0, 3]),
        ("", {"by": "rows", "descending": True}, [3, 2, 1, 0]),
        ("rows >= 2 cycles<250", {}, [1, 2]),
        ("path=neon", {}, [2, 0, 3]),
        ("peel=true", {}, [2, 0]),
        ("segv", {}, [3]),
        ("__import__('os').abort()", {}, []),
    ],
)
def test_the_leaderboard_filters_and_sorts(conditions, options, trials):
    search = search_of(
        trial(300, schedule={"rows": 1, "peel": True}),
        trial(100, "NEON_DOTPROD", {"rows": 2, "peel": False}),
        trial(200, schedule={"rows": 4, "peel": True}),
        trial(0, schedule={"rows": 16}, message="SIGSEGV"),
    )
    assert list(search.trials.loc[standings(search, conditions, **options).index, "trial"]) == trials


def test_the_mathematics_reads_as_it_was_written():
    @wb.kernel
    def sample():
        x, w = wb.input("x", (4, 8), "int8", border=0), wb.weights("i", 8, "int8")
        r = wb.axis(8)
        inner = wb.compute(4, lambda i: wb.sum((x[i - 1, r] - (x[i, r] + 3)) * w[r], r))
        return wb.compute(4, lambda i: wb.saturate((inner[i] + -2 * inner[3 - i] + -5 * inner[i] // 2) >> 1, "int8"))

    assert equations(sample()) == [
        "t0[j] = sum((x[j - 1, p] - (x[j, p] + 3)) * i[p] for p in range(8))",
        "out[j] = clip((t0[j] - 2 * t0[3 - j] + -5 * t0[j] // 2) >> 1, -128, 127)",
    ]


def test_shared_values_are_named_so_that_the_mathematics_stays_short():
    @wb.kernel
    def doubling():
        x = wb.input("x", 8, "uint8")

        def element(i):
            value = x[i]
            for _ in range(60):
                value = value ^ (value >> 1)
            return wb.cast(value, "uint8")

        return wb.compute(8, element)

    assert len("".join(equations(doubling()))) < 5000
