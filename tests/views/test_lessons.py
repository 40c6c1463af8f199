import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))

pytestmark = pytest.mark.usefixtures("jupyter_home")


def outputs_of(notebook, folder):
    NotebookClient(notebook, timeout=280, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)
def test_a_lesson_runs_and_draws(lesson, checkout, tmp_path):
    notebook = nbformat.read(lesson, 4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "Lessons are stored without outputs."
    for folder in ("notebooks", "data"):
        shutil.copytree(checkout / folder, tmp_path / folder, ignore=shutil.ignore_patterns("runs"))
    outputs = outputs_of(notebook, tmp_path / "notebooks")
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert not [output for output in outputs if "Traceback" in output.get("text", "")]
    assert not [output for output in outputs if 'class="problem"' in output.get("data", {}).get("text/html", "")]


DEFINITION = """
import workbench as wb

gain = 3

@wb.kernel
def brighten(n=512):
    x = wb.input("x", (4, n), "uint8")
    return wb.compute((4, n), lambda i, j: wb.saturate(x[i, j] * gain, "uint8"))

def report(study):
    trials = study.df.query("origin != 'baseline'")
    print(trials[["trial", "schedule", "binary", "status", "cycles"]].to_json(orient="values"))
"""
FROM_THE_DASHBOARD = """
import time

board.form.trials.value, board.form.workers.value = 3, 2
board.tuner.start_button.click()
while board.tuner.busy:
    time.sleep(0.05)
report(board.study)
"""


def test_a_cells_kernel_tuned_twice_beside_a_live_widget_gives_a_scripts_results(tmp_path):
    plainly = 'report(wb.tune(brighten(), "hexagon-v66", 3, workers=2, baselines=False, progress=False))'
    (tmp_path / "script.py").write_text(DEFINITION + plainly)
    expected = json.loads(subprocess.check_output([sys.executable, tmp_path / "script.py"]))
    assert [row[3] for row in expected] == ["ok"] * 3

    cells = [DEFINITION, "board = wb.dashboard()\nboard", FROM_THE_DASHBOARD, plainly]
    outputs = outputs_of(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), tmp_path)
    printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
    assert list(map(json.loads, printed.splitlines())) == [expected, expected]
