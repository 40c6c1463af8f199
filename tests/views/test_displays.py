import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

from made_up import HOSTILE, timed

import workbench as wb
from workbench.views import show_study, show_variant, show_workload


class Reader(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_study_shows_its_winners_and_failures(awkward):
    assert "No trials yet." in show_study(awkward["empty"])
    assert all(part in show_study(awkward["only failures"]) for part in ("none valid", "It died.", "It hung."))
    assert all(part in show_study(awkward["thousands"]) for part in ("1,575 cycles", "25.40× as fast", "150 failures"))
    assert "1 µs ± 2.0%" in show_study(timed())


def test_a_variant_shows_each_stage_of_its_code(tuned):
    best = tuned.best()
    text = Reader(show_variant(best)).text
    assert all(f"{name} = {value}" in text for name, value in best.schedule.items())
    assert best.loop_nest.strip() in text and ".p2align" not in text
    assert all(part in text for part in (f"{best.packets:,.0f}", "@llvm.hexagon.V6", ":endloop0", "multiply 0"))


def test_side_by_side_shades_only_the_choices_that_differ(tuned):
    default = wb.variant(tuned.workloads[0], "hexagon-v66")
    page = wb.side_by_side(default.replace(rows=1), default.replace(rows=2))
    assert '<tr class="marked"><td>rows</td><td>1</td><td>2</td></tr>' in page
    assert "<tr><td>prefetch</td>" in page


def test_a_schedule_that_no_longer_applies_is_explained(tuned):
    best = tuned.best()
    stale = replace(best, schedule=best.schedule.replace(retired=1), row={**best.row, "toolchain": "an older one"})
    text = Reader(show_variant(stale)).text
    assert "another toolchain" in text and "no schedule choice 'retired'" in text


def test_markup_in_names_and_messages_is_text(awkward):
    def copy(label):
        x = wb.input(HOSTILE, 128, "uint8")
        return wb.compute(128, lambda i: wb.cast(x[i] + 1, "uint8"))

    copy.__name__ = HOSTILE
    workload = wb.kernel(copy)(HOSTILE)
    failed = awkward["hostile"].variant(5)
    failed = replace(failed, row={**failed.row, "status": "timeout"})
    pages = [show_workload(workload), show_study(awkward["hostile"]), wb.side_by_side(failed, failed)]
    for page in [*pages, show_variant(wb.variant(workload, "cortex-a53"))]:
        assert HOSTILE in Reader(page).text
        assert "img" not in Reader(page).tags
        assert "mathjax_ignore" in page


def test_displays_are_registered_without_loading_them(jupyter_home):
    script = """
import sys
from IPython import InteractiveShell
shell = InteractiveShell.instance()
from workbench.kernels import lookup
assert not {"pandas", "matplotlib", "workbench.views.displays"} & set(sys.modules)
print(shell.display_formatter.format(lookup(64))[0]["text/html"])
"""
    assert "out[i] = " in Reader(subprocess.check_output([sys.executable, "-c", script], text=True)).text
