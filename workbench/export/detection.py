"""The LLVM IR that asks the system for fields 0 and 1 of the feature record: `@.features()` and `@.core()`."""

import struct

from workbench.export import features
from workbench.targets.cores import AARCH64, X86_64, Architecture

_AT_HWCAP, _AT_HWCAP2 = 16, 26
_HWCAP_CPUID, _HWCAP_DOTPROD, _HWCAP2_I8MM = 1 << 11, 1 << 20, 1 << 13
_OPENAT, _CLOSE, _READ, _O_CLOEXEC = 56, 57, 63, 0x80000

# Bits of cpuid's leaves 1 and 7, and the register states that the system must save (XCR0).
_FMA_POPCNT_OSXSAVE_AVX = 1 << 12 | 1 << 23 | 1 << 27 | 1 << 28
_BMI_AVX2_BMI2 = 1 << 3 | 1 << 5 | 1 << 8
_AVX512_F_DQ_BW_VL = 1 << 16 | 1 << 17 | 1 << 30 | 1 << 31
_VNNI = 1 << 11
_YMM_STATE, _ZMM_STATE = 0x06, 0xE6

# llvmlite has no assembler, so these three are machine code.
_SYSCALL = struct.pack("<3I", 0xAA0303E8, 0xD4000001, 0xD65F03C0)  # mov x8, x3; svc 0; ret
# push rbx; mov eax, edi; xor ecx, ecx; cpuid; mov eax, ebx; shl rcx, 32; or rax, rcx; pop rbx; ret
_CPUID = bytes.fromhex("53 89f8 31c9 0fa2 89d8 48c1e120 4809c8 5b c3")
_XGETBV = bytes.fromhex("31c9 0f01d0 c3")  # xor ecx, ecx; xgetbv; ret


def can_detect(arch: Architecture) -> bool:
    return arch in (AARCH64, X86_64)


def detection(arch: Architecture) -> str:
    return {AARCH64: _aarch64, X86_64: _x86}[arch]()


def _machine_code(signature: str, code: bytes) -> str:
    data = ", ".join(f"i8 {byte}" for byte in code)
    return f"define internal {signature} naked noinline #0 prologue [{len(code)} x i8] [{data}] {{ unreachable }}"


def _has(name: str, value: str, bits: int) -> str:
    return f"%{name}.bits = and i64 {value}, {bits}\n  %{name} = icmp eq i64 %{name}.bits, {bits}"


def _aarch64() -> str:
    # The reference to getauxval is weak, so a program with no C library links too, and reads the same from a file.
    return f"""
declare extern_weak i64 @getauxval(i64)
@.auxv = private constant [16 x i8] c"/proc/self/auxv\\00"
{_machine_code("i64 @.system_call(i64, ptr, i64, i64)", _SYSCALL)}

define internal i64 @.auxiliary(i64 %key) #0 {{
entry:
  %pair = alloca [2 x i64]
  %linked = icmp ne ptr @getauxval, null
  br i1 %linked, label %ask, label %open
ask:
  %answer = call i64 @getauxval(i64 %key)
  ret i64 %answer
open:
  %file = call i64 @.system_call(i64 0, ptr @.auxv, i64 {_O_CLOEXEC}, i64 {_OPENAT})
  br label %read
read:
  %size = call i64 @.system_call(i64 %file, ptr %pair, i64 16, i64 {_READ})
  %whole = icmp eq i64 %size, 16
  br i1 %whole, label %compare, label %close
compare:
  %found = load i64, ptr %pair
  %second = getelementptr i64, ptr %pair, i64 1
  %value = load i64, ptr %second
  %wanted = icmp eq i64 %found, %key
  br i1 %wanted, label %close, label %read
close:
  %result = phi i64 [0, %read], [%value, %compare]
  call i64 @.system_call(i64 %file, ptr null, i64 0, i64 {_CLOSE})
  ret i64 %result
}}

define internal i64 @.features() #0 {{
  %hwcap = call i64 @.auxiliary(i64 {_AT_HWCAP})
  %hwcap2 = call i64 @.auxiliary(i64 {_AT_HWCAP2})
  {_has("dotprod", "%hwcap", _HWCAP_DOTPROD)}
  {_has("i8mm", "%hwcap2", _HWCAP2_I8MM)}
  %first = select i1 %dotprod, i64 {features.DOTPROD}, i64 0
  %second = select i1 %i8mm, i64 {features.I8MM}, i64 0
  %both = or i64 %first, %second
  ret i64 %both
}}

define internal i64 @.core() #0 {{
  %hwcap = call i64 @.auxiliary(i64 {_AT_HWCAP})
  {_has("readable", "%hwcap", _HWCAP_CPUID)}
  br i1 %readable, label %read, label %unknown
read:
  %midr = call i64 @llvm.read_volatile_register.i64(metadata !{{!"3:0:0:0:0"}})
  ret i64 %midr
unknown:
  ret i64 0
}}"""


def _x86() -> str:
    return f"""
{_machine_code("i64 @.cpuid(i32)", _CPUID)}
{_machine_code("i64 @.xgetbv()", _XGETBV)}

define internal i64 @.features() #0 {{
  %leaf1 = call i64 @.cpuid(i32 1)
  {_has("avx", "%leaf1", _FMA_POPCNT_OSXSAVE_AVX << 32)}
  br i1 %avx, label %newer, label %none
newer:
  %leaf7 = call i64 @.cpuid(i32 7)
  %saved = call i64 @.xgetbv()
  {_has("avx2", "%leaf7", _BMI_AVX2_BMI2)}
  {_has("vnni", "%leaf7", _VNNI << 32 | _AVX512_F_DQ_BW_VL)}
  {_has("ymm", "%saved", _YMM_STATE)}
  {_has("zmm", "%saved", _ZMM_STATE)}
  %narrow = and i1 %avx2, %ymm
  %wide = and i1 %vnni, %zmm
  %first = select i1 %narrow, i64 {features.AVX2}, i64 0
  %second = select i1 %wide, i64 {features.AVX512_VNNI}, i64 0
  %both = or i64 %first, %second
  ret i64 %both
none:
  ret i64 0
}}

define internal i64 @.core() #0 {{
  ret i64 0
}}"""
