"""An HVX loop as packets against the resources that they hold."""

import re

import pandas as pd

from workbench.cost.listing import Listing

_OPERATION = re.compile(r"\bv(?:mem|mpy|[a-z]+)\w*(?=\()")


def occupancy(listing: Listing) -> pd.DataFrame:
    """A row for each packet of the hot loop: the instruction on each resource, or "" where that is idle."""
    rows = [
        {name: text for text, held in zip(line.instructions, line.resources, strict=True) for name in held}
        for line in listing.hot_loop
    ]
    return pd.DataFrame(rows, columns=list(listing.resources)).fillna("")


def busy_shares(listing: Listing) -> pd.Series:
    """The share of the hot loop's packets in which each resource is held."""
    return (occupancy(listing) != "").mean()


def mnemonic(instruction: str) -> str:
    found = _OPERATION.search(instruction)
    return found[0] if found else "copy"
