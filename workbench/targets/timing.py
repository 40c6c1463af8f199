"""The parameters of the cycle models. docs/measurement.md says where each figure comes from."""

import re
from dataclasses import dataclass, replace
from functools import cache

KB, MB = 1 << 10, 1 << 20


@dataclass(frozen=True)
class Hvx:
    """A Hexagon thread, which commits a packet at a time."""

    packet_cycles: int = 2
    store_to_load: int = 15  # Packets between a vector store and a load of the same address.
    permute_shifts: bool = False


@dataclass(frozen=True)
class InOrder:
    """A two-wide Arm core."""

    vector_bits: int = 128  # Computed in a cycle.
    load_bits: int = 64
    store_bits: int = 128
    pairs_vector: bool = True  # Whether anything can issue beside a vector operation,
    pairs_vector_load: bool = True  # and whether that may be a load or a move into a vector register.


MULTIPLIES = re.compile(r"mul|ml[as]|dot|madd|msub")
# The first that matches gives the latency, after LLVM's schedule for the A55. The rest take 2.
_LATENCIES = (
    (13, re.compile(r"div|sqrt")),
    (4, re.compile(rf"{MULTIPLIES.pattern}|q\w*(xtu?n|shru?n|movu?n|sh[lu])|r(add|sub)hn|aba|adal")),
    (3, re.compile(r"^[suv]q|rsh|sra|(add|sub)([lwpv]|hn)|padd|ab[ds]|(min|max)[pv]")),
)


@cache
def in_order_latency(mnemonic: str, is_float: bool) -> int:
    """The cycles from a NEON instruction to one that uses its result."""
    return max(next((cycles for cycles, pattern in _LATENCIES if pattern.search(mnemonic)), 2), 4 * is_float)


@dataclass(frozen=True)
class Mca:
    """A core that llvm-mca simulates, by LLVM's name for its schedule."""

    cpu: str
    width: int  # Operations that the schedule dispatches in a cycle.


@dataclass(frozen=True)
class Link:
    """The way from a cache to whatever lies beyond it."""

    latency: int
    bytes_per_cycle: float


@dataclass(frozen=True)
class Cache:
    size: int
    ways: int
    beyond: Link


@dataclass(frozen=True)
class Memory:
    line: int
    caches: tuple[Cache, ...]  # Nearest first.
    overlap: int  # Misses that can be waited for together,
    window: int  # if they issue within this many cycles.
    backlog: int  # Cycles of queued transfers past which a store or a prefetch waits.
    hidden: int = 0  # Cycles of a miss that out-of-order execution fills with other work.
    streams: int = 0  # Ascending streams that the hardware prefetcher follows.


@dataclass(frozen=True)
class Peak:
    """The most that a core does in a cycle."""

    loaded_bytes: int
    integer_products: int
    float_products: int


@dataclass(frozen=True)
class Timing:
    pipeline: Hvx | InOrder | Mca
    memory: Memory
    vector_bytes: int
    peak: Peak


def hexagon(version: int, hvx_bytes: int) -> Timing:
    bus = Link(142, 16) if version <= 66 else Link(142, 10.5)
    l2 = Cache(512 * KB if version <= 65 else MB, 8, bus)
    memory = Memory(hvx_bytes, (l2,), overlap=9, window=18, backlog=round(3 * 8 * KB / bus.bytes_per_cycle))
    products = hvx_bytes * 3 // 2 if version >= 68 else hvx_bytes  # With v6mpy, or two vrmpy in a packet.
    return Timing(Hvx(permute_shifts=version >= 79), memory, hvx_bytes, Peak(hvx_bytes // 2, products, hvx_bytes // 4))


def _little(l2: int, l3: int = 0) -> Memory:
    outer = _outer(l2, l3, Link(30, 8), Link(180, 4))
    return Memory(64, (Cache(32 * KB, 4, Link(10, 16)), *outer), overlap=3, window=8, backlog=256, streams=6)


def _big(l1: int, l2: int, l3: int = 0) -> Memory:
    outer = _outer(l2, l3, Link(35, 16), Link(250, 8))
    caches = (Cache(l1, 4, Link(8, 32)), *outer)
    return Memory(64, caches, overlap=8, window=40, backlog=256, hidden=20, streams=16)


def _outer(l2: int, l3: int, to_l3: Link, to_memory: Link) -> tuple[Cache, ...]:
    return (Cache(l2, 8, to_l3), Cache(l3, 16, to_memory)) if l3 else (Cache(l2, 8, to_memory),)


A7 = Timing(InOrder(vector_bits=64, store_bits=64, pairs_vector=False), _little(512 * KB), 16, Peak(8, 8, 2))
A53 = Timing(InOrder(pairs_vector_load=False), _little(512 * KB), 16, Peak(8, 16, 4))
A55 = Timing(InOrder(), _little(128 * KB, 2 * MB), 16, Peak(8, 16, 4))
A510 = Timing(Mca("cortex-a510", 3), _little(128 * KB, 4 * MB), 16, Peak(32, 64, 8))
A72 = Timing(Mca("cortex-a57", 3), _big(32 * KB, MB), 16, Peak(16, 8, 4))
A15 = A72  # LLVM has no schedule for the A15 itself. The A57 has the same pipelines.
A76 = Timing(Mca("neoverse-n1", 3), _big(64 * KB, 256 * KB, 2 * MB), 16, Peak(32, 32, 8))
N1 = replace(A76, memory=_big(64 * KB, MB, 2 * MB))
X2 = Timing(Mca("cortex-x2", 6), _big(64 * KB, MB, 4 * MB), 16, Peak(48, 128, 16))
V1 = Timing(Mca("neoverse-v1", 8), _big(64 * KB, MB, 4 * MB), 16, Peak(48, 128, 16))
V2 = replace(X2, pipeline=Mca("neoverse-v2", 6))
