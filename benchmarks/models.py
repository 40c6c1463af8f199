"""Tunes int8 TFLite models from an empty log, and compares every tuned layer with LiteRT's reference kernels.

python benchmarks/models.py MODEL.tflite ... [--target hexagon-v66,cortex-a76] [--trials N] [--export]
"""

import argparse
import os
import tempfile
import time

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

import workbench as wb


def litert_tensors(file, seed=0):
    """A function from a tensor of the model to its value in one run on random inputs."""
    options = {"experimental_op_resolver_type": OpResolverType.BUILTIN_REF, "experimental_preserve_all_tensors": True}
    interpreter, rng = Interpreter(str(file), **options), np.random.default_rng(seed)
    interpreter.allocate_tensors()
    for each in interpreter.get_input_details():
        interpreter.set_tensor(each["index"], rng.integers(-128, 128, each["shape"]).astype(each["dtype"]))
    interpreter.invoke()
    return lambda tensor: interpreter.get_tensor(tensor.index)


def measure(file, target, trials, export):
    started, before = time.perf_counter(), os.times()
    tuned = wb.tune_model(file, target, trials, progress=False)
    seconds, cpu = time.perf_counter() - started, sum(os.times()[:4]) - sum(before[:4])
    value, layers = litert_tensors(file), [layer for layer in tuned.model.layers if layer.workload]
    exact = sum(np.array_equal(tuned.run(each.number, *map(value, each.inputs)), value(each.output)) for each in layers)
    rows = tuned.study.df
    print(f"{tuned}\n{exact} of {len(layers)} layers equal LiteRT.")
    print(f"{len(rows)} trials, {(rows.status != 'ok').sum()} failed, in {seconds:.0f} s ({cpu:.0f} s of CPU).")
    if export:
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            tuned.export(folder)
            print(f"Exported in {time.perf_counter() - started:.0f} s.")
    print(flush=True)
    return exact == len(layers)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--target", default="hexagon-v66,cortex-a76")
    parser.add_argument("--trials", type=int)
    parser.add_argument("--export", action="store_true")
    given = parser.parse_args()
    runs = [measure(file, each, given.trials, given.export) for file in given.files for each in given.target.split(",")]
    raise SystemExit(not all(runs))
