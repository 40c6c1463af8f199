import pickle

import numpy as np
import pytest
from saboteurs import Dawdles

import workbench as wb

TRIED = ["target", "path", "trial", "schedule", "status", "cycles", "parent"]


def test_defaults_come_first_and_baselines_last(tuned):
    arm = tuned.trials("cortex-a55")
    assert arm["trial"].tolist() == list(range(8))
    assert arm["path"].tolist()[:2] == ["NEON_DOTPROD", "NEON"]
    assert arm["path"].tolist()[-2:] == ["REFERENCE", "STANDARD"]
    assert tuned.variant(0, "cortex-a55").schedule == tuned.variant(0, "cortex-a55").space.default
    assert set(tuned.df["status"]) == {"ok"}


def test_rows_hold_modelled_figures_distinct_code_and_their_choices(tuned):
    trials = tuned.df
    assert trials["seconds"].isna().all()
    assert (trials["cycles"] >= trials["issue_cycles"]).all()
    assert trials["packets"].notna().equals(trials["target"] == "hexagon-v66")
    assert trials["elapsed"].is_monotonic_increasing
    assert trials.groupby("target")["source"].nunique().eq(1).all()
    assert not trials.duplicated(["path", "binary"]).any()
    best = tuned.best("hexagon-v66")
    row = tuned.trials("hexagon-v66").set_index("trial").loc[best.trial]
    assert {name: row[name] for name in best.schedule} == dict(best.schedule) != {}


@pytest.mark.parametrize(("target", "mnemonic"), [("hexagon-v66", "vrmpy"), ("cortex-a55", "sdot")])
def test_a_winner_is_rebuilt_from_a_csv_alone_and_runs_on_any_layout_of_arrays(tuned, tmp_path, target, mnemonic):
    path = tuned.trials(target)["path"].iloc[0]
    best = wb.load(tuned.save(tmp_path / "log.csv")).best(target, path=path)
    assert best.code.object == tuned.best(target, path=path).code.object
    assert mnemonic in best.assembly and any(mnemonic in name for name in best.instructions)
    assert "define" in best.llvm_ir and mnemonic in best.loop_nest and best.spills == best.row["spills"]
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 16, 16), np.int8)
    np.testing.assert_array_equal(best(a[::2], b=b.T), a[::2].astype(np.int32) @ b.T)
    assert pickle.loads(pickle.dumps(best)).row == best.row
    with pytest.raises(wb.OperandError, match="'a' must be int8"):
        best(a, b)


def test_the_same_call_adds_nothing_and_a_larger_budget_resumes(product, tuned, copied_log):
    again = wb.tune(product(), ["hexagon-v66", "cortex-a55"], trials=6, log=copied_log)
    assert again.df.equals(tuned.df)
    more = wb.tune(product(), "hexagon-v66", trials=8, log=copied_log).trials("hexagon-v66")
    assert len(more) == 10 and not more.duplicated(["path", "schedule"]).any()


def test_a_seed_gives_the_same_trials_whatever_the_workers_timing(product, tuned):
    seen = []
    again = wb.tune(product(), "cortex-a55", trials=6, workers=3, runner=Dawdles(), on_row=seen.append)
    assert again.df[TRIED].to_csv(index=False) == tuned.trials("cortex-a55")[TRIED].to_csv(index=False)
    assert seen == again.log.rows()


def test_a_budget_of_one_and_a_budget_larger_than_the_space(product):
    assert wb.tune(product(), "cortex-a55", trials=1, baselines=False).df["path"].tolist() == ["NEON_DOTPROD"]
    space = wb.variant(product(), "cortex-a53").space
    name = max(space.choices, key=lambda name: len(space.choices[name]))
    three = {**space.default, name: space.choices[name][:3]}
    trials = wb.tune(product(), "cortex-a53", trials=100, choices=three, baselines=False).df
    assert 1 <= len(trials) <= 3 and set(trials[name]) <= set(three[name])


def test_an_edited_schedule_becomes_a_trial_with_its_parent(copied_log):
    study = wb.load(copied_log)
    best, tried = study.best("hexagon-v66", path="HVX"), set(study.df["schedule"])
    edits = (best.replace(**{name: value}) for name, values in best.space.choices.items() for value in values)
    edited = next(each for each in edits if each.schedule.to_json() not in tried)
    measured = study.measure(edited)
    assert (measured.trial, measured.parent, measured.origin, measured.status) == (8, best.trial, "manual", "ok")
    assert study.measure(edited).trial == 8
    with pytest.raises(wb.ScheduleError, match="no_such_choice"):
        study.measure(best.replace(no_such_choice=1))
    assert len(study.trials("hexagon-v66")) == 9


def test_a_sweep_gives_one_frame_and_starts_from_a_nearby_shapes_winner(product, copied_log):
    shapes = [{"m": 8}, {"m": 12}]
    trials = wb.sweep(product, shapes, "cortex-a55", trials=3, log=copied_log, baselines=False)
    assert trials.query("winner and target == 'cortex-a55'")["param_m"].tolist() == [8, 12]
    study = wb.load(copied_log)
    with pytest.raises(wb.WorkbenchError, match=r"Name a workload.*product\(m=12"):
        study.best("cortex-a55")
    assert study.best("cortex-a55", product(m=12)).workload == product(m=12)


def test_tuning_in_the_background_can_be_watched_and_stopped(product, eventually):
    study = wb.tune(product(), "hexagon-v66", trials=1000, background=True)
    assert eventually(lambda: len(study.df) >= 1) and study.running
    study.stop()
    assert not study.running and study.stopped and study.error is None
    assert study.best().status == "ok"


def test_a_callback_can_stop_its_own_study(product):
    study = wb.tune(product(), "hexagon-v66", trials=1000, background=True, on_row=lambda row: study.stop())
    assert 1 <= len(study.wait().df) <= 4  # Only trials that were under way can follow.


def test_a_sweep_and_the_oracle_name_a_wrong_argument(product):
    with pytest.raises(wb.WorkbenchError, match=r"give the kernel, not product\(m=8"):
        wb.sweep(product(), [{"m": 4}], "cortex-a53")
    with pytest.raises(wb.WorkbenchError, match="shapes must list sets of parameters"):
        wb.sweep(product, [4, 8], "cortex-a53")
    with pytest.raises(wb.WorkbenchError, match="Give a workload"):
        wb.reference(product, np.zeros(4))


@pytest.mark.parametrize("call", [wb.tune, wb.variant])
def test_a_kernel_is_not_yet_a_workload(product, call):
    with pytest.raises(wb.WorkbenchError, match="product is a kernel"):
        call(product, "cortex-a53")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "pentium"}, "Unknown target 'pentium'"),
        ({"targets": []}, "at least one target"),
        ({"trials": 0}, "trials must be a whole number"),
        ({"strategy": "psychic"}, "Unknown strategy"),
        ({"choices": {"nothing": 1}}, "no choice named 'nothing'"),
        ({"choices": ["rows"]}, "choices must map names to values"),
        ({"paths": "NEON_DOTPROD"}, "cortex-a53 can run none of the given paths"),
        ({"runner": "pigeon"}, "Unknown runner"),
        ({"on_row": 3}, "on_row must be a function"),
    ],
)
def test_a_bad_request_is_refused_before_a_log_is_made(product, tmp_path, options, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        wb.tune(product(), **{"targets": "cortex-a53", **options}, log=tmp_path / "log.db")
    assert not list(tmp_path.iterdir())
