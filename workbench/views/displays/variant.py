"""A variant, from its schedule down to its machine code, alone or beside another."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from pygments.lexer import Lexer

from workbench.cost.listing import annotate
from workbench.errors import WorkbenchError
from workbench.trial.variant import Variant
from workbench.views.displays import listing
from workbench.views.displays.colouring import ASSEMBLY, LLVM, PYTHON, block
from workbench.views.displays.markup import Html, Page, join, note, number, page, problem, row, section, table, tag
from workbench.views.wording import count, duration

_HOT_LOOP = "Hot loop"
_DIRECTIVE = re.compile(r"^(?:[ \t]+\.\w|\.LCPI).*\n", re.MULTILINE)  # With the labels of constants.
_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "source": ("source", str),
    "seconds": ("measured time", duration),
    "spread": ("spread", "± {:.1%}".format),
    "cycles": ("cycles", count),
    "issue_cycles": ("with ideal memory", count),
    "stall_cycles": ("in stalls", count),
    "packets": ("packets", count),
    "above_floor": ("over floor", "{:,.2f}×".format),
    "busiest": ("busiest", str),
    "busiest_share": ("busy for", "{:.0%}".format),
    "spills": ("spills", count),
}


def show_variant(variant: Variant) -> Page:
    figures, parts = _figures(variant), _parts(variant)
    first = _HOT_LOOP if _HOT_LOOP in parts else next(iter(parts))
    return page(
        _title(variant),
        _standing(variant),
        table(list(figures), [row(figures.values())]) if figures else "",
        tag("p", *(tag("span", f"{name} = {value}", kind="chip") for name, value in variant.schedule.items())),
        *(section(title, part, is_open=title == first) for title, part in parts.items()),
    )


def side_by_side(left: Variant, right: Variant) -> Page:
    """Two variants in columns, with what differs shaded."""
    pair = (left, right)
    if not all(isinstance(each, Variant) for each in pair):
        raise WorkbenchError("side_by_side takes two variants, such as study.best() and study.variant(0).")
    names = [_name(each) for each in pair]
    places = dict.fromkeys(f"{each.workload!r} on {each.target.name}" for each in pair)
    parts = [_parts(each) for each in pair]
    is_mixed = left.row and right.row and (left.source, left.toolchain) != (right.source, right.toolchain)

    def columns(title: str) -> Html:
        own = (tag("div", tag("h4", name), each.get(title, "")) for name, each in zip(names, parts, strict=True))
        return section(title, tag("div", *own, kind="columns"), is_open=title == _HOT_LOOP)

    return page(
        " beside ".join(names),
        note(", and ".join(places)),
        *dict.fromkeys(map(_standing, pair)),
        note("Their sources or toolchains differ, so the figures cannot be ranked.") if is_mixed else "",
        tag(
            "div",
            _differences(names, *map(_figures, pair)),
            _differences(names, left.schedule, right.schedule),
            kind="columns",
        ),
        *map(columns, parts[0] | parts[1]),
    )


def _name(variant: Variant) -> str:
    what = variant.row.get("label") or variant.path.name
    return f"trial {variant.trial} ({what})" if variant.row else str(what)


def _title(variant: Variant) -> str:
    return f"{variant.workload!r} on {variant.target.name}: {_name(variant)}"


def _standing(variant: Variant) -> Html:
    if not variant.row:
        return note("Not verified or measured yet: study.measure(variant) does both.")
    if variant.status != "ok":
        return problem(f"{variant.status}: {variant.message}")
    if not variant.is_current:
        return note("The figures are from another toolchain. The code is what this one makes of the same schedule.")
    return Html()


def _figures(variant: Variant) -> dict[str, str]:
    known = {name: value for name, value in variant.row.items() if value is not None}
    return {label: write(known[name]) for name, (label, write) in _FIGURES.items() if name in known}


def _differences(names: list[str], left: Mapping[str, object], right: Mapping[str, object]) -> Html:
    rows = (
        row([name, left.get(name, "–"), right.get(name, "–")], kind="marked" * (left.get(name) != right.get(name)))
        for name in {**left, **right}
    )
    return table(["", *names], rows)


def _parts(variant: Variant) -> dict[str, Html]:
    """Whatever can be shown of its code, by title."""
    status = variant.row.get("status", "ok")
    if status in ("compile error", "timeout"):  # Trying again could take as long as the trial did.
        return {"Code": note("This trial is not rebuilt for display. variant.code tries again.")}
    parts: dict[str, Html] = {}
    try:
        code = variant.code
        texts: dict[str, tuple[str, Lexer]] = {
            "Loop nest": (code.loop_nest, PYTHON),
            "LLVM IR": (code.llvm_ir, LLVM),
            "Assembly": (_DIRECTIVE.sub("", variant.assembly), ASSEMBLY),
        }
        parts = {title: block(*text) for title, text in texts.items() if text[0]}
        if code.instructions or code.fallbacks:
            selected = (row([name, number(count(times))]) for name, times in code.instructions.items())
            parts["Selected instructions"] = join(table(["entry", "executed"], selected), *map(note, code.fallbacks))
        if variant.target.model and status == "ok":
            annotated = annotate(code)
            parts = {_HOT_LOOP: listing.hot_loop(annotated), **parts, "Executed code": listing.executed(annotated)}
    except WorkbenchError as error:
        parts = {"What cannot be shown": problem(str(error)), **parts}
    return parts or {"Code": note("This code came from elsewhere, as an object.")}
