"""Every HVX intrinsic: a table of their facts, and a way to try one on NumPy arrays."""

from workbench.catalogue.running import run
from workbench.catalogue.table import intrinsics

__all__ = ["intrinsics", "run"]
