"""The catalogue as a DataFrame."""

from __future__ import annotations  # Help shows signatures, with types that are not imported.

from typing import TYPE_CHECKING

from workbench.catalogue.records import load

if TYPE_CHECKING:
    import pandas as pd


def intrinsics() -> pd.DataFrame:
    """A row for each HVX intrinsic at each vector length, 64 and 128 bytes."""
    import pandas as pd

    from workbench.instructions import hvx

    selected = hvx.intrinsics()
    return pd.DataFrame(
        {
            "q6_name": item.q6_name,
            "vector_bytes": vector_bytes,
            "llvm_name": item.llvm_name_for(vector_bytes),
            "operation": item.operation,
            "result": item.result,
            "operands": ", ".join(item.operands),
            "saturating": item.saturating,
            "rounding": item.rounding,
            "floating_point": item.floating_point,
            "instruction_class": item.instruction_class,
            "slots": item.slots,
            "first_version": item.first_version,
            "selected": item.llvm_name in selected,
            "assembly": item.assembly,
        }
        for item in load().values()
        for vector_bytes in (64, 128)
    )
