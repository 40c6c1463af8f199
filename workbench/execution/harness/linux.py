"""The LLVM IR that makes the harness a Linux program with no C library."""

import struct
from typing import NamedTuple

from workbench.execution.harness.interpreter import OWN
from workbench.execution.harness.job import Clock
from workbench.targets.cores import HEXAGON, Architecture


class _Numbers(NamedTuple):
    read: int
    write: int
    mmap: int
    mprotect: int
    exit_group: int
    clock_gettime: int
    sched_setaffinity: int
    setitimer: int


_GENERIC = _Numbers(63, 64, 222, 226, 94, 113, 122, 103)
_NUMBERS = {
    "hexagon": _GENERIC,
    "aarch64": _GENERIC,
    "arm": _Numbers(3, 4, 192, 125, 248, 263, 241, 104),
    "x86_64": _Numbers(0, 1, 9, 10, 231, 228, 203, 38),
}


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


# llvmlite has no assembler, so these are machine code. `syscall` takes six arguments and then the call's number.
_HEXAGON_RETURN = 0x529FC000  # jumpr r31
_SYSCALL = {
    "hexagon": _words(0x919DC006, 0x5400C004, _HEXAGON_RETURN),  # r6 = memw(sp); trap0(#1)
    "aarch64": _words(0xAA0603E8, 0xD4000001, 0xD65F03C0),  # mov x8, x6; svc 0; ret
    # push {r4, r5, r7, lr}; load those three from the caller's stack; svc 0; pop {r4, r5, r7, pc}
    "arm": _words(0xE92D40B0, 0xE59D4010, 0xE59D5014, 0xE59D7018, 0xEF000000, 0xE8BD80B0),
    "x86_64": bytes.fromhex("488b442408 4989ca 0f05 c3"),  # mov rax, [rsp + 8]; mov r10, rcx; syscall; ret
}
# r0 = c20, c21 or c22
_COUNTERS = {Clock.PACKETS: 0x6A14C000, Clock.INSTRUCTIONS: 0x6A15C000, Clock.VECTOR_INSTRUCTIONS: 0x6A16C000}

_PRIVATE_ANONYMOUS = 0x22
_CLOCK_MONOTONIC_RAW = 4
MOST_CORES = 1024


def linux_system(arch: Architecture) -> str:
    """Defines `_start`, the `system_` functions, and the memory functions that compiled code may call."""
    word, numbers = f"i{arch.pointer_bits}", _NUMBERS[arch.name]

    def syscall(number: int, *arguments: str | int) -> str:
        typed = [item if str(item).startswith("ptr ") else f"{word} {item}" for item in arguments]
        return f"call {word} @syscall({', '.join(map(str, typed + [f'{word} 0'] * (6 - len(typed))))}, {word} {number})"

    def resize(value: str, source: str, to: str) -> str:
        verb = "bitcast" if source == to else "sext" if source == "i32" else "trunc"
        return f"{verb} {source} {value} to {to}"

    def stream(name: str, number: int, descriptor: int) -> str:
        return f"""
define internal i32 @system_{name}(ptr %data, i32 %size) {OWN} {{
  %wanted = {resize("%size", "i32", word)}
  %moved = {syscall(number, descriptor, "ptr %data", "%wanted")}
  %result = {resize("%moved", word, "i32")}
  ret i32 %result
}}"""

    counters = _COUNTERS if arch == HEXAGON else {}
    return f"""
{_machine_code(f"{word} @syscall({', '.join([word] * 7)})", _SYSCALL[arch.name])}
{"".join(_machine_code(f"i32 @read_{clock.name}()", _words(code, _HEXAGON_RETURN)) for clock, code in counters.items())}
{stream("read", numbers.read, 0)}
{stream("write", numbers.write, 1)}

define void @_start() "stackrealign" {OWN} {{
  %status = call i32 @harness_main()
  %wide = {resize("%status", "i32", word)}
  {syscall(numbers.exit_group, "%wide")}
  unreachable
}}

define internal ptr @system_map(i64 %size) {OWN} {{
  %length = {resize("%size", "i64", word)}
  %address = {syscall(numbers.mmap, 0, "%length", 0, _PRIVATE_ANONYMOUS, -1)}
  %error = icmp ugt {word} %address, -4096
  %truncated = icmp ugt i64 %size, {(1 << arch.pointer_bits - 1) - 1}
  %failed = or i1 %error, %truncated
  %pointer = inttoptr {word} %address to ptr
  %result = select i1 %failed, ptr null, ptr %pointer
  ret ptr %result
}}

define internal i32 @system_protect(ptr %start, i64 %size, i32 %access) {OWN} {{
  %length = {resize("%size", "i64", word)}
  %flags = {resize("%access", "i32", word)}
  %error = {syscall(numbers.mprotect, "ptr %start", "%length", "%flags")}
  %result = {resize("%error", word, "i32")}
  ret i32 %result
}}

@cores = internal global [{MOST_CORES // 8} x i8] zeroinitializer, align 8
define internal i32 @system_pin(i32 %core) {OWN} {{
  %index = lshr i32 %core, 3
  %place = and i32 %core, 7
  %bit = shl i32 1, %place
  %byte = trunc i32 %bit to i8
  %slot = getelementptr i8, ptr @cores, i32 %index
  store i8 %byte, ptr %slot
  %error = {syscall(numbers.sched_setaffinity, 0, MOST_CORES // 8, "ptr @cores")}
  %result = {resize("%error", word, "i32")}
  ret i32 %result
}}

@timer = internal global [4 x {word}] zeroinitializer
define internal void @system_alarm(i32 %seconds) {OWN} {{
  %wide = {resize("%seconds", "i32", word)}
  store {word} %wide, ptr getelementptr ({word}, ptr @timer, i32 2)
  {syscall(numbers.setitimer, 0, "ptr @timer")}
  ret void
}}

@now = internal global [2 x {word}] zeroinitializer
define internal i64 @system_clock(i32 %clock) {OWN} {{
  switch i32 %clock, label %time [{" ".join(f"i32 {clock.value}, label %{clock.name}" for clock in counters)}]
{"".join(_counter_case(clock.name) for clock in counters)}
time:
  {syscall(numbers.clock_gettime, _CLOCK_MONOTONIC_RAW, "ptr @now")}
  %whole = load {word}, ptr @now
  %part = load {word}, ptr getelementptr ({word}, ptr @now, i32 1)
  %seconds = {resize("%whole", word, "i64")}
  %nanoseconds = {resize("%part", word, "i64")}
  %scaled = mul i64 %seconds, 1000000000
  %total = add i64 %scaled, %nanoseconds
  ret i64 %total
}}
{_byte_loop("memcpy", "ptr", word, f"%from = getelementptr i8, ptr %source, {word} %at %byte = load i8, ptr %from")}
{_byte_loop("memset", "i32", word, "%byte = trunc i32 %source to i8")}
"""


def _machine_code(signature: str, code: bytes) -> str:
    data = ", ".join(f"i8 {byte}" for byte in code)
    return f"define {signature} naked noinline {OWN} prologue [{len(code)} x i8] [{data}] {{ unreachable }}\n"


def _counter_case(name: str) -> str:
    return f"""
{name}:
  %{name}.count = call i32 @read_{name}()
  %{name}.wide = zext i32 %{name}.count to i64
  ret i64 %{name}.wide"""


def _byte_loop(name: str, source: str, word: str, fetch: str) -> str:
    return f"""
define weak ptr @{name}(ptr %target, {source} %source, {word} %size) #0 {{
entry:
  %empty = icmp eq {word} %size, 0
  br i1 %empty, label %exit, label %write
write:
  %at = phi {word} [0, %entry], [%after, %write]
  {fetch}
  %to = getelementptr i8, ptr %target, {word} %at
  store i8 %byte, ptr %to
  %after = add {word} %at, 1
  %more = icmp ult {word} %after, %size
  br i1 %more, label %write, label %exit
exit:
  ret ptr %target
}}"""
