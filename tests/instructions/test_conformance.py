"""Runs every table entry as a real instruction, on extreme values, against the meaning that the entry states."""

import re
import zlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from workbench.compiler import llvm
from workbench.compiler.build import EMITTERS
from workbench.compiler.emit.scalars import Scalars
from workbench.compiler.emit.text import Function, Module
from workbench.compiler.ordering.program import Body
from workbench.compiler.vector.values import Values
from workbench.execution.calling import run_functions
from workbench.instructions import meanings
from workbench.instructions.sets import instruction_set
from workbench.language import canonical, graph
from workbench.language.oracle import evaluate
from workbench.targets.cores import X86_64, Target, find_target, host
from workbench.targets.paths import Path

ROUNDS = 48
ROOM = 256  # Bytes for each operand in each round.
SETS = [
    ("hexagon-v66", Path.HVX),
    ("cortex-x2", Path.NEON_I8MM),
    ("cortex-a7", Path.NEON),
    *(("host", path) for path in host().vector_paths if path >= Path.AVX2),
]


def lanes_of(entry, isa):
    return isa.lanes(entry.widths[0 if entry.paired else 1])


def registered(entry):
    both = zip(entry.operands, entry.variables, strict=True)
    return [(operand, leaves) for operand, leaves in both if operand.form != "immediate"]


def function_for(entry, shift, isa, module, symbol):
    values, lanes, step = Values(), lanes_of(entry, isa), graph.axis("round", ROUNDS)
    offset, args = canonical.mul(step, ROOM), []

    def load(position, size, start=0, is_scalar=False):
        unit = size if is_scalar else 1
        return values.make("load", size, (), (f"a{position}", size, unit), canonical.add(offset, start), is_scalar)

    for position, (operand, _) in enumerate(registered(entry)):
        size = lanes * operand.count * operand.dtype.size
        size = {"scalar pair": isa.vector_bytes, "window": 2 * isa.vector_bytes}.get(operand.form, size)
        if operand.form == "scalar":
            args.append(load(position, 4, is_scalar=True))
        elif size > isa.vector_bytes:
            args.append(values.join(load(position, size // 2), load(position, size // 2, size // 2)))
        else:
            args.append(load(position, size))
    result = values.make("apply", lanes * entry.result.size, args, (entry, shift))
    parts = [values.part(result, 0), values.part(result, 1)] if result.size > isa.vector_bytes else [result]
    stores = [
        values.make("store", 0, [part], ("out", part.size, 1), canonical.add(offset, k * part.size))
        for k, part in enumerate(parts)
    ]
    function = Function(module, isa.arch.pointer_bits)
    emitter = EMITTERS[isa.arch](Scalars(function, SimpleNamespace(constants={})), isa)
    emitter.run(Body(step, range(ROUNDS), list(graph.walk(stores))))
    function.write("ret i32 0")
    function.define(f"i32 @{symbol}({''.join(f'ptr %a{k}, ' for k in range(len(args)))}ptr %out)")


def extremes(operand, shape, rng):
    if operand.dtype.is_float:
        special = np.array([0, -0.0, 0.5, 1.5, -2.5, 1, -1, 32767.5, 65535.5, 2**23 + 1, 2**31, -(2**31), 2**32, 1e20])
        return np.where(rng.random(shape) < 0.6, rng.choice(special, shape), rng.normal(0, 300, shape)).astype("f4")
    lo, hi = operand.range
    special = np.clip(np.array([lo, lo + 1, -1, 0, 1, 2, hi // 2, hi // 2 + 1, hi - 1, hi]), lo, hi)
    drawn = rng.integers(lo, hi, shape, endpoint=True)
    drawn = np.clip(drawn >> rng.integers(0, operand.dtype.bits, shape) * rng.integers(0, 2, shape), lo, hi)
    return np.where(rng.random(shape) < 0.5, rng.choice(special, shape), drawn).astype(operand.dtype.numpy)


def in_registers(lanes, entry, bits, isa):
    """Lanes in the order that registers hold them: a dealt pair has the even lanes first."""
    dealt = isa.deals_lanes and entry.widths[0] < entry.widths[1] == bits
    return np.concatenate([lanes[:, ::2], lanes[:, 1::2]], axis=1) if dealt else lanes


def case_for(entry, shift, isa):
    """The operands' bytes, and the result that the meaning gives."""
    rng, lanes = np.random.default_rng(zlib.crc32(repr(entry).encode())), lanes_of(entry, isa)
    buffers, given = [], {}
    for operand, leaves in registered(entry):
        data = extremes(operand, (ROUNDS, lanes if operand.is_vector else 1, operand.count), rng)
        if operand.form == "window":
            row = extremes(operand, (ROUNDS, lanes + 2), rng)
            data = np.stack([row[:, k : k + lanes] for k in range(3)], axis=-1)
        given |= {leaf: data[..., k] for k, leaf in enumerate(leaves)}
        if operand.form in ("pair", "window"):
            data = data[..., [0, -1]].transpose(0, 2, 1)
        elif operand.form == "scalar":
            data = np.tile(data, 32 // operand.lane_bits)
        else:
            data = in_registers(data, entry, operand.lane_bits, isa) if operand.is_vector else data
        rows = np.ascontiguousarray(data).reshape(ROUNDS, -1).view("u1")
        buffers.append(np.pad(rows, ((0, 0), (0, ROOM - rows.shape[1]))).tobytes())
    expected = evaluate(entry.written(shift), given)
    error = getattr(expected, "error", 0)
    values = np.broadcast_to(getattr(expected, "value", expected), (ROUNDS, lanes)).astype(entry.result.numpy)
    return buffers, in_registers(values, entry, entry.result.bits, isa), error


def module_for(entries, target, path):
    """A function for each entry, at each end of its immediate's range."""
    isa = instruction_set(target, path)
    tried = [(entry, shift) for entry in entries for shift in (entry.shift.range if entry.shift else [None])]
    module = Module(llvm.function_attributes(target, path))
    for k, (entry, shift) in enumerate(tried):
        function_for(entry, shift, isa, module, f"entry{k}")
    return tried, str(module)


def disagreements(entries, target, path):
    """Each entry whose instruction does not do what the entry says."""
    tried, module = module_for(entries, target, path)
    cases = [case_for(entry, shift, instruction_set(target, path)) for entry, shift in tried]
    calls = [(f"entry{k}", [*buffers, bytes(ROUNDS * ROOM)]) for k, (buffers, _, _) in enumerate(cases)]
    replies = run_functions(llvm.compile_object(module, target, path), target, path, calls)
    found = []
    for (entry, shift), (_, expected, error), reply in zip(tried, cases, replies, strict=True):
        actual = np.frombuffer(reply[-1], expected.dtype).reshape(ROUNDS, -1)[:, : expected.shape[1]]
        with np.errstate(invalid="ignore"):
            close = np.abs(actual - expected) <= error if entry.result.is_float else False
        if not ((actual == expected) | close | ((actual != actual) & (expected != expected))).all():
            found.append(f"{entry} with {shift} gives wrong values")
    return found


@pytest.mark.parametrize(
    ("target", "path"),
    [
        (find_target("cortex-x2"), Path.NEON_I8MM),
        (find_target("cortex-a7"), Path.NEON),
        *((Target("host", X86_64, "znver4", (path,)), path) for path in (Path.AVX2, Path.AVX512_VNNI)),
    ],
)
def test_every_entry_compiles_to_the_instruction_that_it_names(target, path):
    """On Hexagon the mnemonic is the intrinsic's own name. At its ends, a shift may become a cheaper instruction."""
    tried, module = module_for(instruction_set(target, path).entries, target, path)
    listings = re.split(r"^entry\d+:", llvm.compile_assembly(module, target, path), flags=re.MULTILINE)[1:]
    for (entry, shift), listing in zip(tried, listings, strict=True):
        assert entry.mnemonic in listing or shift in (1, entry.result.bits - 1, entry.result.bits), entry


@pytest.mark.parametrize(("name", "path"), SETS)
def test_every_entry_does_what_it_says(name, path):
    target = find_target(name)
    assert disagreements(instruction_set(target, path).entries, target, path) == []


def test_a_saturating_instruction_described_as_plain_addition_is_caught():
    target = find_target("hexagon-v66")
    honest = next(entry for entry in instruction_set(target, Path.HVX).entries if entry.mnemonic == "vaddhsat")
    (found,) = disagreements([replace(honest, meaning=meanings.plus)], target, Path.HVX)
    assert "wrong values" in found


@pytest.mark.parametrize("name", ["hexagon-v60", "hexagon-v62-64b", "hexagon-v65"])
def test_older_cores_compile_every_entry_that_they_are_offered(name):
    target = find_target(name)
    isa, module = instruction_set(target, Path.HVX), Module(llvm.function_attributes(target, Path.HVX))
    for k, entry in enumerate(isa.entries):
        function_for(entry, entry.shift and entry.shift.range[0], isa, module, f"entry{k}")
    assert (
        len(isa.entries) < len(instruction_set(find_target("hexagon-v66"), Path.HVX).entries) or name == "hexagon-v65"
    )
    assert llvm.compile_assembly(str(module), target, Path.HVX).count(".Lfunc_end") >= len(isa.entries)
