"""The compiler's entry points, and the order of its passes."""

import sys
from dataclasses import dataclass, replace
from functools import lru_cache

from workbench.compiler import llvm, report
from workbench.compiler.algebra.plan import Plan
from workbench.compiler.baseline import build_baseline
from workbench.compiler.checks import check_schedule, check_stack, require_support
from workbench.compiler.code import Code, Estimate
from workbench.compiler.emit import interface
from workbench.compiler.emit.emulation import EmulatedVectors
from workbench.compiler.emit.hexagon import HexagonVectors
from workbench.compiler.emit.lookups import Arm64Vectors, ArmVectors, X86Vectors
from workbench.compiler.emit.pointers import SteppingVectors
from workbench.compiler.emit.scalars import Nest, Scalars
from workbench.compiler.emit.text import Function, Module
from workbench.compiler.emit.vectors import Vectors
from workbench.compiler.ordering.columns import prefetch_columns
from workbench.compiler.ordering.cores import in_order_core
from workbench.compiler.ordering.placement import Placement
from workbench.compiler.ordering.prefetch import add_prefetches
from workbench.compiler.ordering.program import Body
from workbench.compiler.schedule import Schedule
from workbench.compiler.storage import Storage
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.loops import stage_loops
from workbench.compiler.vector.packing import Packer
from workbench.compiler.vector.permutes import HvxValues
from workbench.compiler.vector.values import Values
from workbench.instructions.sets import InstructionSet, instruction_set
from workbench.language import limits
from workbench.language.workload import Workload
from workbench.targets.cores import AARCH64, ARM, HEXAGON, X86_64, Target, host
from workbench.targets.paths import BASELINES, Path

EMITTERS: dict[object, type[Vectors]] = {
    HEXAGON: HexagonVectors,
    AARCH64: Arm64Vectors,
    ARM: ArmVectors,
    X86_64: X86Vectors,
}

_FRAMES_FOR_EACH_OPERATION = 50


@dataclass(frozen=True)
class _Program:
    isa: InstructionSet
    storage: Storage
    bodies: list[Body]
    packing: list[Nest]
    keeps_order: bool  # Whether the instructions are scheduled already.


def build(
    workload: Workload, target: Target, path: Path, schedule: Schedule | None = None, symbol: str = "kernel"
) -> Code:
    """Compiles one variant. Choices that the schedule leaves out take their defaults."""
    require_support(workload, target, path)
    _allow_deep_expressions()
    if path in BASELINES:
        return build_baseline(workload, target, path, symbol)
    schedule = Schedule(schedule)
    program = _lower(workload, target, path, schedule)
    ir = _write(program, workload, target, path, symbol, EMITTERS[target.arch])
    return Code(
        workload,
        target,
        path,
        schedule,
        symbol,
        program.storage.sizes["packed"],
        program.storage.sizes["scratch"],
        llvm.compile_object(ir, target, path),
        ir,
        "\n".join(line for body in program.bodies for line in report.loop_nest(body)),
        tuple(access for body in program.bodies for access in report.accesses(body, {})),
        report.instructions(program.bodies),
        report.fallbacks(program.bodies),
    )


def emulate(code: Code) -> Code:
    """The same instructions at the same width, each written as its meaning, for this machine to run."""
    if code.path in BASELINES:
        return build(code.workload, host(), code.path, symbol=code.symbol)
    program = _lower(code.workload, code.target, code.path, code.schedule)
    machine, path = replace(host(), hvx_bytes=code.target.hvx_bytes), host().paths[-1]
    ir = _write(program, code.workload, machine, path, code.symbol, EmulatedVectors)
    return replace(code, target=machine, path=path, llvm_ir=ir, object=llvm.compile_object(ir, machine, path))


def estimate(workload: Workload, target: Target, path: Path, schedule: Schedule) -> Estimate:
    """A bound from the selected instructions alone, at a fraction of the cost of compiling."""
    require_support(workload, target, path)
    _allow_deep_expressions()
    program = _lower(workload, target, path, schedule)
    return report.estimate(program.bodies, program.isa)


def _allow_deep_expressions() -> None:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_FOR_EACH_OPERATION * limits.NESTING))


@lru_cache(maxsize=8)
def _lower(workload: Workload, target: Target, path: Path, schedule: Schedule) -> _Program:
    isa = instruction_set(target, path)
    check_schedule(schedule, isa)
    plan = Plan(workload, isa, schedule)
    storage = Storage(workload, isa.vector_bytes if isa.aligned_memory else 1)
    values = HvxValues() if isa.arch == HEXAGON else Values()
    core = in_order_core(isa)
    stages = []
    packing: list[Nest] = []
    for planned in plan.stages:
        choices, packer = planned.choices, Packer(values)
        context = Context(isa, choices, values, storage, packer, pipelines=bool(core and choices.pipeline))
        items = stage_loops(context, planned.stage)
        packing += packer.lay_out(storage, min(isa.vector_bytes, 16))
        stages.append((Placement(context, core).stage(items), choices))
    check_stack((body for body, _ in stages), isa)
    sizes = {home.buffer: tensor.nbytes for tensor, home in storage.given.items() if tensor.role == "input"}
    for body, choices in stages:
        if isa.aligned_memory and choices.prefetch:
            add_prefetches(body, values, sizes | storage.sizes, choices.prefetch)
        elif choices.prefetch:
            prefetch_columns(body, values, choices.prefetch, choices.rows)
    return _Program(isa, storage, [body for body, _ in stages], packing, keeps_order=core is not None)


def _write(
    program: _Program, workload: Workload, target: Target, path: Path, symbol: str, emitter: type[Vectors]
) -> str:
    keeps_order, steps_pointers = (
        program.keeps_order and emitter is not EmulatedVectors,
        issubclass(emitter, SteppingVectors),
    )
    module = Module(llvm.function_attributes(target, path, keeps_order, steps_pointers))
    function = Function(module, target.arch.pointer_bits, counts_down=emitter is Arm64Vectors)
    if program.isa.aligned_memory:
        interface.refuse_misaligned(function, workload, program.isa.vector_bytes)
    vectors = emitter(Scalars(function, program.storage), program.isa)
    for body in program.bodies:
        vectors.run(body)
        function.forget()
    interface.define_kernel(function, workload, symbol)
    interface.define_pack(module, target.arch.pointer_bits, workload, program.storage, program.packing, symbol)
    return str(module)
