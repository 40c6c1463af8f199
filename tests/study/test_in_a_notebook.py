import json

import nbformat
from nbclient import NotebookClient

CELL = """
import ipywidgets
import workbench as wb

@wb.kernel
def product(m=8, n=16, k=16, offset=0):
    a, b, r = wb.input("a", (m, k), "int8"), wb.weights("b", (k, n), "int8"), wb.axis(k)
    return wb.compute((m, n), lambda i, j: wb.cast(wb.sum(a[i, r] * b[r, j], r) + offset, "int32"))

label = ipywidgets.Label()
display(label)
"""
TUNE = """
show = lambda row: setattr(label, "value", f"trial {row.trial}")
study = wb.tune(product(), "hexagon-v66", trials=2, workers=2, baselines=False, progress=False, on_row=show)
assert label.value == "trial 1"
print(study.df[["workload", "schedule", "binary", "cycles"]].to_json(orient="values"))
"""


def test_a_kernel_from_a_cell_tuned_twice_beside_a_live_widget_gives_what_a_script_does(tuned):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in (CELL, TUNE, TUNE)])
    NotebookClient(notebook, timeout=200).execute()
    expected = tuned.trials("hexagon-v66")[["workload", "schedule", "binary", "cycles"]].head(2).values.tolist()
    assert [json.loads(cell.outputs[-1].text) for cell in notebook.cells[1:]] == [expected, expected]
