import numpy as np
import pytest
from saboteurs import Stopwatch

import workbench as wb
from workbench import Path, kernels

C_SOURCE = """
#include <stdint.h>
#define PRODUCT_PACKED_BYTES 256
int product_pack(const int8_t *b, void *packed) {
    for (int at = 0; at < 256; at++) ((int8_t *)packed)[at] = b[at];
    return 0;
}
int product(const int8_t *a, const void *packed, int32_t *out, void *scratch) {
    for (int at = 0; at < 8 * 16; at++) {
        out[at] = 0;
        for (int r = 0; r < 16; r++) out[at] += a[at / 16 * 16 + r] * ((const int8_t *)packed)[r * 16 + at % 16];
    }
    return 0;
}
"""


def test_a_lucky_timing_does_not_survive_the_final(product, tmp_path):
    stopwatch = Stopwatch({Path.NEON_DOTPROD: 100, Path.NEON: 110}, (Path.NEON, 50, tmp_path / "spent"))
    first = []
    study = wb.tune(product(), "cortex-a76", trials=2, runner=stopwatch, baselines=False, on_row=first.append)
    assert [row.seconds for row in first] == pytest.approx([100e-9, 50e-9])
    assert study.df["seconds"].tolist() == pytest.approx([100e-9, 110e-9])
    assert study.best().path == Path.NEON_DOTPROD and study.best().retimings == 1
    assert "±" in study.summary() and study.df["cycles"].isna().all()


def test_the_host_is_timed_for_real_and_its_winner_is_callable(product):
    study = wb.tune(product(), "host", trials=2)
    best = study.best()
    assert best.seconds == study.df["seconds"].min() > 0 and best.retimings and best.source.startswith("host")
    a, b = np.random.default_rng(0).integers(-128, 128, (2, 16, 16), np.int8)
    np.testing.assert_array_equal(best(a[:8], b), a[:8].astype(np.int32) @ b)


def test_the_best_few_are_measured_again_on_a_device_which_then_names_the_winner(product):
    study = wb.tune(product(), "cortex-a55", trials=2, baselines=False)
    modelled = study.best()
    backwards = Stopwatch({Path.NEON: 100, Path.NEON_DOTPROD: 100} | {modelled.path: 200})
    comparison = study.remeasure(backwards)
    assert comparison["modelled"].tolist() == sorted(study.df["cycles"].dropna())
    assert comparison["measured"].tolist() == pytest.approx([200e-9, 100e-9])
    assert comparison.attrs["rank_correlation"] == pytest.approx(-1)
    assert study.best().source == backwards.source and study.best().path != modelled.path
    assert study.best(source=modelled.source).trial == modelled.trial


def test_hand_written_code_joins_as_a_verified_row_that_the_log_can_rebuild(copied_log, tmp_path):
    study = wb.load(copied_log)
    right = study.add_code(C_SOURCE, "hexagon-v66", label="by hand")
    wrong = study.add_code(C_SOURCE.replace("out[at] = 0", "out[at] = 1"), "hexagon-v66", label="by hand")
    assert (right.status, right.cycles, wrong.status) == ("ok", None, "wrong result") and right.packets > 0
    rebuilt = wb.load(study.save(tmp_path / "log.jsonl")).variant(right.trial, "hexagon-v66")
    ones = np.ones((16, 16), np.int8)
    assert (rebuilt(ones[:8], ones) == 16).all()


def test_a_misspelt_choice_is_refused_at_once():
    with pytest.raises(wb.ScheduleError, match="no schedule choice 'row'"):
        wb.variant(kernels.dilate3x3(4, 64), "cortex-a53", schedule={"row": 2})
