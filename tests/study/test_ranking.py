import pytest

import workbench as wb
from workbench.log.row import Row
from workbench.log.store import Log
from workbench.trial.toolchain import toolchain


@pytest.fixture
def study_of(product):
    def study_of(*rows, target="cortex-a76"):
        log, workload = Log(), product()
        plain = Row("product", "", target, "NEON", -1, "ok", source="model", workload=workload.fingerprint)
        for n, fields in enumerate(rows):
            log.add(plain._replace(**{"toolchain": toolchain(), "binary": f"b{n}", **fields}), workload.to_json())
        return wb.Study(log)

    return study_of


def modelled(cycles, issue_cycles=50, **fields):
    return {"cycles": cycles, "issue_cycles": issue_cycles, **fields}


def test_within_two_percent_the_fewest_packets_win(study_of):
    rows = (modelled(100, 10, packets=40), modelled(102, 90, packets=30), modelled(102.1, 5, packets=1))
    assert study_of(*rows, target="hexagon-v66").best().trial == 1


def test_on_arm_the_fewest_issue_cycles_break_the_tie_and_failures_and_outside_code_never_win(study_of):
    study = study_of(
        modelled(100, 60), modelled(101, 50), modelled(1, 1, status="wrong result"), modelled(1, 1, origin="external")
    )
    assert study.best().trial == 1 and study.winners()["trial"].tolist() == [1]


def test_sources_are_never_ranked_against_each_other(study_of):
    rows = [modelled(1), {"seconds": 3.01, "source": "board"}, {"seconds": 3.0, "source": "board"}]
    assert study_of(*rows).best().trial == 2
    study = study_of(*rows, {"seconds": 1.0, "source": "phone"})
    with pytest.raises(wb.WorkbenchError, match="Choose a source from: 'board', 'phone'"):
        study.best()
    assert [study.best(source=source).trial for source in ("model", "board", "phone")] == [0, 2, 3]
    assert study.winners()["trial"].tolist() == [0, 2, 3]


def test_a_core_never_gets_a_path_that_it_lacks(study_of):
    study = study_of(modelled(10, path="NEON_DOTPROD"), modelled(40), modelled(50, target="cortex-a53"))
    assert study.best("cortex-a76").path == wb.Path.NEON_DOTPROD
    assert (study.best("cortex-a53").path, study.best("cortex-a53").cycles) == (wb.Path.NEON, 50)
    borrowed = study.best("cortex-a72", tuned_on="cortex-a76")
    assert (borrowed.target.name, borrowed.path, borrowed.row) == ("cortex-a72", wb.Path.NEON, {})
    with pytest.warns(UserWarning, match="cortex-a72 has no trials.*cortex-a76's"):
        assert study.best("cortex-a72").path == wb.Path.NEON
    with pytest.raises(wb.NoValidVariant, match="no trials for cortex-a7\\."):
        study.best("cortex-a7")
    with pytest.raises(wb.TargetError, match="cortex-a53 cannot run the NEON_DOTPROD path"):
        study.best("cortex-a53", path="NEON_DOTPROD", tuned_on="cortex-a76")


def test_an_empty_study_has_its_columns_and_says_that_it_is_empty():
    study = wb.Study()
    assert " ".join(study.df.columns[:13]) == (
        "kernel params target path trial status message source cycles issue_cycles packets seconds elapsed"
    )
    assert study.summary() == "No trials yet." and study.winners().empty
    with pytest.raises(wb.NoValidVariant):
        study.best()
