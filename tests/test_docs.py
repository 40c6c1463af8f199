"""The README and the manual: their examples run, and their links lead somewhere."""

import inspect
import re
from pathlib import Path

import pytest

import workbench as wb

CHECKOUT = Path(__file__).resolve().parent.parent
PAGES = [*CHECKOUT.glob("README.md"), *sorted(CHECKOUT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for block in FENCED.finditer(text):
        if block[1] == "python":
            above = "\n" * text.count("\n", 0, block.start(2))  # So that a traceback gives the page's own line.
            exec(compile(above + block[2], page, "exec"), namespace)


@each_page
def test_a_pages_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = link.partition("#")
        file = page.parent / name if name else page
        assert file.exists(), link
        assert not anchor or anchor in anchors(file), link


def test_help_can_show_the_signature_of_every_public_name():
    public = [getattr(wb, name) for name in wb.__all__]
    methods = [method for each in public if inspect.isclass(each) for method in vars(each).values()]
    assert len([inspect.signature(each) for each in (*public, *methods) if inspect.isfunction(each)]) > 30
