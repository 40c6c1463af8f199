"""A log that holds several definitions under one name gives the one that was tuned last."""

import pytest

import workbench as wb


def tune(step, target, log):
    @wb.kernel
    def brighten():
        x = wb.input("x", (64,), "uint8")
        return wb.compute((64,), lambda i: wb.saturate(x[i] + step, "uint8"))

    return wb.tune(brighten(), target, 1, log=log, baselines=False, progress=False, workers=1).workloads[0]


def test_undoing_an_edit_brings_back_the_first_definition_without_a_new_trial(tmp_path):
    first, edited, undone = (tune(step, "hexagon-v66", tmp_path / "log.db") for step in (1, 2, 1))
    study = wb.load(tmp_path / "log.db")
    assert len(study.df) == 2 and first == undone != edited
    assert study.best().workload == wb.load(study.save(tmp_path / "log.csv")).best().workload == first


def test_two_definitions_never_share_a_library(tmp_path):
    tune(1, "hexagon-v66", tmp_path / "log.db")
    tune(2, "hexagon-v73", tmp_path / "log.db")
    with pytest.raises(wb.WorkbenchError, match="changed between its tuning on hexagon-v66 and on hexagon-v73"):
        wb.load(tmp_path / "log.db").export(tmp_path / "build", "hexagon-v66,hexagon-v73")
