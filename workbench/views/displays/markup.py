"""HTML that is escaped by construction: a plain string is always text, and only `Html` is markup."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from importlib.resources import files

# JupyterLab typesets whatever lies between dollar signs, except under these classes.
NO_MATHEMATICS = ("tex2jax_ignore", "mathjax_ignore")


class Html(str):
    """Markup, which a notebook shows as a cell's result."""

    def _repr_html_(self) -> str:
        return str(self)


class Page(Html):
    """A whole view. As plain text it is its title."""

    title_text = ""

    def __repr__(self) -> str:
        return self.title_text


def join(*parts: object) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, *children: object, kind: str = "", **attributes: object) -> Html:
    """`kind` is the element's classes."""
    given = {"class": kind, **attributes}
    text = "".join(f' {key}="{escape(str(value))}"' for key, value in given.items() if value)
    return Html(f"<{name}{text}>{join(*children)}</{name}>")


def row(cells: Iterable[object], kind: str = "") -> Html:
    """Each of `cells` is a cell already, or what goes in one."""
    return tag("tr", *(cell if _is_cell(cell) else tag("td", cell) for cell in cells), kind=kind)


def number(text: str) -> Html:
    return tag("td", text, kind="number")


def table(headings: Sequence[str], rows: Iterable[Html], kind: str = "") -> Html:
    head = tag("thead", tag("tr", *(tag("th", heading) for heading in headings))) if headings else ""
    return tag("div", tag("table", head, tag("tbody", *rows), kind=kind), kind="scrolls")


def section(title: str, *children: object, is_open: bool = False) -> Html:
    return tag("details", tag("summary", title), *children, open=is_open)


def note(text: str) -> Html:
    return tag("p", text, kind="note")


def problem(text: str) -> Html:
    return tag("p", text, kind="problem")


def view(*children: object) -> Html:
    return tag("div", *children, kind=" ".join(("workbench", *NO_MATHEMATICS)))


def page(title: str, *children: object) -> Page:
    """A view that carries its own styles."""
    whole = Page(join(stylesheet(), view(tag("h4", title), *children)))
    whole.title_text = title
    return whole


@cache
def stylesheet() -> Html:
    return tag("style", Html(files("workbench.views.displays").joinpath("style.css").read_text("utf-8")))


def _is_cell(part: object) -> bool:
    return isinstance(part, Html) and part.startswith(("<td", "<th"))
