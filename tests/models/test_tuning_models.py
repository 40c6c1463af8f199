"""From a file to machine code, against LiteRT."""

import ctypes

import numpy as np
import pytest

import workbench as wb
from workbench.cli import main
from workbench.models.example import Sketch
from workbench.models.graph import ModelError


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    net = Sketch()
    stem = net.conv(net.activations(2, 8, 8, 4), 8, (2, 2), stride=(2, 2), activation="RELU6")
    pooled = net.pool(net.add(stem, net.depthwise(stem)), "AVERAGE_POOL_2D", (4, 4))
    net.logistic(net.dense(pooled, 3))
    return net.save(tmp_path_factory.mktemp("model") / "tiny net.tflite")


@pytest.fixture(scope="module")
def tuned(file):
    return wb.tune_model(file, ["hexagon-v66", "cortex-a53"], trials=1, progress=False)


@pytest.mark.parametrize("target", ["hexagon-v66", "cortex-a53"])
def test_tuned_layers_equal_litert(tuned, file, litert, target):
    value = litert(file)
    for layer in tuned.model.layers[:-1]:
        assert tuned.best(layer.number, target).path > wb.Path.STANDARD
        assert np.array_equal(tuned.run(layer.number, *map(value, layer.inputs), target=target), value(layer.output))


def test_the_table_says_where_the_cycles_go(tuned):
    table = tuned.df.set_index(["target", "layer"])
    assert table.groupby("target")["share"].sum().tolist() == pytest.approx([1, 1])
    assert table["cycles"]["cortex-a53", 0] == 2 * tuned.best(0, "cortex-a53").cycles  # The batch holds two images.
    assert "layer 5, LOGISTIC: only convolution" in tuned.summary()
    heights = [bar.get_height() for bar in tuned.plot().axes[0].patches]
    assert sorted(heights) == sorted(table["cycles"]["hexagon-v66"].dropna())


def test_mistakes_name_their_cause(tuned):
    with pytest.raises(ModelError, match="was not tuned"):
        tuned.best(5, "cortex-a53")
    with pytest.raises(ModelError, match="layers 0 to 5"):
        tuned.best(-1, "cortex-a53")
    with pytest.raises(wb.OperandError, match=r"\(2, 8, 8, 4\)"):
        tuned.run(0, np.zeros((2, 4, 8, 8), np.int8), target="cortex-a53")


def test_the_command_exports_layers_that_hold_their_weights(litert, tmp_path, capsys):
    net = Sketch()
    net.logistic(net.dense(net.dense(net.activations(2, 16), 16), 8))
    file, log = net.save(tmp_path / "two layers.tflite"), tmp_path / "log.db"
    assert (
        main(["model", str(file), "--target=host", "--trials=1", f"--log={log}", f"--out={tmp_path}", "--shared"]) == 0
    )
    assert "LOGISTIC" in capsys.readouterr().out

    library, value = ctypes.CDLL(str(tmp_path / "libtwo_layers.so")), litert(file)
    first, second, _ = wb.read_model(file).layers
    room = np.zeros(1 << 17, np.uint8)
    packed, scratch = (ctypes.c_void_p(room.ctypes.data + offset & -128) for offset in (127, 1 << 16))
    for paths in (0xFFFF, wb.Path.STANDARD.value):
        assert library.two_layers_select(paths, None) == 0
        for layer in (first, second):
            name, x, out = (
                f"two_layers_layer{layer.number}",
                value(layer.inputs[0]),
                np.zeros(layer.output.shape, np.int8),
            )
            assert library[f"{name}_load"](packed) == 0
            assert library[name](x.ctypes, packed, out.ctypes, scratch) == 0
            assert np.array_equal(out, value(layer.output)) and library[f"{name}_path"]() & paths
    assert library.two_layers_layer0(x.ctypes, packed, out.ctypes, scratch) != 0, "it took the other layer's weights"


def test_the_command_refuses_another_kind_of_file(tmp_path, capsys):
    (tmp_path / "m.onnx").write_text("not a flatbuffer")
    assert main(["model", str(tmp_path / "m.onnx"), "--target=cortex-a53", f"--log={tmp_path / 'log.db'}"]) == 1
    assert "not a TFLite model" in capsys.readouterr().err and not (tmp_path / "log.db").exists()
