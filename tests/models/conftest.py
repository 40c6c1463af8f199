import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType


@pytest.fixture(scope="session")
def litert():
    """Runs a file through LiteRT's reference kernels on random inputs, and gives a function from tensor to value."""

    def run(file):
        kernels, rng = OpResolverType.BUILTIN_REF, np.random.default_rng(1)
        interpreter = Interpreter(
            str(file), experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=True
        )
        interpreter.allocate_tensors()
        for each in interpreter.get_input_details():
            interpreter.set_tensor(each["index"], rng.integers(-128, 128, each["shape"], np.int8))
        interpreter.invoke()
        return lambda tensor: interpreter.get_tensor(tensor.index)

    return run
