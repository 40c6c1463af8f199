"""Input past a limit, or large and of the wrong kind, is refused within a cap on memory and processor time."""

import subprocess
import sys

SCRIPT = """
import gzip, resource
import pyarrow, pyarrow.parquet
import workbench as wb
from workbench.log.row import Row

def blank(name, size):
    with open(name, "w") as file:
        file.truncate(size)
    return name

with open("bomb.json.gz", "wb") as file:
    file.writelines([gzip.compress(bytes(1 << 24))] * 500)
columns = dict.fromkeys((*Row._fields, "definition", "format"), pyarrow.nulls(2_000_001))
pyarrow.parquet.write_table(pyarrow.table(columns), "many.parquet")
load, read_model = wb.load, wb.read_model
attempts = [
    lambda: wb.kernels.gaussian5x5(10**6, 10**6),
    lambda: wb.kernels.max_pool(size=10**5),
    lambda: load("bomb.json.gz"),
    lambda: load("many.parquet"),
    lambda: load(blank("over.db", 1 << 32)),
    lambda: read_model(blank("over.tflite", 1 << 32)),
    lambda: read_model(blank("video.tflite", 1 << 30)),
    *(lambda kind=kind: load(blank(f"video.{kind}", 1 << 31)) for kind in ("db", "csv", "jsonl", "json", "parquet")),
]

in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for attempt in attempts:
    try:
        attempt()
    except wb.WorkbenchError as error:
        print(str(error).splitlines()[0])
"""
CAUSES = [
    "1,073,741,824 bytes",
    "reduction steps",
    "bytes of JSON",
    "2,000,000 rows",
    "bytes for a log",
    "bytes for a model",
    "not a TFLite model",
    "not a tuning log",
    "no header row",
    "not one JSON object",
    "bytes of JSON",
    "not a tuning log",
]


def test_each_refusal_names_its_cause_within_a_gigabyte(tmp_path):
    ended = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert not ended.returncode, ended.stderr
    for message, cause in zip(ended.stdout.splitlines(), CAUSES, strict=True):
        assert cause in message
