"""Real C and C++ programs, built against what export wrote and run under QEMU."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

import workbench as wb
from workbench import kernels
from workbench.execution.tools import find_tool
from workbench.export.library import export
from workbench.targets.cores import find_target

SYSROOT = Path("/usr/aarch64-linux-gnu")
STRICT = ["-O1", "-Wall", "-Wextra", "-Werror", "-fuse-ld=lld"]

# All that a program needs to start and end with no C library.
START = r"""
int main(void);
void _start(void) {
    long status = main();
#if defined(__hexagon__)
    __asm__ volatile("r0 = %0; r6 = #94; trap0(#1)" :: "r"(status) : "r0", "r6");
#elif defined(__aarch64__)
    __asm__ volatile("mov x0, %0; mov x8, 94; svc 0" :: "r"(status) : "x0", "x8");
#else
    __asm__ volatile("mov r0, %0; mov r7, #248; svc 0" :: "r"(status) : "r0");
#endif
}
"""


def succeed(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@dataclass
class Toolbox:
    folder: Path

    succeed = staticmethod(succeed)

    def array(self, name, values):
        kind = "float" if values.dtype.kind == "f" else f"{values.dtype}_t"
        return f"static const {kind} {name}[] __attribute__((aligned(128))) = {{{str(values.ravel().tolist())[1:-1]}}};"

    def freestanding(self, source, library, target, triple=None):
        """An executable from `source` and the archive `library` alone."""
        target, program = find_target(target), self.folder / "program"
        (self.folder / "main.c").write_text(source + START)
        flags = [f"--target={triple or target.arch.triple}", "-ffreestanding", "-nostdlibinc", "-fno-pic", "-c"]
        flags += ["-mv66", "-G0"] * bool(target.version)
        succeed(find_tool("clang"), *flags, *STRICT[:-1], f"-I{library.parent}", self.folder / "main.c", "-o", program)
        succeed(find_tool("ld.lld"), "-static", program, library, "-o", program.with_suffix(".elf"))
        image = bytearray(program.with_suffix(".elf").read_bytes())
        if target.version:
            image[36] = 0x66  # QEMU refuses files that are marked as later.
        program.write_bytes(image)
        program.chmod(0o700)
        return program

    def hosted(self, source, *options):
        """A C++ program for AArch64 Linux, with its standard libraries."""
        (self.folder / "main.cc").write_text(source)
        flags = ["--driver-mode=g++", "--target=aarch64-linux-gnu", "-pthread", *STRICT]
        succeed(find_tool("clang"), *flags, self.folder / "main.cc", *options, "-o", self.folder / "program")
        return self.folder / "program"

    def run(self, program, arch, *arguments, cpu=None):
        options = [*(["-cpu", cpu] if cpu else []), *(["-L", SYSROOT] if arch == "aarch64" else [])]
        command = [find_tool(f"qemu-{arch}"), *options, program, *arguments]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)


@pytest.fixture
def toolbox(tmp_path):
    return Toolbox(tmp_path)


@pytest.fixture(scope="session")
def cross(tmp_path_factory):
    if not (SYSROOT / "lib/libstdc++.so.6").exists() or not shutil.which("cmake"):
        pytest.skip("needs Debian's libstdc++-12-dev-arm64-cross and cmake")
    return lambda: Toolbox(tmp_path_factory.mktemp("cross"))


@pytest.fixture(scope="session")
def layer():
    return kernels.dense(m=4, n=16, k=32)


@pytest.fixture(scope="session")
def untuned():
    """Default schedules, as if each target's newer paths had won."""

    def variants(workload, *targets):
        return [wb.variant(workload, name, path) for name in targets for path in find_target(name).vector_paths[::-1]]

    return variants


@pytest.fixture(scope="session")
def phone(layer, untuned, tmp_path_factory):
    """The folder of a static and a shared library for four cores."""
    folder = tmp_path_factory.mktemp("phone")
    export(untuned(layer, "cortex-a53", "cortex-a76", "cortex-a55", "cortex-x2"), folder, shared=True)
    return folder
