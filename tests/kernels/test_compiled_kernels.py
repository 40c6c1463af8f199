"""Every library kernel's default vector code gives the oracle's result, at sizes that leave tails."""

import pytest

from workbench import kernels
from workbench.compiler.build import build
from workbench.compiler.space import space
from workbench.execution.verification import verify
from workbench.targets.cores import find_target

SIZES = {"h": 7, "w": 9, "m": 5, "n": 141, "k": 22, "words": 3, "channels": 20, "filters": 36}


def small(name):
    kernel = getattr(kernels, name)
    params = {key: SIZES[key] for key in kernel().params if key in SIZES}
    if params.keys() == {"h", "w"}:
        params["w"] = 267
    return kernel(**params, size=7) if name == "depthwise3x3" else kernel(**params)


@pytest.mark.parametrize(
    ("name", "core"),
    [
        (name, core)
        for name in kernels.__all__
        for core in ("hexagon-v66", "cortex-a76")
        if (name, core) != ("matmul_f32", "hexagon-v66")
    ],
)
def test_default_vector_code_is_exact(name, core):
    workload, target = small(name), find_target(core)
    path = max(target.paths)
    verify(build(workload, target, path, space(workload, target, path).default))
