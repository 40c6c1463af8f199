"""The LLVM IR of a function's four entry points.

All of its state is one atomic word, `@.chosen`: an entry's number from 1, or 0 until the features are detected.
Private names start with a dot, so that no kernel's name can clash with them.
"""

from collections.abc import Sequence
from enum import IntEnum

from workbench.compiler import llvm
from workbench.compiler.emit import interface
from workbench.compiler.storage import ALIGNMENT
from workbench.export.detection import can_detect, detection
from workbench.export.features import CORE_BITS
from workbench.export.lineup import TAG_BYTES, Entry, Function
from workbench.language.workload import Workload
from workbench.targets.cores import HEXAGON, Target
from workbench.targets.paths import Path

_LIKELY = '!{!"branch_weights", i32 100, i32 1}'


class Status(IntEnum):
    OK = 0
    MISALIGNED = interface.MISALIGNED
    NO_PATH = 2
    WRONG_PACKING = 3


def module(target: Target, *parts: str) -> str:
    attributes = f'{llvm.function_attributes(target, Path.REFERENCE)} "no-jump-tables"="true"'
    return "\n".join((*parts, f"attributes #0 = {{ {attributes} }}\n"))


def call_arguments(workload: Workload, packed: str = "%packed") -> str:
    inputs = (f"%input{n}" for n in range(len(workload.inputs)))
    outputs = (f"%output{n}" for n in range(len(workload.outputs)))
    return ", ".join(f"ptr {name}" for name in (*inputs, packed, *outputs, "%scratch"))


def pack_arguments(workload: Workload, packed: str = "%packed") -> str:
    return ", ".join(f"ptr {name}" for name in (*(f"%weights{n}" for n in range(len(workload.weights))), packed))


def declarations(symbol: str, workload: Workload) -> str:
    return f"""
declare dso_local i32 @{symbol}({call_arguments(workload)})
declare dso_local i32 @{symbol}_pack({pack_arguments(workload)})"""


def dispatcher(function: Function) -> str:
    declared = (declarations(entry.code.symbol, function.workload) for entry in function.entries)
    parts = (_state, _choose, _select, _path, _pack, _call)
    return module(function.target, *declared, *(part(function) for part in parts))


def _numbered(function: Function) -> list[tuple[int, Entry]]:
    return list(enumerate(function.entries, 1))


def _detects(function: Function) -> bool:
    first, *others = function.entries
    return can_detect(function.target.arch) and bool(first.needs or any(entry.cores for entry in others))


def _assumed(function: Function) -> int:
    """Field 0 where it is not detected or given: on Hexagon, the oldest target's version."""
    if function.target.arch != HEXAGON:
        return 0
    return min(entry.needs for entry in function.entries if entry.is_winner)


def _state(function: Function) -> str:
    """Defines `@.detect(paths)`, the choice for this machine, and `@.current()`, the choice in force."""
    if not _detects(function):
        initial = next(n for n, entry in _numbered(function) if entry.needs <= _assumed(function))
        return f"""
@.chosen = internal global i32 {initial}
define internal i32 @.detect(i32 %paths) #0 {{
  %choice = call i32 @.choose(i32 %paths, i64 0, i64 0)
  ret i32 %choice
}}
define internal i32 @.current() #0 {{
  %chosen = load atomic i32, ptr @.chosen monotonic, align 4
  ret i32 %chosen
}}"""
    # Threads may race to detect. The first to finish decides, unless a call of select has come before it.
    return f"""
{detection(function.target.arch)}
@.chosen = internal global i32 0
define internal i32 @.detect(i32 %paths) #0 {{
  %features = call i64 @.features()
  %core = call i64 @.core()
  %choice = call i32 @.choose(i32 %paths, i64 %features, i64 %core)
  ret i32 %choice
}}
define internal i32 @.current() #0 {{
entry:
  br label %look
look:
  %chosen = load atomic i32, ptr @.chosen monotonic, align 4
  %undecided = icmp eq i32 %chosen, 0
  br i1 %undecided, label %decide, label %done
decide:
  %choice = call i32 @.detect(i32 -1)
  cmpxchg ptr @.chosen, i32 0, i32 %choice monotonic monotonic
  br label %look
done:
  ret i32 %chosen
}}"""


def _choose(function: Function) -> str:
    """The core's own winner if it may run, or else the first entry that may, or else 0."""
    lines, numbered = [], _numbered(function)
    for n, entry in numbered:
        if function.target.arch == HEXAGON:
            lines.append(f"%supported{n} = icmp uge i64 %features, {entry.needs}")
        else:
            lines.append(f"%present{n} = and i64 %features, {entry.needs}")
            lines.append(f"%supported{n} = icmp eq i64 %present{n}, {entry.needs}")
        lines.append(f"%bit{n} = and i32 %paths, {entry.code.path.value}")
        lines.append(f"%enabled{n} = icmp ne i32 %bit{n}, 0")
        lines.append(f"%usable{n} = and i1 %supported{n}, %enabled{n}")
    rules = []
    for n, entry in numbered:
        for core in entry.cores:
            lines.append(f"%is{core} = icmp eq i64 %core, {core}")
            lines.append(f"%own{core} = and i1 %is{core}, %usable{n}")
            rules.append((f"%own{core}", n))
    choice = "0"
    for rank, (condition, n) in enumerate(reversed(rules + [(f"%usable{n}", n) for n, _ in numbered])):
        lines.append(f"%choice{rank} = select i1 {condition}, i32 {n}, i32 {choice}")
        choice = f"%choice{rank}"
    return f"""
define internal i32 @.choose(i32 %paths, i64 %field0, i64 %field1) #0 {{
  %unknown = icmp eq i64 %field0, 0
  %features = select i1 %unknown, i64 {_assumed(function)}, i64 %field0
  %core = and i64 %field1, {CORE_BITS}
{_indented(lines)}
  ret i32 {choice}
}}"""


def _select(function: Function) -> str:
    return f"""
define dso_local i32 @{function.name}_select(i32 %paths, ptr %record) #0 {{
  %absent = icmp eq ptr %record, null
  br i1 %absent, label %detect, label %read
detect:
  %detected = call i32 @.detect(i32 %paths)
  br label %judge
read:
  %field0 = load i64, ptr %record
  %second = getelementptr i64, ptr %record, i32 1
  %field1 = load i64, ptr %second
  %supplied = call i32 @.choose(i32 %paths, i64 %field0, i64 %field1)
  br label %judge
judge:
  %choice = phi i32 [%detected, %detect], [%supplied, %read]
  %none = icmp eq i32 %choice, 0
  br i1 %none, label %refuse, label %accept
refuse:
  ret i32 {Status.NO_PATH}
accept:
  store atomic i32 %choice, ptr @.chosen monotonic, align 4
  ret i32 {Status.OK}
}}"""


def _path(function: Function) -> str:
    paths = ", ".join(f"i32 {entry.code.path.value}" for entry in function.entries)
    return f"""
@.paths = private constant [{len(function.entries) + 1} x i32] [i32 0, {paths}]
define dso_local i32 @{function.name}_path() #0 {{
  %chosen = call i32 @.current()
  %slot = getelementptr i32, ptr @.paths, i32 %chosen
  %path = load i32, ptr %slot
  ret i32 %path
}}"""


def _pack(function: Function) -> str:
    lines = []
    for n, entry in _numbered(function):
        lines.append(f"entry{n}:")
        lines.append(f"%status{n} = call i32 @{entry.code.symbol}_pack({pack_arguments(function.workload, '%data')})")
        lines += [f"store i32 {entry.tag}, ptr %packed"] * bool(function.packed_bytes)
        lines.append(f"ret i32 %status{n}")
    cases = " ".join(f"i32 {n}, label %entry{n}" for n, _ in _numbered(function))
    return f"""
define dso_local i32 @{function.name}_pack({pack_arguments(function.workload)}) #0 {{
{_indented(_prologue(function, packed=function.packed_bytes))}
  %chosen = call i32 @.current()
  switch i32 %chosen, label %entry1 [{cases}]
{_indented(lines)}
}}"""


def _call(function: Function) -> str:
    """The call needs no stack frame: a load or two, a comparison for each entry before its own, and a jump."""
    workload, numbered = function.workload, _numbered(function)
    lines = _prologue(function, packed=function.packed_bytes, scratch=function.scratch_bytes)
    lines.append("%chosen = load atomic i32, ptr @.chosen monotonic, align 4")
    lines += ["%tag = load i32, ptr %packed"] * bool(function.packed_bytes)
    for n, entry in numbered:
        lines.append(f"%is{n} = icmp eq i32 %chosen, {n}")
        if function.packed_bytes:
            lines.append(f"%tagged{n} = icmp eq i32 %tag, {entry.tag}")
    for n, entry in numbered:
        # Packed weights name their own entry, which may be another core's tuning of the chosen path.
        runs = f"%is{n}"
        if function.packed_bytes:
            for m in (m for m, chosen in numbered if m != n and entry.stands_in_for(chosen)):
                lines.append(f"%allowed{n}.{m} = or i1 {runs}, %is{m}")
                runs = f"%allowed{n}.{m}"
            lines.append(f"%runs{n} = and i1 {runs}, %tagged{n}")
            runs = f"%runs{n}"
        lines += [f"br i1 {runs}, label %entry{n}, label %not{n}, !prof {_LIKELY}", f"entry{n}:"]
        lines.append(f"%status{n} = tail call i32 @{entry.code.symbol}({call_arguments(workload, '%data')})")
        lines += [f"ret i32 %status{n}", f"not{n}:"]
    arguments = call_arguments(workload)
    return f"""
define dso_local i32 @{function.name}({arguments}) #0 {{
{_indented(lines)}
  %undecided = icmp eq i32 %chosen, 0
  br i1 %undecided, label %first, label %mismatch
first:
  %status = tail call i32 @.first_call({arguments})
  ret i32 %status
mismatch:
  ret i32 {Status.WRONG_PACKING}
}}

define internal i32 @.first_call({arguments}) cold noinline #0 {{
  call i32 @.current()
  %status = tail call i32 @{function.name}({arguments})
  ret i32 %status
}}"""


def _prologue(function: Function, **sizes: int) -> list[str]:
    """Refuses misaligned buffers among those that have a size, and defines `%data`, the entry's part of `packed`."""
    lines, bits = [], "0"
    for name in filter(sizes.get, sizes):
        lines += [f"%{name}.low = ptrtoint ptr %{name} to i32", f"%{name}.bits = or i32 %{name}.low, {bits}"]
        bits = f"%{name}.bits"
    if lines:
        lines += [f"%offset = and i32 {bits}, {ALIGNMENT - 1}", "%on_boundary = icmp eq i32 %offset, 0"]
        lines.append(f"br i1 %on_boundary, label %aligned, label %misaligned, !prof {_LIKELY}")
        lines += ["misaligned:", f"ret i32 {Status.MISALIGNED}", "aligned:"]
    return [*lines, f"%data = getelementptr i8, ptr %packed, i32 {TAG_BYTES if function.packed_bytes else 0}"]


def _indented(lines: Sequence[str]) -> str:
    return "\n".join(line if line.endswith(":") else f"  {line}" for line in lines)
