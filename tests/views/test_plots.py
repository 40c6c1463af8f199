import numpy as np
import pandas as pd
import pytest
from made_up import AWKWARD, HOSTILE, study_of, timed, trial
from matplotlib.figure import Figure
from matplotlib.text import Text

import workbench as wb
from workbench.cost.listing import annotate
from workbench.views.analysis.agreement import pairs
from workbench.views.analysis.packets import occupancy
from workbench.views.analysis.searches import select

OF_A_STUDY = ["progress", "best_paths", "path_costs", "importance", "heat_map", "roofline", "cycle_split"]


def words(drawn):
    return "\n".join(text.get_text() for text in drawn.figure.findobj(Text) if text.get_visible())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("state", AWKWARD)
def test_every_plot_draws_or_says_why_not(awkward, state):
    expected = {"empty": "No trials yet", "only failures": "valid", "hostile": "<img src=x"}.get(state, "a model")
    for name in OF_A_STUDY:
        figure = getattr(wb.plots, name)(awkward[state])
        assert figure._repr_png_().startswith(b"\x89PNG")  # TeX that was parsed would raise here.
        assert expected in words(figure), name


def test_dollar_signs_are_not_mathematics(awkward):
    figure = wb.plots.convergence({f"_{HOSTILE}": awkward["hostile"]})
    assert r"\$x^2\$" in words(figure) and "_<img" in words(figure)
    assert "$" not in words(figure).replace(r"\$", "")


def test_progress_draws_each_trial_and_the_best_so_far():
    ax = Figure().add_subplot()
    study = study_of(trial(900), trial(0), trial(500, parent=0, schedule={"rows": 2}), trial(700))
    assert wb.plots.progress(study, ax=ax) is ax
    dots, failures, best = ax.lines[:3]
    assert sorted(dots.get_xydata().tolist()) == [[0, 900], [2, 500], [3, 700]]
    assert list(failures.get_xdata()) == [1]
    assert best.get_xydata().tolist() == [[0, 900], [2, 500], [3, 500]]
    assert ax.get_ylabel() == "modelled cycles (log scale)"
    assert "trial 2: rows –→2" in words(ax)


def test_several_searches_get_a_panel_each_or_a_request_to_choose():
    study = study_of(trial(900), trial(800, target="cortex-a53"))
    assert len(wb.plots.progress(study).axes) == 2
    assert len(wb.plots.progress(study.df, "cortex-a53").axes) == 1
    with pytest.raises(wb.WorkbenchError, match="Name a target"):
        wb.plots.progress(study, ax=Figure().add_subplot())
    with pytest.raises(wb.WorkbenchError, match="cannot be compared"):
        wb.plots.convergence({"both": study})


def test_a_frame_may_be_joined_or_hold_a_zero_but_not_lack_columns():
    first, second = study_of(trial(900), trial(1)._replace(cycles=0)).df, study_of(trial(0), trial(0), trial(500)).df
    assert "best so far: 500" in words(wb.plots.progress(pd.concat([first, second.tail(1).set_axis([0])])))
    with pytest.raises(wb.WorkbenchError, match="all their columns"):
        wb.plots.progress(first[["trial", "cycles"]])


def test_agreement_states_the_rank_correlation(tuned):
    assert "0.90, on 5 schedules" in words(wb.plots.agreement(timed()))
    assert "0.90, on 5 schedules" in words(wb.plots.agreement(*pairs(select(timed()))))
    assert "study.remeasure" in words(wb.plots.agreement(tuned))


def test_another_tools_log_is_plotted_in_its_own_units(foreign):
    assert "best so far: 1.021 ms" in words(wb.plots.progress(foreign))
    assert "measured time" in words(wb.plots.path_costs(foreign))
    assert "use_shmem (best: 0)" in words(wb.plots.importance(foreign))
    assert "1× is 1.021 ms" in words(wb.plots.heat_map(foreign, "block_size_x", "block_size_y"))
    assert "needs a cycle model" in words(wb.plots.roofline(foreign))
    assert "name no paths" in words(wb.plots.best_paths(foreign))


def test_packets_show_where_real_code_loads_and_stores(tuned):
    listing = annotate(tuned.best().code)
    held = occupancy(listing)
    assert list((held["load"] != "") | (held["store"] != "")) == ["vmem" in line.text for line in listing.hot_loop]
    cells = wb.plots.packets(tuned.best()).axes[0].collections[0].get_array()
    assert np.array_equal(cells[:-1] == 1, held.T != "")
    assert list(cells[-1].filled(0) == 2) == [line.stall_cycles >= 0.05 for line in listing.hot_loop]
    with pytest.raises(wb.TargetError, match="Only Hexagon"):
        wb.plots.packets(wb.variant(tuned.workloads[0], "cortex-a53"))


def test_pictures_are_the_kernels_input_and_output(tuned):
    image = np.random.default_rng(0).integers(0, 40, (16, 256), np.uint8)
    given, made = (ax.images[0].get_array() * 255 for ax in wb.plots.pictures(tuned.best(), image).axes)
    assert np.allclose(given, image)
    assert np.allclose(made, wb.reference(tuned.workloads[0], image))
