"""Runs one intrinsic on the simulator."""

from typing import Any

import numpy as np

from workbench.catalogue import registers
from workbench.catalogue.records import Intrinsic, find
from workbench.catalogue.registers import VECTOR_BYTES
from workbench.catalogue.wrapper import SLOT_BYTES, compile_wrappers, core_for, kind_of, result_types
from workbench.errors import OperandError, TargetError
from workbench.execution.calling import run_functions
from workbench.execution.failures import Crash
from workbench.targets.paths import Path


def run(q6_name: str, /, *operands: Any) -> Any:
    """The lanes that a register-to-register integer intrinsic gives for `operands`, on 128-byte vectors under QEMU.

    An operand is a number for each lane, or one for them all. A pair is its low vector and then its high one,
    and a predicate is a bool for each byte. An intrinsic with a carry returns its result and the new carry.
    """
    intrinsic = find(q6_name)
    if intrinsic.touches_memory or intrinsic.floating_point:
        why = "accesses memory" if intrinsic.touches_memory else "works on floating point"
        raise TargetError(f"Only register-to-register integer intrinsics can be run, and {q6_name} {why}.")
    slots, immediates = _encode(intrinsic, operands)
    core, results = core_for(intrinsic.first_version, VECTOR_BYTES), result_types(intrinsic)
    machine_code = compile_wrappers([intrinsic], core, immediates)
    try:
        [[_, data]] = run_functions(machine_code, core, Path.HVX, [(q6_name, [slots, bytes(2 * SLOT_BYTES)])])
    except Crash as crash:
        raise TargetError(f"This QEMU cannot run {q6_name}, which came with v{core.version}.") from crash
    plain = _plain_lanes(intrinsic, operands)
    values = [registers.decode(name, data[n * SLOT_BYTES :], plain) for n, name in enumerate(results)]
    return values[0] if len(values) == 1 else tuple(values)


def _plain_lanes(intrinsic: Intrinsic, operands: tuple[Any, ...]) -> np.dtype:
    """A result that states no lanes takes those of the first such operand."""
    for type_name, value in zip(intrinsic.operands, operands, strict=True):
        if type_name in ("vector", "pair"):
            return registers.lane_dtype(type_name, value)
    return np.dtype("uint8")


def _encode(intrinsic: Intrinsic, operands: tuple[Any, ...]) -> tuple[bytes, list[int]]:
    """The operands' slots in memory, and the immediates among them."""
    if len(operands) != len(intrinsic.operands):
        raise OperandError(
            f"{intrinsic.q6_name} takes {len(intrinsic.operands)} operands ({', '.join(intrinsic.operands)}), "
            f"not {len(operands)}."
        )
    slots, immediates = b"", []
    for position, (type_name, value) in enumerate(zip(intrinsic.operands, operands, strict=True), 1):
        label = f"Operand {position} of {intrinsic.q6_name} ({type_name})"
        if kind_of(type_name) == "immediate":
            immediates.append(registers.immediate(type_name, value, label))
        else:
            slots += registers.encode(type_name, value, label)
        slots = slots.ljust(position * SLOT_BYTES, b"\0")
    return slots or bytes(SLOT_BYTES), immediates
