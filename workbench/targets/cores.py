"""The cores that can be tuned for. Each is one record."""

import platform
from dataclasses import dataclass
from functools import cache

from workbench.errors import TargetError
from workbench.targets import timing
from workbench.targets.paths import BASELINES, Path


@dataclass(frozen=True)
class Architecture:
    name: str  # Also the suffix of its QEMU program.
    triple: str
    pointer_bits: int

    def __reduce__(self) -> str:
        return self.name.upper()  # The global below, so that `is` holds in a worker too.


HEXAGON = Architecture("hexagon", "hexagon-unknown-linux-musl", 32)
AARCH64 = Architecture("aarch64", "aarch64-unknown-linux-gnu", 64)
ARM = Architecture("arm", "armv7a-unknown-linux-gnueabihf", 32)
X86_64 = Architecture("x86_64", "x86_64-unknown-linux-gnu", 64)


@dataclass(frozen=True)
class Target:
    name: str
    arch: Architecture
    cpu: str  # The core that LLVM schedules for.
    vector_paths: tuple[Path, ...]
    version: int = 0  # Hexagon's architecture version.
    hvx_bytes: int = 0
    model: timing.Timing | None = None  # The host has none: it is timed.

    @property
    def paths(self) -> tuple[Path, ...]:
        return (*BASELINES, *self.vector_paths)

    def require(self, path: Path) -> None:
        if path not in self.paths:
            names = ", ".join(str(own.name) for own in self.paths)
            raise TargetError(f"{self.name} cannot run the {path.name} path. It has {names}.")


def _hexagon(version: int, hvx_bytes: int = 128) -> Target:
    name = f"hexagon-v{version}" + ("-64b" if hvx_bytes == 64 else "")
    model = timing.hexagon(version, hvx_bytes)
    return Target(name, HEXAGON, f"hexagonv{version}", (Path.HVX,), version, hvx_bytes, model)


_NEON = (Path.NEON,)
_DOTPROD = (*_NEON, Path.NEON_DOTPROD)
_I8MM = (*_DOTPROD, Path.NEON_I8MM)

CORES = (
    *(_hexagon(version) for version in (60, 62, 65, 66, 68, 69, 73, 75, 79)),
    *(_hexagon(version, 64) for version in (60, 62, 65, 66)),
    Target("cortex-a7", ARM, "cortex-a7", _NEON, model=timing.A7),
    Target("cortex-a15", ARM, "cortex-a15", _NEON, model=timing.A15),
    Target("cortex-a53", AARCH64, "cortex-a53", _NEON, model=timing.A53),
    Target("cortex-a72", AARCH64, "cortex-a72", _NEON, model=timing.A72),
    Target("cortex-a55", AARCH64, "cortex-a55", _DOTPROD, model=timing.A55),
    Target("cortex-a76", AARCH64, "neoverse-n1", _DOTPROD, model=timing.A76),  # LLVM schedules its own as an A57.
    Target("neoverse-n1", AARCH64, "neoverse-n1", _DOTPROD, model=timing.N1),
    Target("cortex-a510", AARCH64, "cortex-a510", _I8MM, model=timing.A510),
    Target("cortex-x2", AARCH64, "cortex-x2", _I8MM, model=timing.X2),
    Target("neoverse-v1", AARCH64, "neoverse-v1", _I8MM, model=timing.V1),
    Target("neoverse-v2", AARCH64, "neoverse-v2", _I8MM, model=timing.V2),
)

_HOST_FEATURES = {
    Path.NEON: (),
    Path.NEON_DOTPROD: ("dotprod",),
    Path.NEON_I8MM: ("dotprod", "i8mm"),
    Path.AVX2: ("avx2", "fma"),
    Path.AVX512_VNNI: ("avx512bw", "avx512dq", "avx512vl", "avx512vnni"),
}


@cache
def host() -> Target:
    from llvmlite import binding

    machine = platform.machine().lower()
    if machine not in ("x86_64", "amd64", "aarch64", "arm64"):
        raise TargetError(f"The host target needs an x86-64 or 64-bit Arm machine, and this is {machine}.")
    arch, paths = (X86_64, (Path.AVX2, Path.AVX512_VNNI)) if "x86" in machine or "amd" in machine else (AARCH64, _I8MM)
    features = binding.get_host_cpu_features()
    present = tuple(path for path in paths if all(features.get(name) for name in _HOST_FEATURES[path]))
    return Target("host", arch, binding.get_host_cpu_name(), present)


def find_target(name: str | Target) -> Target:
    if isinstance(name, Target):
        return name
    wanted = str(name).strip().lower()
    if wanted == "host":
        return host()
    for core in CORES:
        if core.name == wanted:
            return core
    raise TargetError(f"Unknown target {name!r}. Choose from {', '.join(core.name for core in CORES)} and host.")
