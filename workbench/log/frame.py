"""The log as a DataFrame: the stored fields, then a column for each choice, explanation and parameter."""

import json
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import chain
from operator import ior
from typing import Any

import numpy as np
import orjson
import pandas as pd

from workbench.collector import collector_paused
from workbench.log.row import OPTIONAL, TYPES, LogError, Row
from workbench.log.store import Log

Rows = Sequence[tuple[Any, ...]]

HIDDEN = ("details", "external")  # JSON that other columns show, or that only a rebuild needs.
_BATCH = 4096  # Rows converted at once: few enough to stay in cache.
_WORKLOAD = Row._fields.index("workload")


@collector_paused()
def to_frame(batches: Iterable[Rows], definitions: Mapping[str, str]) -> pd.DataFrame:
    try:
        frame = pd.concat([_convert(rows) for rows in batches if rows] or [_convert([])], ignore_index=True)
        codes, workloads = pd.factorize(frame["workload"])
        params = pd.DataFrame([_params(definitions.get(key)) for key in workloads], index=range(len(workloads)))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise LogError(f"The log is damaged: a field does not hold what it should ({error}).") from error
    return _beside(frame, params.take(codes).reset_index(drop=True))


def choice_column(name: str) -> str:
    return f"choice_{name}" if name in Row._fields else name


class LiveFrame:
    """Follows a growing log, converting only the rows that are new."""

    def __init__(self, log: Log, workloads: Collection[str] | None = None, toolchain: str | None = None) -> None:
        self._log, self._workloads = log, workloads
        self._equal = {"toolchain": toolchain} if toolchain else {}
        self._lock = threading.Lock()
        self._frame = to_frame([], {})
        self._mark = self._retimings = 0

    def current(self) -> pd.DataFrame:
        with self._lock:
            retimings, mark = self._log.retimings(), self._log.mark()
            kept = self._mark if retimings == self._retimings and len(self._frame) else 0
            if kept < mark and len(new := to_frame(self._batches(kept, mark), self._log.definitions())):
                self._frame = pd.concat([self._frame, new], ignore_index=True) if kept else new
            self._mark, self._retimings = mark, retimings
            return self._frame

    def _batches(self, after: int, until: int) -> Iterator[Rows]:
        for start in range(after, until, _BATCH):
            rows = self._log.read(start, min(start + _BATCH, until), **self._equal)
            yield rows if self._workloads is None else [row for row in rows if row[_WORKLOAD] in self._workloads]


def _convert(rows: Rows) -> pd.DataFrame:
    cells = dict(zip(TYPES, np.fromiter(chain.from_iterable(rows), object).reshape(-1, len(TYPES)).T, strict=True))
    stored = pd.DataFrame({name: pd.array(cells[name], _dtype(name)) for name in TYPES if name not in HIDDEN})
    return _beside(stored, _spread(cells["schedule"]).rename(columns=choice_column), _spread(cells["details"]))


def _dtype(name: str) -> str:
    return "Int64" if TYPES[name] is int and name in OPTIONAL else TYPES[name].__name__


def _spread(objects: np.ndarray) -> pd.DataFrame:
    """A column for each key of some JSON objects."""
    records = orjson.loads(f"[{','.join(objects)}]")
    return pd.DataFrame(records, range(len(objects)), list(reduce(ior, records, {})))


def _beside(*parts: pd.DataFrame) -> pd.DataFrame:
    frame = pd.concat(parts, axis=1)
    return frame.loc[:, ~frame.columns.duplicated()]


def _params(definition: str | None) -> dict[str, Any]:
    params = json.loads(definition)["params"] if definition else {}
    return {f"param_{name}": str(value) if isinstance(value, list | dict) else value for name, value in params.items()}
