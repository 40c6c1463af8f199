"""The log as a DataFrame: the stored fields, then a column for each choice, explanation and parameter."""

import json
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.log.row import OPTIONAL, TYPES, LogError, Row
from workbench.log.store import Log

HIDDEN = ("details", "external")  # JSON that other columns show, or that only a rebuild needs.


def stored_columns(rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    cells = np.array(rows, object).reshape(len(rows), len(TYPES))
    return pd.DataFrame({name: pd.array(cells[:, at], _dtype(name)) for at, name in enumerate(TYPES)})


def to_frame(rows: Sequence[tuple[Any, ...]], definitions: Mapping[str, str]) -> pd.DataFrame:
    try:
        stored = stored_columns(rows)
        parts = [
            stored,
            _spread(stored["schedule"], _parse_all).rename(columns=choice_column),
            _spread(stored["details"], _parse_all),
            _spread(stored["workload"], lambda keys: [_params(definitions.get(key)) for key in keys]),
        ]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise LogError(f"The log is damaged: a field does not hold what it should ({error}).") from error
    frame = pd.concat(parts, axis=1)
    return frame.loc[:, ~frame.columns.duplicated()]


def choice_column(name: str) -> str:
    return f"choice_{name}" if name in Row._fields else name


class LiveFrame:
    """Follows a growing log, converting only the rows that are new."""

    def __init__(self, log: Log, workloads: Collection[str] | None = None, toolchain: str | None = None) -> None:
        self._log, self._workloads, self._toolchain = log, workloads, toolchain
        self._lock = threading.Lock()
        self._frame = to_frame([], {}).drop(columns=list(HIDDEN))
        self._mark = self._retimings = 0

    def current(self) -> pd.DataFrame:
        with self._lock:
            retimings = self._log.retimings()
            kept = self._mark if retimings == self._retimings else 0
            rows, mark = self._log.read(kept, **({"toolchain": self._toolchain} if self._toolchain else {}))
            if self._workloads is not None:
                rows = [row for row in rows if Row._make(row).workload in self._workloads]
            if rows:
                new = to_frame(rows, self._log.definitions()).drop(columns=list(HIDDEN))
                self._frame = pd.concat([self._frame, new], ignore_index=True) if kept and len(self._frame) else new
            self._mark, self._retimings = mark, retimings
            return self._frame


def _dtype(name: str) -> Any:
    return "Int64" if TYPES[name] is int and name in OPTIONAL else TYPES[name].__name__


def _spread(keys: pd.Series, records: Callable[[list[str]], list[dict[str, Any]]]) -> pd.DataFrame:
    """A column for each entry of the record that each key stands for. Keys repeat, so each is looked up once."""
    codes, distinct = pd.factorize(keys)
    table = pd.DataFrame(records(distinct.tolist()), index=range(len(distinct)))
    return table.take(codes).reset_index(drop=True)


def _parse_all(texts: Iterable[str]) -> list[dict[str, Any]]:
    return json.loads(f"[{','.join(texts)}]")


def _params(definition: str | None) -> dict[str, Any]:
    params = json.loads(definition)["params"] if definition else {}
    return {f"param_{name}": str(value) if isinstance(value, list | dict) else value for name, value in params.items()}
