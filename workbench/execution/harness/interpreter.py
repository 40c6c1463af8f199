"""The LLVM IR of the harness's main loop. It reaches its system only through the `system_` functions.

i32 system_read(ptr, i32 size)      i32 system_write(ptr, i32 size)     the bytes moved
ptr system_map(i64 size)            i32 system_protect(ptr, i64 size, i32 access)
i64 system_clock(i32 clock)         i32 system_pin(i32 core)            void system_alarm(i32 seconds)
"""

from collections.abc import Sequence
from enum import IntEnum

from workbench.execution.harness.job import NULL, Step

SECTION = "harness"  # Apart from .text, so that a trace of .text holds the kernel alone.
OWN = f'#0 section "{SECTION}"'
DO_NOTHING = "harness_do_nothing"  # A function to call for the cost of calling.

SYSTEM_DECLARATIONS = """
declare i32 @system_read(ptr, i32)
declare i32 @system_write(ptr, i32)
declare ptr @system_map(i64)
declare i32 @system_protect(ptr, i64, i32)
declare i64 @system_clock(i32)
declare i32 @system_pin(i32)
declare void @system_alarm(i32)
"""


class Exit(IntEnum):
    """Why the harness gave up, as its exit status."""

    BROKEN_STREAM = 70
    NO_MEMORY = 71
    NO_SUCH_CORE = 72


def interpreter(symbols: Sequence[str], arity: int) -> str:
    """Defines `i32 harness_main()`, which can call each of `symbols` on up to `arity` pointers."""
    names = ['@"' + "".join(f"\\{byte:02x}" for byte in symbol.encode()) + '"' for symbol in symbols]
    declared = "\n".join(f"declare i32 {n}()" for n, s in zip(names, symbols, strict=True) if s != DO_NOTHING)
    table = f"@functions = internal constant [{len(names)} x ptr] [{', '.join(f'ptr {name}' for name in names)}]"
    return "\n".join((declared, table, _MAIN, _HELPERS, _caller(arity)))


def _caller(arity: int) -> str:
    # Every calling convention here lets a function ignore spare arguments, so one call site serves them all.
    loads = "\n  ".join(f"%p{n} = load ptr, ptr getelementptr (ptr, ptr @arguments, i32 {n})" for n in range(arity))
    return f"""
@arguments = internal global [{arity} x ptr] zeroinitializer

define internal void @time_calls(ptr %function, i32 %clock, i64 %least, ptr %answer) {OWN} {{
entry:
  {loads}
  br label %batch
batch:
  %repeats = phi i64 [1, %entry], [%doubled, %timed]
  %before = call i64 @system_clock(i32 %clock)
  br label %again
again:
  %done = phi i64 [0, %batch], [%count, %again]
  %status = call i32 %function({", ".join(f"ptr %p{n}" for n in range(arity))})
  %count = add i64 %done, 1
  %more = icmp ult i64 %count, %repeats
  br i1 %more, label %again, label %timed
timed:
  %after = call i64 @system_clock(i32 %clock)
  %ticks = sub i64 %after, %before
  %doubled = shl i64 %repeats, 1
  %brief = icmp ult i64 %ticks, %least
  br i1 %brief, label %batch, label %report
report:
  %wide = sext i32 %status to i64
  store i64 %wide, ptr %answer
  %second = getelementptr i64, ptr %answer, i32 1
  store i64 %repeats, ptr %second
  %third = getelementptr i64, ptr %answer, i32 2
  store i64 %ticks, ptr %third
  ret void
}}"""


_MAIN = f"""
@memory = internal global ptr null
@step = internal global [4 x i64] zeroinitializer
@answer = internal global [3 x i64] zeroinitializer

define i32 @harness_main() {OWN} {{
entry:
  %stack = call ptr @llvm.stacksave.p0()
  br label %next
next:
  %got = call i1 @transfer(ptr @system_read, ptr @step, i64 32)
  br i1 %got, label %decode, label %broken
decode:
  %step = load i64, ptr @step
  %a = load i64, ptr getelementptr (i64, ptr @step, i32 1)
  %b = load i64, ptr getelementptr (i64, ptr @step, i32 2)
  %c = load i64, ptr getelementptr (i64, ptr @step, i32 3)
  %a32 = trunc i64 %a to i32
  %b32 = trunc i64 %b to i32
  %c32 = trunc i64 %c to i32
  %memory = load ptr, ptr @memory
  %in_memory = getelementptr i8, ptr %memory, i64 %a
  %in_stack = getelementptr i8, ptr %stack, i64 %a
  switch i64 %step, label %broken [{" ".join(f"i64 {step.value}, label %{step.name}" for step in Step)}]
MAP:
  %mapped = call ptr @system_map(i64 %a)
  store ptr %mapped, ptr @memory
  %unmapped = icmp eq ptr %mapped, null
  br i1 %unmapped, label %no_memory, label %next
PROTECT:
  %refusal = call i32 @system_protect(ptr %in_memory, i64 %b, i32 %c32)
  %protected = icmp eq i32 %refusal, 0
  br i1 %protected, label %next, label %no_memory
FILL:
  call void @fill(ptr %in_memory, i64 %b, i64 %c)
  br label %next
FILL_STACK:
  call void @fill(ptr %in_stack, i64 %b, i64 %c)
  br label %next
LOAD:
  %loaded = call i1 @transfer(ptr @system_read, ptr %in_memory, i64 %b)
  br i1 %loaded, label %next, label %broken
SEND:
  br label %send
SEND_STACK:
  br label %send
SEND_STATIC:
  %in_executable = inttoptr i64 %a to ptr
  br label %send
ARGUMENT:
  %pointer = getelementptr i8, ptr %memory, i64 %b
  %absent = icmp eq i64 %b, {NULL}
  %argument = select i1 %absent, ptr null, ptr %pointer
  %slot = getelementptr ptr, ptr @arguments, i32 %a32
  store ptr %argument, ptr %slot
  br label %next
CALL:
  %listed = getelementptr ptr, ptr @functions, i32 %a32
  %function = load ptr, ptr %listed
  call void @time_calls(ptr %function, i32 %b32, i64 %c, ptr @answer)
  br label %send
send:
  %source = phi ptr [%in_memory, %SEND], [%in_stack, %SEND_STACK], [%in_executable, %SEND_STATIC], [@answer, %CALL]
  %size = phi i64 [%b, %SEND], [%b, %SEND_STACK], [%b, %SEND_STATIC], [24, %CALL]
  %sent = call i1 @transfer(ptr @system_write, ptr %source, i64 %size)
  br i1 %sent, label %next, label %broken
PIN:
  %error = call i32 @system_pin(i32 %a32)
  %pinned = icmp eq i32 %error, 0
  br i1 %pinned, label %next, label %no_core
ALARM:
  call void @system_alarm(i32 %a32)
  br label %next
END:
  ret i32 0
broken:
  ret i32 {Exit.BROKEN_STREAM}
no_memory:
  ret i32 {Exit.NO_MEMORY}
no_core:
  ret i32 {Exit.NO_SUCH_CORE}
}}"""

_HELPERS = f"""
define i32 @{DO_NOTHING}() {OWN} {{
  ret i32 0
}}

define internal i1 @transfer(ptr %move, ptr %start, i64 %size) {OWN} {{
entry:
  br label %test
test:
  %done = phi i64 [0, %entry], [%total, %part]
  %left = sub i64 %size, %done
  %finished = icmp eq i64 %left, 0
  br i1 %finished, label %exit, label %part
part:
  %at = getelementptr i8, ptr %start, i64 %done
  %capped = call i64 @llvm.umin.i64(i64 %left, i64 {1 << 30})
  %wanted = trunc i64 %capped to i32
  %moved = call i32 %move(ptr %at, i32 %wanted)
  %wide = zext i32 %moved to i64
  %total = add i64 %done, %wide
  %progress = icmp sgt i32 %moved, 0
  br i1 %progress, label %test, label %exit
exit:
  ret i1 %finished
}}

define internal void @fill(ptr %start, i64 %size, i64 %word) {OWN} {{
entry:
  %end = getelementptr i8, ptr %start, i64 %size
  br label %test
test:
  %at = phi ptr [%start, %entry], [%after, %write]
  %more = icmp ult ptr %at, %end
  br i1 %more, label %write, label %exit
write:
  store volatile i64 %word, ptr %at, align 8
  %after = getelementptr i64, ptr %at, i32 1
  br label %test
exit:
  ret void
}}"""
