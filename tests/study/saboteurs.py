"""Runners that go wrong on purpose. Workers import this module by name, so it is not a test file."""

import struct
import time
import zlib
from dataclasses import dataclass, replace

from workbench.compiler.build import build
from workbench.compiler.llvm import compile_object
from workbench.execution.failures import DeviceError
from workbench.execution.runners.qemu import Qemu
from workbench.targets.paths import Path

UNSELECTABLE = """
declare i32 @llvm.aarch64.crc32b(i32, i32)
define i32 @f(i32 %a) {
  %b = call i32 @llvm.aarch64.crc32b(i32 %a, i32 %a)
  ret i32 %b
}
"""


class AbortsAndHangs(Qemu):
    def runnable(self, code):
        if code.path == Path.NEON:
            compile_object(UNSELECTABLE, code.target, code.path)
        if code.path == Path.REFERENCE:
            time.sleep(600)
        return code


@dataclass
class Miscompiles(Qemu):
    other: object  # The workload that is computed instead.

    def runnable(self, code):
        return replace(build(self.other, code.target, Path.REFERENCE), workload=code.workload)


class Unplugged(Qemu):
    def runnable(self, code):
        if code.path == Path.REFERENCE:
            raise DeviceError("The board was unplugged.")
        return code


class Dawdles(Qemu):
    """Holds back some trials, so that they finish after later ones."""

    def runnable(self, code):
        time.sleep(0.3 * (zlib.crc32(code.object) % 2))
        return code


@dataclass
class Stopwatch(Qemu):
    """Really runs the code, but reads its clock from a script."""

    nanoseconds: dict  # For each path.
    fluke: tuple = ()  # A path, what it reads the first time, and a file that marks the first time as past.

    source, unit = "a scripted stopwatch", "seconds"

    def execute(self, program, job, timeout):
        reply = bytearray(super().execute(program, job, timeout))
        reading = self.nanoseconds[program.path]
        if job.timed and self.fluke and self.fluke[0] == program.path and not self.fluke[2].exists():
            reading = self.fluke[1]
            self.fluke[2].touch()
        for start, _ in job._calls if job.timed else ():
            struct.pack_into("<2q", reply, start + 8, 1, reading)
        return memoryview(bytes(reply))
