"""Layers' workloads and weights against LiteRT, through the oracle that every variant must equal."""

from dataclasses import replace

import numpy as np
import pytest

import workbench as wb
from workbench.models.example import Sketch
from workbench.models.graph import ModelError


def assert_equal_to_litert(file, litert):
    model, value = wb.read_model(file), litert(file)
    for layer in (layer for layer in model.layers if layer.workload):
        batches = [
            value(x).reshape(layer.calls, *own.shape)
            for x, own in zip(layer.inputs, layer.workload.inputs, strict=True)
        ]
        outputs = [wb.reference(layer.workload, *arrays, **layer.weights) for arrays in zip(*batches, strict=True)]
        assert np.array_equal(np.reshape(outputs, layer.output.shape), value(layer.output)), layer
    return model


def edit(net, position, **changes):
    """Changes an operand of the last layer; -1 is its output."""
    last = net.operators.pop()
    *inputs, output = (
        replace(each, **changes) if n == position % (len(last.inputs) + 1) else each
        for n, each in enumerate((*last.inputs, *last.outputs))
    )
    net.operators.append(replace(last, inputs=tuple(inputs), outputs=(output,)))


@pytest.mark.parametrize(("name", "handled", "distinct"), [("kws_ref_model", 11, 5), ("vww_96_int8", 29, 21)])
def test_trained_models(shared, litert, name, handled, distinct):
    model = assert_equal_to_litert(shared / "models" / f"{name}.tflite", litert)
    left = model.df.query("reason != ''")
    assert list(left["operator"]) == ["RESHAPE", "SOFTMAX"]
    assert (len(model.layers) - len(left), len(model.workloads)) == (handled, distinct)


@pytest.mark.parametrize("seed", range(24))
def test_every_kind_of_layer_with_random_options(litert, tmp_path, seed):
    net, rng = Sketch(seed), np.random.default_rng(seed)

    def pair(most):
        return tuple(rng.integers(1, most + 1, 2).tolist())

    def ending():
        return {"activation": rng.choice(["NONE", "RELU", "RELU6", "RELU_N1_TO_1"])}

    def window():
        return {"size": pair(4), "stride": pair(3), "padding": str(rng.choice(["same", "valid"])), **ending()}

    x = net.activations(1 + seed % 2, 11, 10, 1 + seed % 5)
    scaling = {"per_channel": bool(seed % 3)}
    net.conv(x, 7, dilation=pair(3), **window(), **scaling)
    net.depthwise(x, multiplier=1 + seed % 3, dilation=pair(3), bias=seed % 4 > 0, **window(), **scaling)
    net.pool(x, "MAX_POOL_2D", **window())
    net.pool(x, "AVERAGE_POOL_2D", **window())
    net.dense(x, 9, bias=seed % 4 > 0, **ending(), **scaling)
    net.add(x, net.activations(*x.shape), **ending())
    assert not assert_equal_to_litert(net.save(tmp_path / "m.tflite"), litert).df["reason"].any()


@pytest.mark.parametrize("scale", [2.0**-8, 3 * 2.0**-10, 0.003])
def test_dense_ties_round_away_from_zero(litert, tmp_path, scale):
    net = Sketch()
    net.dense(replace(net.activations(500, 8), scales=(0.5,)), 32, bias=False)
    edit(net, 1, scales=(scale,))
    edit(net, -1, scales=(0.5,))
    assert_equal_to_litert(net.save(tmp_path / "m.tflite"), litert)


def test_dead_channels_do_not_widen_the_bounds(litert, tmp_path):
    net = Sketch()
    x = net.activations(1, 6, 6, 8)
    net.conv(x, 4, (3, 3))
    scales = (1e-3, 1e-9, 3e-8, 1e-13)
    edit(net, 1, scales=scales)
    biases = np.array([50, 1 << 30, -(1 << 30), 7], np.int32)
    edit(net, 2, scales=tuple(scale * x.scales[0] for scale in scales), data=biases)
    (workload,) = assert_equal_to_litert(net.save(tmp_path / "m.tflite"), litert).workloads
    assert workload.params["shift_bounds"][0] >= -12 and workload.params["multiplier_bounds"][0] >= 1 << 30
    assert max(map(abs, workload.params["bias_bounds"])) < 1 << 20


def test_layers_that_differ_only_in_weights_share_a_workload(litert, tmp_path):
    net = Sketch()
    x = net.activations(1, 4, 4, 8)
    for _ in range(2):
        net.conv(x, 8)
        edit(net, -1, zeros=(-128,))
    model = assert_equal_to_litert(net.save(tmp_path / "m.tflite"), litert)
    assert len(model.workloads) == 1 and model.df["same_as"][1] == 0


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda net, x: net.conv(x, 4, groups=2), "grouped"),
        (lambda net, x: net.conv(x, 4, activation="TANH"), "TANH is not a clamp"),
        (lambda net, x: net.add(x, net.activations(1, 1, 1, 4)), "broadcasts"),
        (lambda net, x: net.logistic(x), "only convolution"),
        (lambda net, x: edit(net, 0, dtype="int16"), "input is int16"),
        (lambda net, x: edit(net, 0, scales=()), "lacks a valid scale"),
        (lambda net, x: edit(net, 1, zeros=(1,) * 4), "not symmetric"),
        (lambda net, x: edit(net, 1, data=None), "not a dense constant"),
        (lambda net, x: edit(net, -1, scales=(1e-10,)), "accumulator"),
        (lambda net, x: edit(net, -1, shape=(1, 2, 2, 4)), "shape does not follow"),
    ],
)
def test_a_layer_that_is_not_handled_says_why(tmp_path, spoil, reason):
    net = Sketch()
    x = net.activations(1, 4, 4, 4)
    net.pool(x, "MAX_POOL_2D", (2, 2))
    net.conv(x, 4)
    spoil(net, x)
    first, *_, last = wb.read_model(net.save(tmp_path / "m.tflite")).layers
    assert first.workload and not last.workload and reason in last.reason


def test_files_that_are_not_int8_models_are_refused(tmp_path):
    net, file = Sketch(), tmp_path / "m.tflite"
    net.conv(replace(net.activations(1, 4, 4, 4), dtype="float32"), 4)
    floating = net.save(file).read_bytes()
    for contents, words in [
        (b"", "not a TFLite model"),
        (b"\x08\x07\x12\x07pytorch", "not a TFLite model"),
        (floating[: len(floating) // 2], "truncated or damaged"),
        (floating, "its input is float32, not int8"),
    ]:
        file.write_bytes(contents)
        with pytest.raises(ModelError, match=words):
            wb.read_model(file)
    with pytest.raises(ModelError, match="It is a folder"):
        wb.read_model(tmp_path)


def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path):
    net, rng = Sketch(), np.random.default_rng(0)
    x = net.pool(net.depthwise(net.conv(net.activations(1, 6, 6, 2), 2)), "AVERAGE_POOL_2D", (2, 2))
    net.dense(net.add(x, x), 2)
    file = net.save(tmp_path / "m.tflite")
    whole, refused = np.fromfile(file, np.uint8), 0
    for _ in range(100):
        damaged = whole.copy()
        damaged[rng.integers(0, len(whole), 3)] = rng.integers(0, 256, 3)
        damaged.tofile(file)
        try:
            assert len(wb.read_model(file).df)
        except ModelError:
            refused += 1
    assert 0 < refused < 100
