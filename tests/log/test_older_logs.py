"""A log that an earlier version wrote opens whole, and its winners still run."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.compiler.build import build

pytestmark = pytest.mark.filterwarnings("ignore:These figures are from another toolchain")


@pytest.fixture
def study(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
    return wb.load(tmp_path / "old.db")


def test_every_row_and_definition_comes_back(study):
    trials = study.df
    assert trials["path"].tolist() == ["HVX", "HVX", "REFERENCE", "STANDARD", "NEON_DOTPROD", "NEON"]
    assert trials["cycles"].tolist() == [54, 38, 12320, 2444, 289, 252]
    assert trials.loc[1, ["packets", "rows", "separate", "stall_cycles", "param_w"]].tolist() == [
        18,
        3,
        "vertical",
        2,
        128,
    ]
    assert [workload.fingerprint for workload in study.workloads] == list(trials["workload"].unique())
    for variant in (study.variant(row) for _, row in trials.iterrows()):
        assert build(variant.workload, variant.target, variant.path, variant.schedule).object


def test_its_winners_compute_what_they_did(study):
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (4, 128), np.uint8)
    padded = np.pad(image.astype(int), 1, "edge")[:, 2:]
    assert (study.best("hexagon-v66")(image) == padded[:-2] + 2 * padded[1:-1] + padded[2:] >> 2).all()
    x, w = (rng.integers(-60, 60, (rows, 16), np.int8) for rows in (4, 16))
    assert (study.best("cortex-a76")(x, w) == (x.astype(int) @ w.T + 128 >> 8).clip(-128, 127)).all()


def test_tuning_into_it_keeps_the_old_rows_and_measures_afresh(study):
    old = study.log.rows()
    new = wb.tune(study.workloads[0], "hexagon-v66", 1, log=study.log.path, baselines=False, progress=False)
    assert new.best().is_current and new.best().trial == 4
    assert study.log.rows()[:-1] == old
