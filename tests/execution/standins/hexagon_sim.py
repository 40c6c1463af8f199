"""Stands in for hexagon-sim. With --timing a packet takes two cycles, and otherwise three."""

import os
import re
import subprocess
import sys
from pathlib import Path

command = re.fullmatch(r"-mv(\d\d) --simulated_returnval( --timing)? -- (.*)", " ".join(sys.argv[1:]))
assert command, sys.argv
version, timing, program = command.groups()
if os.environ.get("SIMULATOR_BROKEN"):
    sys.exit("hexagon-sim: error while loading shared libraries: libncurses.so.5")
print(f"hexagon-sim INFO: The rev_id used in the simulation is 0x000040{version} (v{version}a_512)\n", flush=True)
status = subprocess.run(["qemu-hexagon", *program.split()], env={**os.environ, "PACKET": "2" if timing else "3"})
Path("pmu_statsfile.txt").touch()
threads = "".join(f"\tT{n}: Insns=0 Packets=0\n" for n in (1, 2, 3))
print(f"Done!\n\tT0: Insns=1438957 Packets=726523\n{threads}\tTotal: Insns=1438957 Pcycles=4539863", file=sys.stderr)
sys.exit(status.returncode & 0xFF)
