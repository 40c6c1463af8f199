"""What a build refuses, what it reports, and what it may use."""

import os
import re
import subprocess
import sys

import pytest
from levels import DOTPROD, HVX, I8MM, NEON, built, checked, elementwise, on_architectures

import workbench as wb
from workbench import kernels
from workbench.compiler.space import space
from workbench.cost.disassembly import disassemble
from workbench.targets.cores import find_target

PRODUCT = kernels.matmul(2, 32, 16, "int8", "int8")
NEWER_ARM = {wb.Path.NEON_DOTPROD: {"sdot", "udot"}, wb.Path.NEON_I8MM: {"smmla", "ummla", "usmmla", "usdot", "sudot"}}


@pytest.mark.parametrize("name", ["cortex-a15", "cortex-a72", "cortex-a76", "neoverse-v1"])
def test_an_arm_path_uses_its_own_instructions_and_none_newer(name):
    core = find_target(name)
    for path in core.paths[1:]:
        steps = disassemble(built(PRODUCT, f"{core.name}:{path.name}").object, core)
        used = {step.instructions[0].split()[0] for step in steps}
        assert not any(used & mnemonics for since, mnemonics in NEWER_ARM.items() if since > path)
        assert path not in NEWER_ARM or used & NEWER_ARM[path]


@pytest.mark.parametrize("name", ["hexagon-v60", "hexagon-v62-64b", "hexagon-v65", "hexagon-v79"])
def test_a_hexagon_core_uses_only_the_intrinsics_of_its_version(name):
    core = find_target(name)
    # The best instructions for these came with v62 and v65.
    workload = elementwise(
        lambda a, b: wb.cast(wb.maximum(wb.saturate(a + b, "int8"), a + b + 1 >> 1), "int8"), "int8", "int8"
    )
    used = set(re.findall(r"@(llvm\.hexagon\.V6\.[\w.]+?)(?:\.128B)?\(", checked(workload, f"{core.name}:HVX").llvm_ir))
    table = wb.catalogue.intrinsics()
    newest = table[table["llvm_name"].isin(used)]["first_version"].max()
    assert newest == min(core.version, 65)


def test_a_path_that_the_core_lacks_is_refused():
    with pytest.raises(wb.TargetError, match=r"cortex-a53 cannot run the NEON_DOTPROD path\. It has .*NEON"):
        built(PRODUCT, "cortex-a53:NEON_DOTPROD")


def test_an_unknown_core_is_refused_with_the_known_ones():
    with pytest.raises(wb.TargetError, match=r"cortex-m4.*hexagon-v66.*cortex-a76"):
        find_target("cortex-m4")


@pytest.mark.parametrize("path", ["HVX", "STANDARD", "REFERENCE"])
def test_float32_on_hexagon_is_refused_with_a_way_out(path):
    with pytest.raises(wb.TargetError, match=r"float32.*fixed point"):
        built(kernels.matmul_f32(2, 2, 2), f"hexagon-v73:{path}")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"tile": 4}, "no schedule choice 'tile'.*blocks"),
        ({"rows": "4"}, "rows must be of type int"),
        ({"rows": True}, "rows must be of type int"),
        ({"fuse": 1}, "fuse must be of type bool"),
        ({"rows": -1}, "rows must be from"),
        ({"unroll": 1 << 20}, "unroll must be from"),
        ({"inner": "up"}, "'across' or 'down'"),
        ({"lanes": 5}, "lanes must be 4 or 8 or 16"),
        ({"vectorise": "fuse 9"}, "vectorise must be one of 'last'"),
    ],
    ids=str,
)
def test_a_bad_schedule_is_refused_with_its_cause(choices, message):
    with pytest.raises(wb.ScheduleError, match=message):
        built(PRODUCT, NEON, **choices)


@pytest.mark.parametrize("level", [HVX, DOTPROD])
@pytest.mark.parametrize("choices", [{"dot": 3}, {"dot": 8}, {"strip": 1}, {"rows": 9}, {"hoist": 0}], ids=str)
def test_a_choice_outside_the_space_is_exact_or_refused(choices, level):
    try:
        checked(PRODUCT, level, **choices)
    except wb.ScheduleError as error:
        assert next(iter(choices)) in str(error)


@on_architectures
def test_an_operation_with_no_instruction_is_exact_and_reported(level):
    remainders = elementwise(lambda a, b: wb.cast(a * b % 1000003, "uint32"), "int32", "int32", n=40)
    reasons = checked(remainders, level).fallbacks
    assert any("1000003" in reason and "because no vector instruction" in reason for reason in reasons)


@on_architectures
def test_tensors_may_have_no_dimensions(level):
    @wb.kernel
    def headroom():
        a, gain, j = wb.input("a", 300, "uint8"), wb.input("gain", (), "uint8"), wb.axis(300)
        peak = wb.compute((), lambda: wb.cast(wb.max(a[j], j), "uint8"))
        return peak, wb.compute(300, lambda i: wb.cast((peak[()] - a[i]) * gain[()], "int32"))

    checked(headroom(), level)


def test_a_quotient_of_a_33_bit_value_is_exact_where_its_low_half_is_wanted():
    def blend(a, b):
        square = wb.saturate(a * a + a, "int8")
        otherwise = wb.where(a > 200, 2 * a >> 4, square * abs(a * a - 255))
        return wb.cast(wb.where(a - b > 1, (2 * a * a + 2 * a) // 255 - square, otherwise), "uint16")

    checked(elementwise(blend, "int16", "uint8"), HVX)


@pytest.mark.parametrize("level", [HVX, I8MM])
def test_the_default_of_a_space_is_what_an_empty_schedule_builds(level):
    for workload in (PRODUCT, kernels.sobel3x3(4, 256)):
        code = built(workload, level)
        assert built(workload, level, **space(workload, code.target, code.path).default).object == code.object


BUILD_SOME = """
import hashlib, sys
import workbench as wb
from workbench import kernels
from workbench.compiler.build import build
from workbench.targets.cores import find_target

jobs = [
    (kernel, sizes, target, path)
    for kernel, sizes in ((kernels.sobel3x3, (2, 256)), (kernels.dense, (3, 20, 40)))
    for target in map(find_target, ("hexagon-v66", "cortex-a55"))
    for path in (wb.Path.STANDARD, target.paths[-1])
]
for kernel, sizes, target, path in jobs[:: int(sys.argv[1])]:
    print(kernel.name, target.name, path.name, hashlib.sha1(build(kernel(*sizes), target, path).object).hexdigest())
"""


def test_an_object_depends_neither_on_the_process_nor_on_what_it_built_before():
    def digests(hash_seed, order):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return sorted(subprocess.check_output([sys.executable, "-c", BUILD_SOME, order], env=environment).splitlines())

    assert digests("1", "1") == digests("2", "-1") != []
