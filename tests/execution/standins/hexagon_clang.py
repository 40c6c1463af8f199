"""Stands in for the SDK's compiler: clang, with a few library functions that make Linux system calls under QEMU."""

import re
import subprocess
import sys
from pathlib import Path

clang, linker, *arguments = sys.argv[1:]
command = re.fullmatch(
    r"-O2 (-mv\d\d) -mhvx (-mhvx-length=(?:64|128)B)( -G0 -fPIC -shared)? -o (\S+) (\S+\.c) (\S+\.o) (\S+\.o)",
    " ".join(arguments),
)
assert command, arguments
version, length, shared, output, source, *objects = command.groups()
assert bool(shared) == output.endswith(".so")

library = Path(__file__).parent / "library"
flags = ["--target=hexagon-unknown-linux-musl", "-O2", version, "-mhvx", length, "-G0", "-Wall", "-Werror"]
flags += ["-ffreestanding", "-nostdlibinc", f"-I{library}", "-DPHONE" if shared else "-DSIMULATOR"]
subprocess.run([clang, *flags, "-c", source, library / "system.c"], check=True)
objects += [Path(source).with_suffix(".o"), "system.o"]
if shared:
    subprocess.run([linker, "-shared", "-z", "text", "-o", "checked.so", *objects[:2]], check=True)
# QEMU has no loader for the DSP's shared objects, so either kind of output is a static program.
sys.exit(subprocess.run([linker, "-static", "-o", output, *objects]).returncode)
