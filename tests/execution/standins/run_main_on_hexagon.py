"""Stands in for the SDK's launcher on a phone. Like the real one, its exit status says nothing."""

import os
import subprocess
import sys
from pathlib import Path

domain, library, *arguments = sys.argv[1:]
assert domain == "3"
folder = Path(os.environ["DSP_LIBRARY_PATH"])
assert os.environ["ADSP_LIBRARY_PATH"] == os.environ["LD_LIBRARY_PATH"] == str(folder)
assert all(Path(argument).is_absolute() for argument in arguments), "the DSP has no working directory"

print(f"Attempting to run on unsigned PD on domain {domain}", flush=True)
if int((folder / "librun_main_on_hexagon_skel.so").read_text()) > 68:
    print("ERROR 0x80000406: Unable to create FastRPC session on domain 3")
else:
    subprocess.run(["qemu-hexagon", folder / library, *arguments], cwd="/")
    print("Successfully called main() on Hexagon DSP and received return value of 0.")
