"""The dashboard's widgets, worked from Python. test_browser.py works them in JupyterLab."""

from html import escape

import pytest
from made_up import AWKWARD, HOSTILE, study_of, trial

import workbench as wb
from workbench.log.store import Log


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = wb.dashboard()
    yield board
    board.close()


def ask_for(board, trials, **sizes):
    board.form.kernel.widget.value = "dilate3x3"
    for name, text in ({"h": "8", "w": "128"} | sizes).items():
        board.form.sizes[name].value = text
    board.form.trials.value, board.form.workers.value = trials, 1


def listed(board):
    return [value[-1] for _, value in board.leaderboard.rows.widget.options]


def test_start_stop_and_resume_keep_every_trial(board, eventually):
    ask_for(board, 1000)
    board.tuner.start_button.click()
    assert eventually(lambda: listed(board))
    board.tuner.stop_button.click()
    assert eventually(lambda: not board.tuner.busy)
    kept = board.study.df
    assert f"Stopped at {len(kept)} of 1,000 trials" in board.tuner.status.value
    assert sorted(listed(board)) == list(kept["trial"])

    board.form.trials.value = wanted = len(kept) + 1
    board.tuner.resume_button.click()
    assert eventually(lambda: not board.tuner.busy)
    assert f"Finished: {wanted} of {wanted} trials, and 2 baselines" in board.tuner.status.value
    assert list(wb.load("tuning.db").df["binary"][: len(kept)]) == list(kept["binary"])
    assert listed(board)[0] == board.study.best().trial


@pytest.mark.parametrize(
    ("trials", "sizes", "runner", "expected"),
    [
        (0, {}, "", "trials must be a whole number"),
        (4, {"w": "-3"}, "", "-3"),
        (4, {"w": "__import__('os').abort()"}, "", "__import__"),
        (4, {}, "<b>", "Unknown runner &#x27;&lt;b&gt;&#x27;"),
    ],
)
def test_bad_input_gets_a_sentence(board, eventually, trials, sizes, runner, expected):
    ask_for(board, trials, **sizes)
    board.form.runner.value = runner
    board.tuner.start_button.click()
    assert eventually(lambda: not board.tuner.busy)
    assert expected in board.tuner.status.value and "problem" in board.tuner.status.value


def test_a_trial_from_another_toolchain_can_be_changed_and_measured(board, tuned, eventually):
    row, log = tuned.log.rows()[0], Log()
    schedule = wb.Schedule.from_json(row.schedule).replace(rows=2, retired=1).to_json()
    log.absorb([row._replace(toolchain="an older one", schedule=schedule)], tuned.log.definitions())
    board.add(wb.Study(log))
    board.leaderboard.rows.widget.index = 0
    assert eventually(lambda: "another toolchain" in board.inspector.details.value)
    board.inspector.choices["rows"].value = 1
    board.inspector.measure_button.click()
    assert eventually(lambda: "Recorded as trial 1" in board.inspector.status.value)
    new = board.study.variant(1)
    assert (new.status, new.origin, new.parent, new.schedule["rows"], new.is_current) == ("ok", "manual", 0, 1, True)
    assert "cannot be ranked" in board.inspector.details.value
    assert listed(board) == [1] and len(board.search_picker.widget.options) == 2


def test_a_study_from_a_cell_is_followed_and_its_trials_can_be_set_side_by_side(board, tuned, eventually):
    board.add(wb.tune(tuned.workloads, "hexagon-v66", 2, baselines=False, workers=1, background=True))
    assert eventually(lambda: len(listed(board)) == 2)
    first, second = listed(board)
    board.leaderboard.rows.widget.index = 0
    assert eventually(lambda: "Hot loop" in board.inspector.details.value)
    board.inspector.pin.value = True
    board.leaderboard.rows.widget.index = 1
    assert eventually(lambda: f"trial {first} (HVX) beside trial {second} (HVX)" in board.inspector.details.value)
    board.add(wb.Study())
    assert eventually(lambda: not board.inspector.details.value)


@pytest.mark.parametrize("state", [state for state in AWKWARD if state != "empty"])
def test_every_plot_works_on_awkward_studies(board, awkward, state):
    board.add(awkward[state])
    for plot in board.chart.kind.options:
        board.chart.kind.value = plot
        assert board.chart.message.value == "" and board.chart.image.value
    assert len(listed(board)) == min(50, len(awkward[state].df))


def test_the_form_becomes_the_arguments_of_tune(board):
    ask_for(board, 5, w=" 256 ")
    for target in ("cortex-a53", "hexagon-v66"):
        board.form.more_targets.value = target
    request = board.form.request()
    assert (repr(request["workload"]), request["targets"]) == ("dilate3x3(h=8, w=256)", ["hexagon-v66", "cortex-a53"])


def test_the_leaderboard_sorts_filters_and_pages(board):
    board.add(study_of(*(trial(1000 - at, schedule={"rows": at % 4}) for at in range(60))))
    leaders = board.leaderboard
    leaders.page.value = 2
    assert listed(board) == list(range(9, -1, -1))
    leaders.filter.value = "rows=3 trial<12"
    assert listed(board) == [11, 7, 3]
    leaders.order.widget.value = "trial"
    assert listed(board) == [3, 7, 11]
    leaders.filter.value = "colour=red"
    assert "no column &#x27;colour&#x27;" in leaders.message.value


def test_logs_are_saved_and_opened_and_no_other_file_is_replaced(board, awkward, eventually, tmp_path):
    def press(button, box, text):
        box.value = text
        button.click()
        assert eventually(lambda: not button.disabled and "…" not in files.status.value)
        return files.status.value

    files = board.files
    assert "no trials on show" in press(files.export_button, files.folder, "build")
    assert escape(f"no log at {HOSTILE}") in press(files.open_button, files.to_open, HOSTILE)
    board.add(awkward["one trial"])
    (tmp_path / "precious.csv").write_text("mine")
    assert "not a tuning log" in press(files.save_button, files.to_save, "precious.csv")
    assert (tmp_path / "precious.csv").read_text() == "mine"
    assert "Saved" in press(files.save_button, files.to_save, "new.csv")
    assert "Opened" in press(files.open_button, files.to_open, "new.csv")
    assert list(board.studies) == ["study 1", "new.csv"] and list(board.study.df["cycles"]) == [700]


def test_another_tools_trial_shows_its_choices(board, foreign, eventually):
    board.add(foreign)
    board.leaderboard.rows.widget.index = 0
    assert eventually(lambda: "<td>block_size_x</td><td>256</td>" in board.inspector.details.value)
    assert board.inspector.measure_button.disabled
