"""Finds the programs that the workbench starts, or says how to install them."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from functools import cache

from workbench.execution.failures import MissingTool

LLVM_VERSION = 22
_OLDEST_LLVM = 14

# Debian's package and conda-forge's, for each LLVM program.
_LLVM_PACKAGES = {
    "ld.lld": ("lld", "lld"),
    "clang": ("clang", "clang"),
    "llvm-mca": ("llvm", "llvm-tools"),
    "llvm-objdump": ("llvm", "llvm-tools"),
}
_OTHER_PACKAGES = {"ssh": "openssh-client", "setpriv": "util-linux", "prlimit": "util-linux"}
_SYSTEM = ("setpriv", "prlimit")  # Part of every Linux system, so looked for even where PATH leaves it out.
_PINNED = ("llvm-mca",)  # Its models change between versions, and figures with them.


def find_tool(name: str) -> str:
    """The path of a program, given its plain name such as "qemu-hexagon" or "llvm-mca"."""
    for path in _candidates(name):
        if name not in _PINNED or _llvm_version(path) == LLVM_VERSION:
            return path
    raise MissingTool(_advice(name))


def _candidates(name: str) -> Iterator[str]:
    names = [name]
    if name in _LLVM_PACKAGES:
        names = [
            f"{name}-{LLVM_VERSION}",
            name,
            *(f"{name}-{n}" for n in range(LLVM_VERSION - 1, _OLDEST_LLVM - 1, -1)),
        ]
    elif name.startswith("qemu-"):
        names.append(f"{name}-static")
    # A notebook's kernel may run from a conda environment that was never activated.
    folders = [os.path.dirname(sys.executable), *os.get_exec_path(), *([os.defpath] if name in _SYSTEM else [])]
    for candidate in names:
        if path := shutil.which(candidate, path=os.pathsep.join(folders)):
            yield path


@cache
def _llvm_version(path: str) -> int | None:
    if path.endswith(f"-{LLVM_VERSION}"):
        return LLVM_VERSION
    found = re.search(r"version (\d+)", subprocess.run([path, "--version"], capture_output=True, text=True).stdout)
    return int(found[1]) if found else None


def _advice(name: str) -> str:
    if name.startswith("qemu-") and sys.platform != "linux":
        return (
            f"Running code needs {name}, and QEMU's user mode exists only on Linux. Code generation works without it. "
            "For a simulator, run the workbench in a Linux container or virtual machine (on Windows, in WSL 2) and "
            "install qemu-user there."
        )
    if name.startswith("qemu-"):
        return (
            f"{name} was not found. Install QEMU's user mode: `sudo apt install qemu-user` on Debian and Ubuntu, "
            "`sudo dnf install qemu-user` on Fedora."
        )
    if name in _LLVM_PACKAGES:
        debian, conda = _LLVM_PACKAGES[name]
        return (
            f"{name} {LLVM_VERSION} was not found. Install it with `sudo apt install {debian}-{LLVM_VERSION}` "
            f"or `conda install -c conda-forge {conda}={LLVM_VERSION}`."
        )
    return f"{name} was not found. Install it with `sudo apt install {_OTHER_PACKAGES.get(name, name)}`."
