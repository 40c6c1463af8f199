"""A name for everything that a figure depends on, besides the workload, the target and the source."""

import hashlib
from functools import cache
from pathlib import Path

from workbench import cost
from workbench.compiler import llvm

_PACKAGE = Path(__file__).parent.parent


@cache
def toolchain() -> str:
    """Digests of source files stand beside the version numbers, since nobody can forget to raise those."""
    compiler = _digest("language", "targets", "instructions", "compiler")
    return (
        f"LLVM {llvm.VERSION}, compiler {compiler}, cost model {cost.VERSION}-{_digest('execution', 'cost', 'trial')}"
    )


def _digest(*stages: str) -> str:
    files = sorted(file for stage in stages for file in (_PACKAGE / stage).rglob("*.py"))
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()[:8]
