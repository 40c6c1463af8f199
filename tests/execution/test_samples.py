"""The data that variants are verified on, and how workers share it."""

import gc
import os
import subprocess
import sys
import uuid

import numpy as np
import pytest

import workbench as wb
from workbench import kernels
from workbench.execution.samples import samples
from workbench.execution.sharing import Shared


@wb.kernel
def weighted_blur():
    image, mask = wb.input("image", (200, 200), "uint8", border="edge"), wb.weights("mask", (3, 3), "int8")
    i, j = wb.axis(3), wb.axis(3)
    total = wb.compute((200, 200), lambda y, x: wb.sum(image[y + i - 1, x + j - 1] * mask[i, j], (i, j)))
    return wb.compute((200, 200), lambda y, x: wb.saturate(total[y, x] >> 4, "uint8"))


@wb.kernel
def product(transposed, n=64):
    a, b, r = wb.input("a", (n, n), "int8"), wb.weights("b", (n, n), "int8"), wb.axis(n)
    return wb.compute((n, n), lambda i, j: wb.cast(wb.sum(a[i, r] * (b[j, r] if transposed else b[r, j]), r), "int32"))


@wb.kernel
def mixed():
    scale, level = wb.input("scale", (50,), "float32"), wb.input("level", (50,), "int16", bounds=(-3, 900))
    gain = wb.weights("gain", (), "uint32", bounds=(1 << 30, 1 << 31))
    lift = wb.input("lift", (), "uint8")
    floats = wb.compute((50,), lambda i: wb.saturate(scale[i] * scale[i] + lift[()], "uint8"))
    return floats, wb.compute((50,), lambda i: wb.cast(level[i] * gain[()] >> 30, "int16"))


@pytest.mark.parametrize("workload", [weighted_blur(), kernels.sobel3x3(h=300, w=300)], ids=repr)
def test_one_data_set_lands_inside_the_output_range(workload):
    saturated = [np.isin(sample.expected[0].values, (0, 255)).mean() for sample in samples(workload, thorough=True)]
    typical, _, uniform, *_ = saturated
    assert typical < 0.2 and uniform > 0.5


@pytest.mark.parametrize("transposed", [False, True])
def test_extremes_drive_a_whole_sum_to_its_limit(transposed):
    assert max(sample.expected[0].values.max() for sample in samples(product(transposed))) == 64 * 128 * 128


def test_operands_keep_to_their_bounds_and_reach_them():
    sets = samples(mixed())
    for sample in sets:
        mixed().bind(**sample.operands)
        assert np.isfinite(sample.operands["scale"]).all()
    levels = np.concatenate([sample.operands["level"] for sample in sets])
    assert (levels.min(), levels.max()) == (-3, 900)


def test_the_seed_decides_the_data():
    def data(**options):
        return samples(product(False), **options)[0].operands["a"].tobytes()

    assert data(seed=1) == data(seed=1, thorough=True) != data(seed=2)


def test_a_value_is_computed_once_while_its_owner_lives_and_again_after_it_is_killed():
    name = str(uuid.uuid4())
    script = f"""
import os, sys
from workbench.execution.sharing import Shared
kept = Shared({{{name!r}: os.getpid}})
print(flush=True)
sys.stdin.read()"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        assert Shared({name: os.getpid}).values == {name: owner.pid}
        owner.kill()
    assert Shared({name: os.getpid}).values == {name: os.getpid()}


def test_a_failed_computation_does_not_hold_up_the_next():
    name = str(uuid.uuid4())
    with pytest.raises(ZeroDivisionError):
        Shared({name: lambda: 1 // 0})
    gc.collect()
    assert Shared({name: lambda: 7}).values == {name: 7}
