"""The winner rule, on a frame of trials."""

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.log.row import EXTERNAL, Row
from workbench.search.winner import TIE
from workbench.targets.paths import Path
from workbench.trial.toolchain import toolchain

_BITS = {path.name: path.value for path in Path}


class NoValidVariant(WorkbenchError):
    """Nothing that was asked for has been verified and measured."""


def figure(trials: pd.DataFrame) -> str:
    """The column that comparable trials are ranked by."""
    return "seconds" if trials["seconds"].notna().any() else "cycles"


def ranked(trials: pd.DataFrame) -> pd.DataFrame:
    """Those of some comparable trials that may win, the winner first. Code from elsewhere is only a yardstick."""
    cost = figure(trials)
    valid = trials[(trials["status"] == "ok") & (trials["origin"] != EXTERNAL) & trials[cost].notna()]
    # Between equals, the older instruction set runs on more cores.
    valid = valid.loc[valid.assign(path=valid["path"].map(_BITS)).sort_values([cost, "path", "trial"]).index]
    if cost == "seconds":
        return valid
    tied = valid["cycles"] <= TIE * valid["cycles"].min()
    work = valid["packets"].fillna(valid["issue_cycles"])
    return valid.loc[work[tied].sort_values(kind="stable").index.append(valid.index[~tied])]


def comparable(trials: pd.DataFrame, source: str | None = None) -> pd.DataFrame:
    """Those trials of one workload and target that share a toolchain and a source, and so may be ranked together.

    The toolchain is the one in use, or else the last one recorded. Unless `source` names it, the source is the most
    direct one that has a valid trial: a device, then a simulator, then a model.
    """
    if source is not None:
        named = trials[trials["source"] == source]
        if named.empty:
            raise NoValidVariant(f"There are no trials from {source!r}. The sources are: {_sources(trials)}.")
        trials = named
    if trials.empty:
        return trials
    current = trials["toolchain"] == toolchain()
    latest = trials.sort_values("recorded", kind="stable")["toolchain"].iloc[-1]
    trials = trials[current if current.any() else trials["toolchain"] == latest]
    valid = trials[(trials["status"] == "ok") & (trials["origin"] != EXTERNAL)]
    directness = 2 * valid["seconds"].notna() + valid["issue_cycles"].isna()
    direct = valid[directness == directness.max()]
    if direct["source"].nunique() > 1:
        raise WorkbenchError(f"Sources are never ranked against each other. Choose a source from: {_sources(direct)}.")
    return trials if direct.empty else trials[trials["source"] == direct["source"].iloc[0]]


def winners(trials: pd.DataFrame, by_path: bool = False) -> pd.DataFrame:
    """The winner for each workload, target, source and toolchain, and with `by_path` for each path too."""
    keys = ["workload", "target", "source", "toolchain", *["path"] * by_path]
    needed = trials[[name for name in Row._fields if name in trials]]
    return trials.loc[[at for _, group in needed.groupby(keys, sort=False) for at in ranked(group).index[:1]]]


def reasons(trials: pd.DataFrame) -> str:
    """Why trials failed: a line for each status, with one message as an example."""
    failed = trials[trials["status"] != "ok"].groupby("status", sort=False)["message"]
    return "".join(f"\n  {len(messages)} × {status}: {messages.iloc[0]}" for status, messages in failed)


def _sources(trials: pd.DataFrame) -> str:
    return ", ".join(map(repr, trials["source"].unique()))
