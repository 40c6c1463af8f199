import re

from lab import notebook_page, run_cell
from made_up import HOSTILE
from playwright.sync_api import expect

import workbench as wb

DEFINE = f"""
import workbench as wb

def brighten(h=32, w=640):
    img = wb.input({HOSTILE!r}, (h, w), "uint8", border="edge")
    return wb.compute((h, w), lambda y, x: wb.saturate(img[y, x] + img[y + 1, x + 1], "uint8"))

brighten.__name__ = {"brighten " + HOSTILE!r}
brighten = wb.kernel(brighten)
brighten()
"""
CELLS = [DEFINE, "board = wb.dashboard()\nboard", "print('tuning:', board.study.running)"]


def test_the_dashboard_in_jupyterlab(tmp_path):
    with notebook_page(tmp_path, CELLS) as page:
        expect(run_cell(page, 0)).to_contain_text(f"brighten {HOSTILE}(h=32, w=640)")
        board = run_cell(page, 1)

        def press(name):
            board.get_by_role("button", name=name, exact=True).click()

        board.get_by_label("Trials", exact=True).fill("5000")
        board.get_by_label("Workers").fill("1")
        press("Start")
        rows = board.locator(".workbench-leaderboard .widget-select option")
        expect(rows.nth(1)).to_contain_text("HVX")
        expect(board.locator("img.widget-image")).to_be_visible()
        expect(run_cell(page, 2)).to_contain_text("tuning: True")

        press("Stop")
        expect(board).to_contain_text("Stopped at")
        expect(board.get_by_role("button", name="Resume")).to_be_enabled()
        study = wb.load(tmp_path / "tuning.db")
        expect(rows).to_have_count(min(50, len(study.df)))

        rows.first.click()
        expect(board).to_contain_text(
            f"{HOSTILE}(h=32, w=640) on hexagon-v66: trial {study.winners()['trial'].item()} (HVX)"
        )
        expect(board.locator("td.busy").first).to_be_visible()

        board.get_by_text("Open and export").click()
        press("Save")
        expect(board).to_contain_text("Saved trials.csv")
        press("Export")
        expect(board).to_contain_text(re.compile(r"Wrote brighten\w*\.h"))
        expect(page.locator('.jp-OutputArea :is(img[src="x"], mjx-container)')).to_have_count(0)

    assert list(wb.load(tmp_path / "trials.csv").df["binary"]) == list(study.df["binary"])
    (library,) = (tmp_path / "build").glob("libbrighten*.a")
    assert library.read_bytes().startswith(b"!<arch>")
