"""What a 32-bit or 64-bit Arm instruction reads, writes and occupies, from its text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from workbench.targets.timing import MULTIPLIES, in_order_latency

FLAGS = "flags"

_REGISTER = re.compile(r"\b(?:([xwrvqdshb])(\d+)(?:\.(\d*)([bhsdq]))?|sp|lr|[xw]zr)\b(\[\d*\])?")
_OPERAND = re.compile(r"\{[^}]*\}(?:\[\d+\])?|\[[^\]]*\]!?|[^,\s][^,]*")
_BITS = {"b": 8, "h": 16, "s": 32, "w": 32, "r": 32, "d": 64, "x": 64, "q": 128, "v": 128}
_CONDITION = "eq|ne|cs|hs|cc|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le"

_BRANCH = re.compile(rf"(b|bl|blx|bx|br|blr|ret|cbn?z|tbn?z)(\.?({_CONDITION}))?$")
_LOAD = re.compile(r"v?(ld|pop)|prfu?m|pld")
_STORE = re.compile(r"v?(st|push)")
_NAMES_STACK = re.compile(r"sp|push|pop")
_COMPARE = re.compile(r"cmp|cmn|tst|teq|f?ccm|fcmpe?$|vcmp")
_SETS_FLAGS = re.compile(r"(add|sub|and|bic|neg|adc|sbc|rsb|rsc|orr|eor|mov|ls[lr]|asr)s$|vmrs")
_READS_FLAGS = re.compile(
    rf"b\.|f?cs(el|et|inc|inv|neg)|cin[cv]|cneg|f?ccm|adc|sbc|(b|mov\w?|add|sub|mvn)({_CONDITION})$"
)
_ACCUMULATES = re.compile(r"(v|[suf]|us|su|[sv]qr?d)?(m?ml[as]|dot|aba|adal|padal|r?sra|fm[as]$)")
_MERGES = re.compile(r"mov[kt]|v?(bsl|bit|bif|tbx|sli|sri)|bf[ix]|\w*n2$")
_EXCHANGES = re.compile(r"v(zip|uzp|trn|swp)")


@dataclass(frozen=True)
class Instruction:
    unit: str  # "load", "store", "vector", "integer" or "branch"
    bits: int  # Computed or moved.
    latency: int  # On the in-order cores.
    sources: tuple[str, ...]
    results: tuple[str, ...] = ()
    accumulators: tuple[str, ...] = ()  # Integer sums that one such instruction forwards to the next.
    advances: str | None = None  # An address register that is written back.
    fills_vector: bool = False  # Brings data into a vector register from outside.


@lru_cache(maxsize=1 << 16)
def decode(text: str, aarch64: bool) -> Instruction:
    mnemonic, _, rest = text.partition(" ")
    name = mnemonic if mnemonic.startswith("b.") else mnemonic.partition(".")[0]
    flags = (FLAGS,) if _READS_FLAGS.match(name) else ()
    operands = _OPERAND.findall(rest)
    if is_branch(text):
        return Instruction("branch", 0, 1, _registers(operands[:1], aarch64) + flags)
    if _LOAD.match(name) or _STORE.match(name):
        return _transfer(mnemonic, operands, aarch64)
    written = 0 if _COMPARE.match(name) else 2 if _writes_two(name, operands, aarch64) else 1
    results, sources = _registers(operands[:written], aarch64), _registers(operands[written:], aarch64) + flags
    if _COMPARE.match(name) or _SETS_FLAGS.match(name):
        results += (FLAGS,)
    if not any(register[0] == "v" for register in results + sources):
        latency = 8 if "div" in name else 3 if MULTIPLIES.search(name) else 1
        return Instruction("integer", 64, latency, sources + (results if _MERGES.match(name) else ()), results)

    floating = (name[0] == "f" or ".f" in mnemonic or "cvt" in name) and "mov" not in name
    lane = "[" in operands[0]
    accumulators = results if _ACCUMULATES.match(name) else ()
    if lane or _MERGES.match(name) or _EXCHANGES.match(name) or (floating and accumulators):
        sources, accumulators = sources + results, ()
    latency = in_order_latency(name, floating)
    bits = max(_bits(operand) for operand in operands if operand[0] != "{")
    fills = any(register[0] == "r" for register in sources)
    return Instruction("vector", bits, latency, sources, results, accumulators, fills_vector=fills)


def is_branch(text: str) -> bool:
    return bool(_BRANCH.match(text.partition(" ")[0]))


def stack_accesses(texts: Sequence[str], aarch64: bool) -> list[tuple[int, int]]:
    """For each instruction, how many vector and scalar registers it moves to or from the stack."""
    stack = {"sp"}
    counts = []
    for text in texts:
        if len(stack) == 1 and not _NAMES_STACK.search(text):  # Most code, which need not be decoded.
            counts.append((0, 0))
            continue
        op = decode(text, aarch64)
        addressed = op.unit in ("load", "store") and op.sources[0] in stack
        vector = any(register[0] == "v" for register in op.sources + op.results)
        counts.append((0, 0) if not addressed else (-(-op.bits // 128), 0) if vector else (0, -(-op.bits // 64)))
        derived = text.startswith(("add ", "sub ", "mov ")) and len(op.sources) == 1 and op.sources[0] in stack
        stack = (stack.union(op.results) if derived else stack.difference(op.results)) | {"sp"}
    return counts


def _writes_two(name: str, operands: list[str], aarch64: bool) -> bool:
    to_scalars = name == "vmov" and len(operands) == 3 and operands[0][0] in "rl"
    return not aarch64 and (to_scalars or bool(_EXCHANGES.match(name) or re.match(r"[su]m(ull|lal)", name)))


def _transfer(mnemonic: str, operands: list[str], aarch64: bool) -> Instruction:
    """A load or a store. Its first source is its base address."""
    at = next((place for place, operand in enumerate(operands) if operand[0] == "["), None)
    if at is not None:
        data, address = operands[:at], operands[at:]
    elif operands[-1][0] == "{":
        data, address = operands[-1:], operands[:-1] or ["sp!"]
    else:
        data, address = operands[:1], []
    moved, sources = _registers(data, aarch64), _registers(address, aarch64) or ("pc",)
    advances = sources[0] if len(address) > 1 or "!" in "".join(address) else None
    partial = "[" in "".join(data)
    one_element = partial or bool(re.match(r"ld\dr", mnemonic))
    bits = 64 if one_element else sum(_bits(part) for part in ",".join(data).split(","))
    if _STORE.match(mnemonic):
        return Instruction("store", bits, 1, sources + moved, advances=advances)
    fills = any(register[0] == "v" for register in moved)
    merged = moved if partial and "[]" not in data[0] else ()
    return Instruction("load", bits, 3 + one_element, sources + merged, moved, advances=advances, fills_vector=fills)


def _registers(operands: Sequence[str], aarch64: bool) -> tuple[str, ...]:
    """Names under which overlapping registers are equal. On 32-bit Arm those are the 64-bit halves."""
    names: list[str] = []
    for found in _REGISTER.finditer(",".join(operands)):
        bank, number = found[1], int(found[2] or 0)
        if not bank:
            names += {"sp": ["sp"], "lr": ["r14"]}.get(found[0], [])
        elif bank in "xwr":
            names.append(f"r{number}")
        elif aarch64 or bank == "d":
            names.append(f"v{number}")
        else:
            names += [f"v{2 * number}", f"v{2 * number + 1}"] if bank == "q" else [f"v{number // 2}"]
    return tuple(names)


def _bits(operand: str) -> int:
    found = _REGISTER.search(operand)
    if not found:
        return 0
    if found[4]:
        return int(found[3] or 1) * _BITS[found[4]]
    return _BITS.get(found[1], 32)
