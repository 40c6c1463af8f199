"""What a call through an exported library costs beyond its winner alone, counted under QEMU.

python benchmarks/dispatch.py
"""

import tempfile
import time
from pathlib import Path

import workbench as wb
from workbench import kernels
from workbench.execution import foreign
from workbench.execution.trace import trace
from workbench.export.library import export

WORKLOADS = (kernels.sobel3x3(h=8, w=256), kernels.dense(m=8, n=32, k=64))
LINEUPS = (("cortex-a7",), ("cortex-a53",), ("hexagon-v66",), ("hexagon-v66", "hexagon-v73"))


def work(code):
    """Packets on Hexagon, and instructions on Arm."""
    run = trace(code)
    return run.packets or int((run.ends - run.starts)[run.sequence].sum()) // 4


if __name__ == "__main__":
    print(f"{'kernel':<10}{'targets':<26}{'alone':>8}{'extra':>7}{'export':>9}")
    for targets in LINEUPS:
        for workload in WORKLOADS:
            variants = [wb.variant(workload, target) for target in targets]
            with tempfile.TemporaryDirectory() as folder:
                started = time.perf_counter()
                export(variants, folder)
                seconds = time.perf_counter() - started
                library = foreign.from_object(workload, targets[0], Path(folder, f"lib{workload.name}.a"))
            alone = work(variants[0].code)
            print(f"{workload.name:<10}{','.join(targets):<26}{alone:>8}{work(library) - alone:>7}{seconds:>7.1f} s")
