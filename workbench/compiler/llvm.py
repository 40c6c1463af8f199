"""The one place that calls LLVM. Its errors abort the process, so run untried code generation in a worker."""

from functools import cache, lru_cache

from llvmlite import binding

from workbench.targets.cores import AARCH64, ARM, HEXAGON, Target
from workbench.targets.paths import Path

VERSION = ".".join(map(str, binding.llvm_version_info))

_OPTIONS = (
    "-ifcvt-limit=0",  # The If Converter crashes on pipelined loops over vector pairs.
    "-hexagon-opt-spill=false",  # It can take the last free vector register, which spilling a predicate then needs.
    "-hexagon-commgep=false",  # It moves pointer arithmetic to where no packet has room for it.
    "-hexagon-autohvx",  # Lets the STANDARD baseline use HVX.
    "-hexagon-vector-combine=false",  # It regroups loads and stores, and reads past the ends of arrays.
)
_MANY_LOADS = 400
_KEEP_ORDER, _KEEP_POINTERS = '"workbench-keep-order"', '"workbench-keep-pointers"'
_REORDERING = ("enable-misched", "enable-post-misched", "enable-pipeliner", "aarch64-enable-ldst-opt")
# These track each bit of each register, which takes most of LLVM's time and gains selected vector code nothing.
_SLOW_ON_HVX = ("hexagon-bit", "hexagon-insert", "hexagon-loop-resched", "rdf-opt")
_PATH_FEATURES = {
    Path.NEON_DOTPROD: "+dotprod",
    Path.NEON_I8MM: "+dotprod,+i8mm",
    Path.AVX2: "+avx2,+fma,+bmi,+bmi2,+popcnt",
    Path.AVX512_VNNI: "+avx2,+fma,+bmi,+bmi2,+popcnt,+avx512f,+avx512bw,+avx512dq,+avx512vl,+avx512vnni",
}


@cache
def _start() -> None:
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    for option in _OPTIONS:
        binding.set_option("workbench", option)


def cpu_and_features(target: Target, path: Path) -> tuple[str, str]:
    """What LLVM may use. Off Hexagon the core only guides scheduling, so a path runs on every core that has it."""
    if target.arch == HEXAGON:
        return target.cpu, f"+hvxv{target.version},+hvx-length{target.hvx_bytes}b,-small-data"
    if target.arch == ARM:
        return "generic", "+neon,+vfp4"  # All that the A7 and A15 share.
    if target.arch == AARCH64:
        return "generic", ",".join(filter(None, ("+neon", _PATH_FEATURES.get(path))))
    return "x86-64", _PATH_FEATURES.get(path, "")


def function_attributes(target: Target, path: Path, keeps_order: bool = False, steps_pointers: bool = False) -> str:
    """The attributes that every generated function carries."""
    cpu, features = cpu_and_features(target, path)
    order = f"{_KEEP_ORDER} " * keeps_order + f"{_KEEP_POINTERS} " * steps_pointers
    return (
        f'{order}nounwind "no-builtins" "target-cpu"="{cpu}" "tune-cpu"="{target.cpu}" "target-features"="{features}"'
    )


@cache
def _machine(target: Target, path: Path) -> binding.TargetMachine:
    _start()
    cpu, features = cpu_and_features(target, path)
    return binding.Target.from_triple(target.arch.triple).create_target_machine(
        cpu=cpu, features=features, opt=3, reloc="pic", codemodel="small"
    )


def _module(ir: str, target: Target, path: Path) -> binding.ModuleRef:
    keeps_order = _KEEP_ORDER in ir
    switches = dict.fromkeys((*_REORDERING, *_SLOW_ON_HVX), not keeps_order)
    switches |= dict.fromkeys(("disable-post-ra", "disable-hexagon-amodeopt"), keeps_order)
    switches["disable-lsr"] = _KEEP_POINTERS in ir
    for name, value in switches.items():  # LLVM has these for the whole process only, so each module sets them all.
        binding.set_option("workbench", f"-{name}={str(value).lower()}")
    # On 32-bit Arm, the search for post-increments can take minutes in a block with hundreds of loads.
    binding.set_option("workbench", f"-arm-max-base-updates-to-check={64 if ir.count(' load ') < _MANY_LOADS else 2}")
    binding.set_option("workbench", f"-pre-RA-sched={'source' if keeps_order else 'default'}")
    module = binding.parse_assembly(
        f'target triple = "{target.arch.triple}"\ntarget datalayout = "{_machine(target, path).target_data}"\n{ir}'
    )
    module.verify()
    return module


def optimise(ir: str, target: Target, path: Path, vectorise: bool) -> str:
    """`ir` after LLVM's -O3 passes, with or without its vectorisers."""
    module = _module(ir, target, path)
    tuning = binding.create_pipeline_tuning_options(speed_level=3)
    only_as_hinted = vectorise and target.arch == HEXAGON  # See emit/hints.py.
    binding.set_option("workbench", f"-force-vector-width={target.hvx_bytes if only_as_hinted else 0}")
    binding.set_option("workbench", f"-enable-epilogue-vectorization={str(not only_as_hinted).lower()}")
    tuning.loop_vectorization = tuning.loop_unrolling = vectorise
    tuning.slp_vectorization = vectorise and not only_as_hinted
    builder = binding.create_pass_builder(_machine(target, path), tuning)
    builder.getModulePassManager().run(module, builder)
    return str(module)


@lru_cache(maxsize=64)  # Many schedules come to the same code.
def compile_object(ir: str, target: Target, path: Path) -> bytes:
    """A position-independent ELF object from the text of a module."""
    return _machine(target, path).emit_object(_module(ir, target, path))


def compile_assembly(ir: str, target: Target, path: Path) -> str:
    return _machine(target, path).emit_assembly(_module(ir, target, path))
