"""onnxruntime and OpenCV as peers on the host, on one thread and into buffers made beforehand."""

import os
from functools import partial

import cv2

from .figures import time_library

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read when onnxruntime is loaded.


def contenders(case, target, options):
    if target.name == "host" and case.workload.name in _PEERS:
        name, prepare, leeway = _PEERS[case.workload.name]
        yield name, lambda: (time_library(case.workload, prepare, leeway), "")


def _onnxruntime(operator, output, a, b):
    import onnxruntime
    from onnx import helper, numpy_helper

    def declared(name, values):
        return [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)]

    # As an initializer, b is packed when the session is made.
    nodes, weights = [helper.make_node(operator, ["a", "b"], ["c"])], [numpy_helper.from_array(b, "b")]
    graph = helper.make_graph(nodes, "product", declared("a", a), declared("c", output), weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.add_session_config_entry("session.x64quantprecision", "1")  # Or, without VNNI, its sums saturate.
    session = onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_cpu_input("a", a)
    binding.bind_output("c", "cpu", 0, output.dtype, output.shape, output.ctypes.data)
    return partial(session.run_with_iobinding, binding)


def _opencv_gaussian(output, img):
    cv2.setNumThreads(1)
    return partial(cv2.GaussianBlur, img, (5, 5), 0, output, borderType=cv2.BORDER_REPLICATE)


# OpenCV rounds to nearest where the case rounds down, so it may differ by 1.
_PEERS = {
    "matmul": ("onnxruntime", partial(_onnxruntime, "MatMulInteger"), 0),
    "matmul_f32": ("onnxruntime", partial(_onnxruntime, "MatMul"), 0),
    "gaussian5x5": ("OpenCV", _opencv_gaussian, 1),
}
