"""Verification must pass right code, and find each kind of fault that is put in on purpose."""

import numpy as np
import pytest
from handmade import offset, offset_code

import workbench as wb
from workbench import kernels
from workbench.compiler import llvm
from workbench.compiler.build import build
from workbench.execution.calling import as_function, run_functions
from workbench.execution.failures import Crash, DeepStack, LinkFailure, Timeout, WrongResult
from workbench.execution.verification import verify
from workbench.targets.cores import find_target

TARGETS = ["hexagon-v66", "cortex-a76", "cortex-a7", "host"]
every_architecture = pytest.mark.parametrize("target", TARGETS)


def store(buffer, at):
    return f"%stray = getelementptr i8, ptr %{buffer}, i32 {at}\n store volatile i8 1, ptr %stray"


def load(buffer, at):
    return f"%stray = getelementptr i8, ptr %{buffer}, i32 {at}\n %seen = load volatile i8, ptr %stray"


@pytest.mark.parametrize("target", [*TARGETS, "hexagon-v60", "hexagon-v79", "cortex-x2"])
def test_right_code_passes_and_gives_the_right_values(target):
    code = offset_code(target)
    verify(code)
    x = np.arange(200, 237, dtype=np.uint8)
    assert as_function(code, "qemu")(x, np.uint8([30])).tolist() == [(n + 30) % 256 for n in range(200, 237)]


@every_architecture
def test_compiled_code_with_empty_workspaces_passes(target):
    code = build(kernels.dilate3x3(h=5, w=9), find_target(target), wb.Path.REFERENCE)
    assert code.packed_bytes == 0
    verify(code)


def test_a_mismatch_names_output_index_expected_and_actual():
    with pytest.raises(
        WrongResult, match=r"Output 0 is wrong at \[\d+\] on data that.*expected \d+, got \d+"
    ) as caught:
        verify(offset_code("cortex-a53", operation="call i8 @llvm.uadd.sat.i8(i8 %value, i8 %bias)"))
    assert caught.value.status == "wrong result"


@every_architecture
def test_an_element_left_unwritten_is_found(target):
    with pytest.raises(WrongResult, match=r"at \[36\].*never written"):
        verify(offset_code(target, count=36))


@every_architecture
@pytest.mark.parametrize("buffer, at", [("out", -1), ("out", 37), ("scratch", 8), ("x", 0), ("packed", 0)])
def test_a_stray_write_is_found(target, buffer, at):
    with pytest.raises((Crash, WrongResult), match=r"SIGSEGV\), in the kernel|past the end of"):
        verify(offset_code(target, extra=store(buffer, at)))


@every_architecture
def test_a_read_outside_an_input_is_found(target):
    beyond = 128 if target.startswith("hexagon") else 37
    for at in (-1, beyond):
        with pytest.raises(Crash, match="SIGSEGV"):
            verify(offset_code(target, extra=load("x", at)))
    verify(offset_code(target, extra=load("x", beyond - 1)))


@pytest.mark.parametrize("store", ["qpred", "nt.qpred"])
def test_a_store_with_an_empty_mask_must_stay_in_the_outputs_page(store):
    def masked_store(at):
        extra = f"""%vector = getelementptr i8, ptr %out, i32 {at}
          %none = call <128 x i1> @llvm.hexagon.V6.pred.scalar2.128B(i32 0)
          call void @llvm.hexagon.V6.vS32b.{store}.ai.128B(<128 x i1> %none, ptr %vector, <32 x i32> zeroinitializer)"""
        return offset_code("hexagon-v66", 32, extra)

    verify(masked_store(0))
    for at in (128, -128):
        with pytest.raises(Crash, match="masked store outside"):
            verify(masked_store(at))


@every_architecture
def test_a_deep_stack_is_found(target):
    def using(size):
        return offset_code(target, extra=f"%room = alloca [{size} x i8]\n store volatile i8 1, ptr %room")

    verify(using(15_000))
    with pytest.raises(DeepStack, match="16 KB of stack"):
        verify(using(20_000))


def test_a_status_is_a_failure():
    with pytest.raises(WrongResult, match="The kernel returned status -3"):
        verify(offset_code("hexagon-v66", status=-3))


def test_a_call_to_a_library_is_a_link_failure():
    with pytest.raises(LinkFailure, match="undefined symbol: missing"):
        verify(offset_code("cortex-a7", extra="call i32 @missing()"))


@every_architecture
def test_memcpy_and_memset_are_supplied(target):
    target = find_target(target)
    ir = """define void @f(ptr %a, ptr %b, ptr %n) nounwind {
      %size = load i32, ptr %n
      call void @llvm.memcpy.p0.p0.i32(ptr %b, ptr %a, i32 %size, i1 false)
      call void @llvm.memset.p0.i32(ptr %a, i8 46, i32 %size, i1 false)
      ret void }"""
    machine_code = llvm.compile_object(ir, target, wb.Path.REFERENCE)
    calls = [("f", [b"abcde", b"-----", size.to_bytes(4, "little")]) for size in (3, 0)]
    results = run_functions(machine_code, target, wb.Path.REFERENCE, calls)
    assert [result[:2] for result in results] == [[b"...de", b"abc--"], [b"abcde", b"-----"]]


def test_a_hang_is_a_timeout():
    with pytest.raises(Timeout, match=r"within 0\.2 s"):
        verify(offset_code("cortex-a53", extra="br label %spin\nspin:\n br label %spin\nnever:"), timeout=0.2)


@pytest.mark.parametrize(
    "instruction, needs, lacks",
    [("udot", wb.Path.NEON_DOTPROD, wb.Path.NEON), ("ummla", wb.Path.NEON_I8MM, wb.Path.NEON_DOTPROD)],
)
def test_an_instruction_from_a_later_path_faults(instruction, needs, lacks):
    target = find_target("cortex-x2")
    ir = f"""define void @f(ptr %a, ptr %sums) {{
      %x = load <16 x i8>, ptr %a
      %y = call <4 x i32> @llvm.aarch64.neon.{instruction}.v4i32.v16i8(<4 x i32> zeroinitializer, <16 x i8> %x, <16 x i8> %x)
      store <4 x i32> %y, ptr %sums
      ret void }}"""  # noqa: E501
    machine_code, calls = llvm.compile_object(ir, target, needs), [("f", [bytes([2] * 16), bytes(16)])]
    assert run_functions(machine_code, target, needs, calls)[0][1][0] == {"udot": 16, "ummla": 32}[instruction]
    with pytest.raises(Crash, match="SIGILL"):
        run_functions(machine_code, target, lacks, calls)


@pytest.mark.parametrize("misalign", [1, 16, 64])
def test_misaligned_arrays_may_be_refused_on_hexagon_but_never_give_wrong_data(misalign):
    verify(offset_code("hexagon-v66"), misalign=misalign)
    verify(offset_code("hexagon-v66", status=1), misalign=misalign)
    with pytest.raises(WrongResult, match="status 1"):
        verify(offset_code("cortex-a53", status=1), misalign=misalign)
    drops_low_bits = """%aligned = call ptr @llvm.ptrmask.p0.i32(ptr %x, i32 -128)
        %other = getelementptr i8, ptr %aligned, i32 %i
        %seen = load i8, ptr %other
        %total = add i8 %seen, %bias"""
    code = offset_code("hexagon-v66", operation=f"add i8 0, 0\n{drops_low_bits}", result="%total")
    verify(code)
    with pytest.raises(WrongResult, match="is wrong at"):
        verify(code, misalign=misalign)


def test_code_for_the_host_is_called_in_process_and_follows_changed_weights():
    function = as_function(offset_code("host"))
    x, bias = np.arange(74, dtype=np.uint8)[::2], np.uint8([1])
    first = function(x, bias)
    bias[0] = 5
    assert function(bias=bias, x=x).tolist() == (x + 5).tolist()
    assert first.tolist() == (x + 1).tolist() == wb.reference(offset(), x, np.uint8([1])).tolist()
    with pytest.raises(wb.OperandError, match="'x' must be uint8"):
        function(x[1:], bias)
    with pytest.raises(wb.OperandError, match="'bias' must be uint8"):
        function(x, bias.view(np.int8))
    with pytest.raises(wb.OperandError, match="one array for each of x, bias"):
        function(x, x=x)
    with pytest.raises(WrongResult, match="status 2"):
        as_function(offset_code("host", status=2))(x, bias)
