"""The text that goes with a library: its header, an example and a CMake package file."""

from collections.abc import Sequence

from workbench.compiler.storage import ALIGNMENT
from workbench.export import features
from workbench.export.dispatch import Status
from workbench.export.folder import SIGNATURE
from workbench.export.lineup import Entry, Function
from workbench.export.names import comment, spelled
from workbench.language.graph import Tensor
from workbench.targets.cores import AARCH64, ARM, HEXAGON, X86_64
from workbench.targets.paths import Path

_STATUSES = {
    Status.OK: "Success.",
    Status.MISALIGNED: "A pointer lacks its alignment.",
    Status.NO_PATH: "No enabled path can run here. The choice stays as it was.",
    Status.WRONG_PACKING: "Another path or function packed these weights, or none did.",
}
_CORE = "cpu_data[1] is the core's MIDR, which tells two tunings of one path apart."
_RECORDS = {
    AARCH64: ("cpu_data[0] holds WB_FEATURE_DOTPROD and WB_FEATURE_I8MM.", _CORE),
    ARM: ("Every path needs NEON and VFPv4.", _CORE),
    HEXAGON: ("cpu_data[0] is the architecture version, such as 66. Without it the oldest target's code runs.",),
    X86_64: ("cpu_data[0] holds WB_FEATURE_AVX2 and WB_FEATURE_AVX512_VNNI.",),
}
_SELECT = "int {}_select(unsigned paths, const uint64_t cpu_data[8]);"


def header(name: str, functions: Sequence[Function]) -> str:
    arch, guard = functions[0].target.arch, f"WB_{name}_H"
    opening = comment(
        f"{SIGNATURE}: lib{name} for {arch.name}.",
        "",
        f"Arrays are dense, in C order, and outputs overlap nothing. packed and scratch are {ALIGNMENT}-byte aligned,",
        "and may be NULL if their size is 0. Calls with their own scratch can run at once.",
        "Inputs and outputs start on a vector boundary." if arch == HEXAGON else "Other pointers are element-aligned.",
        "",
        "A select function is optional, and comes before packing. It limits the paths to a mask of WB_PATH_ bits, on a",
        "core with the features in cpu_data. NULL detects them. Zero means absent or unknown.",
        *_RECORDS[arch],
    )
    parts = [_declarations(function) for function in functions]
    if name != functions[0].name:
        parts.insert(0, f"{comment('Selects for every function below.')}\n{_SELECT.format(name)}")
    body = "\n\n".join(parts)
    return f"""{opening}
#ifndef {guard}
#define {guard}

#include <stdint.h>

{_constants()}

#ifdef __cplusplus
extern "C" {{
#endif

{body}

#ifdef __cplusplus
}}
#endif

#endif
"""


def example(library: str, function: Function) -> str:
    name, workload = function.name, function.workload
    arrays = _arrays(function)
    weights = [] if function.weights else [f"{name}_{arrays[tensor]}" for tensor in workload.weights]
    inputs, outputs = ([f"{name}_{arrays[tensor]}" for tensor in part] for part in (workload.inputs, workload.outputs))
    storage = [
        f"{_c_type(tensor)} {name}_{array}[{tensor.size}]"
        for tensor, array in arrays.items()
        if not (function.weights and tensor.role == "weights")
    ]
    storage += [f"char {name}_{kind}[{name.upper()}_{kind.upper()}_BYTES + 1]" for kind in ("packed", "scratch")]
    declared = "\n".join(f"static {each} __attribute__((aligned({ALIGNMENT})));" for each in storage)
    pack = f"{name}_{'load' if function.weights else 'pack'}({', '.join([*weights, f'{name}_packed'])})"
    opening = comment(
        f"{SIGNATURE}, which writes it again at each export: edit a copy.",
        f"One call of {name}, on arrays of zeros: cc {library}_example.c lib{library}.a",
    )
    return f"""{opening}
#include "{library}.h"

{declared}

int main(void) {{
    int {name}_status = {pack};
    if ({name}_status != WB_OK) return {name}_status;
    return {name}({", ".join([*inputs, f"{name}_packed", *outputs, f"{name}_scratch"])});
}}
"""


def cmake(name: str, shared: bool) -> str:
    kind, file = ("SHARED", f"lib{name}.so") if shared else ("STATIC", f"lib{name}.a")
    return f"""# {SIGNATURE}. With {name}_DIR set to this folder:
#   find_package({name} CONFIG REQUIRED)
#   target_link_libraries(app PRIVATE workbench::{name})
if(NOT TARGET workbench::{name})
  add_library(workbench::{name} {kind} IMPORTED)
  set_target_properties(workbench::{name} PROPERTIES
    IMPORTED_LOCATION "${{CMAKE_CURRENT_LIST_DIR}}/{file}"
    INTERFACE_INCLUDE_DIRECTORIES "${{CMAKE_CURRENT_LIST_DIR}}")
endif()
"""


def _constants() -> str:
    bits = {name: getattr(features, name) for name in ("DOTPROD", "I8MM", "AVX2", "AVX512_VNNI")}
    lines = [
        *(f"#define WB_PATH_{path.name} {path.value}u" for path in Path),
        "#define WB_PATH_ALL (~0u)",
        *(f"#define WB_FEATURE_{name} {bit}u" for name, bit in bits.items()),
        *(f"#define WB_{status.name} {status.value} {comment(meaning)}" for status, meaning in _STATUSES.items()),
    ]
    return "\n".join(["#ifndef WB_OK", *lines, "#endif"])


def _declarations(function: Function) -> str:
    name, workload, arrays = function.name, function.workload, _arrays(function)

    def parameters(tensors: Sequence[Tensor], qualifier: str = "const ") -> list[str]:
        return [f"{qualifier}{_c_type(tensor)} *{arrays[tensor]}" for tensor in tensors]

    call = [*parameters(workload.inputs), "const void *packed", *parameters(workload.outputs, ""), "void *scratch"]
    lines = [
        comment(
            repr(workload),
            "",
            *(f"  {array}: {_described(tensor)}" for tensor, array in arrays.items()),
            "",
            *(f"  {_credited(entry)}" for entry in function.entries),
        ),
        f"#define {name.upper()}_PACKED_BYTES {function.packed_bytes}",
        f"#define {name.upper()}_SCRATCH_BYTES {function.scratch_bytes}",
        f"int {name}_pack({', '.join([*parameters(workload.weights), 'void *packed'])});",
        *[f"int {name}_load(void *packed); {comment('Packs the weights that the library holds.')}"]
        * bool(function.weights),
        f"int {name}({', '.join(call)});",
        _SELECT.format(name),
        f"unsigned {name}_path(void);",
    ]
    return "\n".join(lines)


def _arrays(function: Function) -> dict[Tensor, str]:
    """A parameter's name for each array. The prefix keeps it clear of keywords, macros and the others."""
    workload = function.workload
    names: dict[Tensor, str] = {}
    for prefix, tensors in (("in", workload.inputs), ("w", workload.weights)):
        names |= {tensor: f"{prefix}{n}_{spelled(tensor.name).strip('_')}" for n, tensor in enumerate(tensors)}
    return names | {tensor: f"out{n}" for n, tensor in enumerate(workload.outputs)}


def _c_type(tensor: Tensor) -> str:
    return "float" if tensor.dtype.is_float else f"{tensor.dtype.name}_t"


def _described(tensor: Tensor) -> str:
    text = f"{tensor.dtype.name}{''.join(f'[{extent}]' for extent in tensor.shape)}"
    if tensor.role == "computed":
        return text
    is_bounded = not tensor.dtype.is_float and (tensor.lo, tensor.hi) != (tensor.dtype.lo, tensor.dtype.hi)
    return f"{tensor.name}, {text}" + f", which must lie from {tensor.lo} to {tensor.hi}" * is_bounded


def _credited(entry: Entry) -> str:
    code = entry.code
    return f"{code.path.name}: " + ("portable" if entry.is_fallback else f"{code.target.name}, {code.schedule!r}")
