"""The LLVM IR of what a library of several functions adds: their own weights, and one call that selects for all."""

from collections.abc import Sequence

from workbench.compiler.emit.text import Module
from workbench.compiler.storage import ALIGNMENT
from workbench.export.dispatch import declarations, module
from workbench.export.lineup import Function


def loader(function: Function) -> str:
    """`name_load(packed)`, which packs the weights that the library holds."""
    constants = Module("")
    arrays = [
        constants.constant(function.weights[each.name].tobytes(), ALIGNMENT) for each in function.workload.weights
    ]
    definition = f"""
define dso_local i32 @{function.name}_load(ptr %packed) #0 {{
  %status = tail call i32 @{function.name}_pack({", ".join([*map(str, arrays), "ptr %packed"])})
  ret i32 %status
}}"""
    return module(
        function.target, *constants.items.values(), declarations(function.name, function.workload), definition
    )


def selector(name: str, functions: Sequence[Function]) -> str:
    """`name_select`, which gives 0 only if every function's does."""
    declared = (f"declare dso_local i32 @{function.name}_select(i32, ptr)" for function in functions)
    calls = "".join(
        f"""
  %status{n} = call i32 @{function.name}_select(i32 %paths, ptr %record)
  %worst{n + 1} = or i32 %worst{n}, %status{n}"""
        for n, function in enumerate(functions)
    )
    definition = f"""
define dso_local i32 @{name}_select(i32 %paths, ptr %record) #0 {{
  %worst0 = add i32 0, 0{calls}
  ret i32 %worst{len(functions)}
}}"""
    return module(functions[0].target, *declared, definition)
