"""The manual's claims about the compiler's tables: its patches work as they stand, and its lists are whole."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields

from workbench.compiler.choices import Choices

USE_BOTH = """
import workbench as wb

@wb.kernel
def sizes():
    a = wb.input("a", (40,), "int8")
    return wb.compute((40,), lambda i: wb.saturate(abs(a[i]), "int8"))

study = wb.tune(sizes(), "cortex-a77", trials=1, baselines=False, workers=1, progress=False)
study.export("library")
print(*study.best().instructions)
"""


def test_an_instruction_is_one_entry_and_a_core_is_one_record(checkout, tmp_path):
    shutil.copytree(checkout / "workbench", tmp_path / "workbench")
    patches = re.findall(r"```diff\n--- (\S+)\n (.*\n)((?:\+.*\n)+)```", (checkout / "docs/targets.md").read_text())
    assert len(patches) == 2
    for name, context, added in patches:
        source = (tmp_path / name).read_text()
        assert source.count(context) == 1
        (tmp_path / name).write_text(source.replace(context, context + re.sub(r"(?m)^\+", "", added)))
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    selected = subprocess.check_output([sys.executable, "-c", USE_BOTH], cwd=tmp_path, env=environment, text=True)
    assert selected.split() == ["sqabs"]
    assert (tmp_path / "library/libsizes.a").is_file()


def test_the_manual_explains_every_schedule_choice(checkout):
    first_cells = re.findall(r"(?m)^\| (`[^|]+)\|", (checkout / "docs/schedules.md").read_text())
    assert set(re.findall(r"\w+", " ".join(first_cells))) == {field.name for field in fields(Choices)}
