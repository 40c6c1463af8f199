"""`./run demo`: tunes a blur and an int8 matmul for HVX and NEON, and saves the log and plots under data/runs/."""

import time
from pathlib import Path

import workbench as wb
from workbench.kernels import gaussian5x5, matmul

TARGETS = ["hexagon-v66", "cortex-a76"]
TRIALS = 12

folder = Path("data", "runs", time.strftime("demo-%Y%m%d-%H%M%S"))
workloads = [gaussian5x5(h=1080, w=1920), matmul(m=256, n=256, k=256, a_type="int8")]
print(f"Tuning {TRIALS} variants of each kernel for {' and '.join(TARGETS)}, each checked under QEMU.")
study = wb.tune(workloads, TARGETS, trials=TRIALS, log=folder / "tuning.db")
print(f"\n{study.summary()}\n\nPackets are counted and cycles are modelled; nothing here was timed.")

wb.plots.progress(study).savefig(folder / "progress.png")
wb.plots.path_costs(study).savefig(folder / "best_paths.png")
print(f"The log and plots are in {folder}/. Next, open the notebooks with ./run lab")
