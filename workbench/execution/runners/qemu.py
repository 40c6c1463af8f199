"""QEMU's user mode: exact results, and no meaningful time."""

from workbench.compiler.code import Code
from workbench.errors import TargetError
from workbench.execution.harness.job import Job
from workbench.execution.harness.program import Program, link
from workbench.execution.process import Finished, own_limit, run_program
from workbench.execution.runners.runner import Runner
from workbench.execution.tools import find_tool
from workbench.targets.cores import AARCH64, ARM, HEXAGON, Target
from workbench.targets.paths import Path

# The least core that has each path, so that an instruction from a later one faults.
_AARCH64_CORES = {Path.NEON_DOTPROD: "cortex-a76", Path.NEON_I8MM: "max,sve=off"}
_GUEST_SPACE = 1 << 32
_ELF_FLAGS = slice(36, 40)
_HEXAGON_V66 = (0x66).to_bytes(4, "little")


class Qemu(Runner):
    """Code for `host` needs no emulator, and runs as it is."""

    source = "qemu"

    def require(self, target: Target, path: Path) -> None:
        target.require(path)
        if target.name != "host":
            find_tool(f"qemu-{target.arch.name}")

    def runnable(self, code: Code) -> Code:
        if code.target.hvx_bytes != 64:
            return code
        if not code.llvm_ir:
            raise TargetError("QEMU has no 64-byte HVX, so it cannot run code from elsewhere for that mode.")
        from workbench.compiler.build import emulate

        return emulate(code)

    def _launch(self, program: Program, job: Job, timeout: float) -> Finished:
        linked = link(program)
        command = [linked] if program.target.name == "host" else qemu_command(program, linked)
        return run_program(command, job.encode(), timeout)


def qemu_command(program: Program, linked: bytes, *options: str) -> list[str | bytes]:
    target = program.target
    if target.hvx_bytes == 64:
        raise TargetError(f"QEMU has no 64-byte HVX, so it cannot run machine code for {target.name}.")
    qemu, executable = find_tool(f"qemu-{target.arch.name}"), bytearray(linked)
    if target.arch == HEXAGON:
        executable[_ELF_FLAGS] = _HEXAGON_V66  # QEMU refuses files marked as later, though it runs their code.
    elif target.arch == ARM:
        options += ("-cpu", target.cpu)
    elif target.arch == AARCH64:
        options += ("-cpu", _AARCH64_CORES.get(program.path, "cortex-a53"))
    if target.arch.pointer_bits == 32 and (room := own_limit("AS")) < 2 * _GUEST_SPACE:
        options += ("-R", f"{int(room) // 2 >> 20}M")  # QEMU would reserve all of the guest's addresses, and fail.
    return [qemu, *options, bytes(executable)]
