"""One core for each instruction-set level, and the shortest way from a definition to checked machine code."""

import pytest

import workbench as wb
from workbench.compiler.build import build
from workbench.execution.calling import as_function
from workbench.execution.verification import verify
from workbench.targets.cores import find_target, host

HVX, HVX_64 = "hexagon-v66:HVX", "hexagon-v66-64b:HVX"
NEON_32, NEON = "cortex-a7:NEON", "cortex-a53:NEON"
DOTPROD, I8MM = "cortex-a55:NEON_DOTPROD", "cortex-x2:NEON_I8MM"
HOST = [f"host:{path.name}" for path in host().vector_paths]

VECTOR = [HVX, HVX_64, NEON_32, NEON, DOTPROD, I8MM, *HOST]
ARCHITECTURES = [HVX, NEON_32, DOTPROD, *HOST[-1:]]
BASELINES = ["hexagon-v66:REFERENCE", *(f"{core}:STANDARD" for core in ("hexagon-v66", "cortex-a7", "cortex-a53"))]

on_vector_paths = pytest.mark.parametrize("level", VECTOR)
on_architectures = pytest.mark.parametrize("level", ARCHITECTURES)
on_all_paths = pytest.mark.parametrize("level", VECTOR + BASELINES)


def target_and_path(level):
    core, path = level.split(":")
    return find_target(core), wb.Path[path]


def built(workload, level, **choices):
    return build(workload, *target_and_path(level), wb.Schedule(choices))


def checked(workload, level, **choices):
    """Code that equals the oracle with its arrays against unmapped pages, and changes nothing else."""
    verify(code := built(workload, level, **choices))
    return code


def compiled(workload, level, **choices):
    return as_function(built(workload, level, **choices))


def elementwise(function, *dtypes, n=128):
    """The workload that applies `function` to arrays of `dtypes`."""

    @wb.kernel
    def applied():
        operands = [wb.input(f"a{k}", (n,), dtype) for k, dtype in enumerate(dtypes)]
        return wb.compute((n,), lambda i: function(*(operand[i] for operand in operands)))

    return applied()
