"""Executed machine code, with what each step costs."""

from collections.abc import Collection, Sequence

from workbench.cost.listing import Line, Listing
from workbench.views.analysis.packets import busy_shares, mnemonic, occupancy
from workbench.views.displays.colouring import ASSEMBLY, MOST_LINES, coloured, left_out
from workbench.views.displays.markup import Html, join, note, number, row, table, tag
from workbench.views.wording import count, counted


def hot_loop(listing: Listing) -> Html:
    """On Hexagon, packets against resources. Elsewhere, instructions with their cycles."""
    lines = listing.hot_loop
    size = counted(len(lines), "packet" if listing.resources else "instruction")
    cycles, stalls = sum(line.cycles for line in lines), sum(line.stall_cycles for line in lines)
    summary = f"{size}, {cycles:,.1f} modelled cycles an iteration with ideal memory, {stalls:,.1f} of them stalls."
    return join(note(summary), _packets(listing) if listing.resources else _steps(lines, ()))


def executed(listing: Listing) -> Html:
    summary = f"{listing.source}; {listing.method}. The hot loop is shaded."
    return join(note(summary), _steps(listing.lines, set(listing.hot_loop)))


def _steps(lines: Sequence[Line], marked: Collection[Line]) -> Html:
    rows = (
        row(
            [number(count(line.count)), number(f"{line.cycles:.1f}"), _stall(line), _text(line)],
            kind="marked" * (line in marked),
        )
        for line in lines[:MOST_LINES]
    )
    return join(table(["executed", "cycles", "stall", "code"], rows, "code"), left_out(len(lines)))


def _packets(listing: Listing) -> Html:
    held = occupancy(listing).head(MOST_LINES).itertuples(index=False)
    rows = (
        row([number(str(at)), *map(_resource, instructions), _stall(line), _text(line)])
        for at, (instructions, line) in enumerate(zip(held, listing.hot_loop, strict=False))
    )
    shares = [f"{name}\n{share:.0%} busy" for name, share in busy_shares(listing).items()]
    return join(table(["", *shares, "stall", "packet"], rows, "code"), left_out(len(listing.hot_loop)))


def _resource(instruction: str) -> Html:
    if not instruction:
        return tag("td", "·", kind="idle", title="idle")
    return tag("td", mnemonic(instruction), kind="busy", title=instruction)


def _stall(line: Line) -> Html:
    return tag("td", f"{line.stall_cycles:.1f}", kind="number stall") if line.stall_cycles >= 0.05 else tag("td")


def _text(line: Line) -> Html:
    return coloured(line.text + "  // spill" * line.spills, ASSEMBLY)
