"""Makes example.csv, the log that the analysis lesson and the dashboard open: python data/make_example.py"""

from pathlib import Path

import workbench as wb
from workbench.kernels import matmul, sobel3x3

workloads = [sobel3x3(h=480, w=1280), matmul(m=32, n=64, k=64, a_type="int8")]
study = wb.tune(workloads, ["hexagon-v66", "cortex-a76"], trials=32, seed=0)
if study.stopped:
    raise SystemExit("The log is left as it was.")
print(study.summary())
example = Path(__file__).with_name("example.csv")
example.unlink(missing_ok=True)
print("Wrote", study.save(example))
