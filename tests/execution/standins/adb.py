"""Stands in for adb and one phone, whose files are under $PHONE and whose processors are QEMU."""

import os
import re
import subprocess
import sys
from pathlib import Path

phone, arguments = Path(os.environ["PHONE"]), sys.argv[1:]
serial, state = (phone / "state").read_text().split()
if arguments == ["devices"]:
    print(f"List of devices attached\n{serial}\t{state}\n")
    sys.exit()

select, wanted, verb, no_terminal, command = arguments
assert (select, verb, no_terminal) == ("-s", "shell", "-T"), arguments
with (phone / "commands").open("a") as log:
    print(command, file=log)
if wanted != serial:
    sys.exit(f"adb: device '{wanted}' not found")
if state != "device":
    sys.exit(f"adb: device {state}")

for theirs, ours in {
    "/data/local/tmp": f"{phone}/tmp",
    "/proc/cpuinfo": f"{phone}/cpuinfo",
    "uname -m": "echo aarch64",
    "./harness": "qemu-aarch64 -cpu cortex-a76 ./harness",
}.items():
    command = re.sub(re.escape(theirs), ours, command)
sys.exit(subprocess.run(["sh", "-c", command], cwd="/").returncode)
