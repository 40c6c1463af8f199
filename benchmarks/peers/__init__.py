"""Our tuned code beside Halide, XNNPACK, ruy, onnxruntime, OpenCV and TVM. See README.md."""
