"""Machine code for a function that applies one intrinsic to operands in memory."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.catalogue.records import Intrinsic
from workbench.compiler import llvm
from workbench.targets.cores import Target, find_target
from workbench.targets.paths import Path

SLOT_BYTES = 256  # Each operand and result has a slot that would hold a pair.


def kind_of(type_name: str) -> str:
    return type_name.partition(".")[0]


def result_types(intrinsic: Intrinsic) -> list[str]:
    return [name for name in (intrinsic.result, "carry" * ("carry" in intrinsic.operands)) if name]


def core_for(version: int, vector_bytes: int) -> Target:
    """The catalogue reaches versions and vector lengths that no tunable core has."""
    return replace(find_target("hexagon-v66"), cpu=f"hexagonv{version}", version=version, hvx_bytes=vector_bytes)


def compile_wrappers(intrinsics: Sequence[Intrinsic], core: Target, immediates: Sequence[int]) -> bytes:
    """An object with a function `(operands, results)` for each intrinsic, under its Q6 name."""
    _, features = llvm.cpu_and_features(core, Path.HVX)
    if any(intrinsic.floating_point for intrinsic in intrinsics):
        features += ",+hvx-qfloat,+hvx-ieee-fp"
    functions = "".join(_wrapper_ir(intrinsic, core.hvx_bytes, immediates) for intrinsic in intrinsics)
    return llvm.compile_object(
        f'{functions}attributes #0 = {{nounwind "target-features"="{features}"}}', core, Path.HVX
    )


def _wrapper_ir(intrinsic: Intrinsic, vector_bytes: int, immediates: Sequence[int]) -> str:
    """In memory, a predicate has a byte for each of its bits."""
    vector, predicate = f"<{vector_bytes // 4} x i32>", f"<{vector_bytes} x i1>"
    types = {"vector": vector, "pair": f"<{vector_bytes // 2} x i32>", "predicate": predicate, "carry": predicate}
    types |= {"scalar": "i32", "immediate": "i32", "double": "i64", "address": "ptr"}
    suffix = ".128B" if vector_bytes == 128 else ""
    lines: list[str] = []

    def emit(instruction: str) -> str:
        lines.append(f"%v{len(lines)} = {instruction}")
        return f"%v{len(lines) - 1}"

    def slot(buffer: str, position: int) -> str:
        return emit(f"getelementptr i8, ptr {buffer}, i32 {position * SLOT_BYTES}")

    arguments, constants = [], iter(immediates)
    for position, kind in enumerate(map(kind_of, intrinsic.operands)):
        if kind == "immediate":
            value = str(next(constants))
        elif types[kind] == predicate:
            loaded = emit(f"load {vector}, ptr {slot('%operands', position)}, align {vector_bytes}")
            value = emit(f"call {predicate} @llvm.hexagon.V6.vandvrt{suffix}({vector} {loaded}, i32 -1)")
        else:
            value = emit(f"load {types[kind]}, ptr {slot('%operands', position)}, align {vector_bytes}")
        arguments.append(f"{types[kind]} {value}")

    results = [types[kind_of(name)] for name in result_types(intrinsic)]
    returned = f"{{{', '.join(results)}}}" if len(results) > 1 else "".join(results)
    call = f"call {returned or 'void'} @{intrinsic.llvm_name_for(vector_bytes)}({', '.join(arguments)})"
    lines.append(f"%result = {call}" if results else call)

    for position, result in enumerate(results):
        value = emit(f"extractvalue {returned} %result, {position}") if len(results) > 1 else "%result"
        if result == predicate:
            value = emit(f"call {vector} @llvm.hexagon.V6.vandqrt{suffix}({predicate} {value}, i32 u0x01010101)")
        stored = vector if result == predicate else result
        lines.append(f"store {stored} {value}, ptr {slot('%results', position)}, align {vector_bytes}")

    body = "\n  ".join([*lines, "ret i32 0"])
    return f"define i32 @{intrinsic.q6_name}(ptr %operands, ptr %results) #0 {{\n  {body}\n}}\n"
