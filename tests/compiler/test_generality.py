"""Vector code comes from general rules: for the library's kernels, and equally for ones that differ from them."""

import re
from pathlib import Path

import pytest
from levels import HVX, checked, on_architectures

import workbench as wb
from workbench import kernels

IMAGE = {"h": 3, "w": 37}
SMALL = {
    "average_pool": {"h": 5, "w": 3, "channels": 19},
    "bitserial_matmul": {"m": 3, "n": 5, "words": 3},
    "conv2d": {"h": 3, "w": 3, "channels": 3, "filters": 5, "stride": 2},
    "dense": {"m": 3, "n": 13, "k": 9},
    "depthwise": {"h": 3, "w": 3, "channels": 7, "size": (2, 3), "stride": 2},
    "depthwise3x3": {"size": 3, "channels": 13},
    "hamming": {"m": 3, "n": 13, "words": 5},
    "matmul": {"m": 3, "n": 13, "k": 9},
    "matmul_f32": {"m": 3, "n": 13, "k": 9},
    "max_pool": {"h": 5, "w": 3, "channels": 19},
    **{name: {"n": 131} for name in ("lookup", "quantized_add", "quantized_multiply")},
}


@on_architectures
@pytest.mark.parametrize("name", kernels.__all__)
def test_each_library_kernel_is_exact_and_vectorised_at_an_odd_size(name, level):
    workload = getattr(kernels, name)(**SMALL.get(name, IMAGE))
    if workload.uses_float and level == HVX:
        pytest.skip("HVX has no float32")
    code = checked(workload, level)
    assert not code.fallbacks
    assert code.instructions or "lookup" in code.loop_nest


def test_a_narrow_layer_with_a_long_sum_is_exact():
    """Its loop reloads values that do not change, which leave the loop after it has been timetabled."""
    assert not checked(kernels.dense(1, 4, 4000), HVX).fallbacks


@wb.kernel
def filtered(taps=(1, 2, 1), shift=4, dtype="uint8"):
    img = wb.input("img", (2, 128), dtype, border="reflect")

    def pixel(y, x):
        total = sum(a * b * img[y + dy, x + dx] for dy, a in enumerate(taps, -1) for dx, b in enumerate(taps, -1))
        return wb.saturate(total >> shift, dtype)

    return wb.compute((2, 128), pixel)


@on_architectures
@pytest.mark.parametrize(
    "change",
    [{"taps": (1, 7, -2)}, {"taps": (300, 1, 0)}, {"shift": 0}, {"dtype": "int8"}, {"dtype": "uint16"}],
    ids=str,
)
def test_changing_a_tap_a_shift_or_a_type_still_gives_vector_code(change, level):
    code = checked(filtered(**change), level)
    assert code.instructions
    assert not code.fallbacks


def test_the_package_names_no_kernel():
    """Only `models` may, as it builds a network's layers from the library."""
    ordinary_words = {"dense", "lookup"}
    names = re.compile(rf"\b(?:{'|'.join(set(kernels.__all__) - ordinary_words)})\b")
    sources = [file for file in Path(wb.__file__).parent.rglob("*.py") if file.parent.name != "models"]
    assert sources
    assert [(file.name, name) for file in sources for name in names.findall(file.read_text())] == []
