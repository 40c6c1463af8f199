"""T4, the results format that autotuners share. It holds configurations and figures, but no kernel definitions."""

import gzip
import hashlib
import json
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from math import isfinite
from pathlib import Path
from typing import Any

from workbench.log.row import LogError, Row
from workbench.log.tables import Contents, contents_of, flat_records

_INVALIDITY = {
    "ok": "correct",
    "wrong result": "correctness",
    "compile error": "compile",
    "crash": "runtime",
    "timeout": "timeout",
    "refused": "constraints",
}
_STATUS = {invalidity: status for status, invalidity in _INVALIDITY.items()}
_SECONDS = {"s": 1.0, "seconds": 1.0, "ms": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "microseconds": 1e-6}
_SECONDS |= {"ns": 1e-9, "nanoseconds": 1e-9, "miliseconds": 1e-3}  # As Kernel Tuner spells it.
_LARGEST_TEXT = 1 << 29


def write_t4(contents: Contents, path: Path) -> None:
    """Each result also carries its whole row, under a key that other tools ignore."""
    document = {
        "schema_version": "1.0.0",
        "metadata": {"timeunit": "milliseconds"},
        "results": list(map(_result, contents.rows, flat_records(contents), strict=True)),
    }
    text = json.dumps(document).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


def read_t4(path: Path) -> Contents:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        text = file.read(_LARGEST_TEXT + 1)
    if len(text) > _LARGEST_TEXT:
        raise LogError(f"{path} holds more than the limit of {_LARGEST_TEXT:,} bytes of JSON.")
    document = json.loads(text)
    try:
        results = document["results"]
        if all("workbench" in result for result in results):
            return contents_of(enumerate((result["workbench"] for result in results), 1), path)
        return Contents(_foreign_rows(document, path, hashlib.sha256(text).hexdigest()[:16]), {})
    except (KeyError, TypeError, AttributeError) as error:
        raise LogError(f"{path} is not a T4 results file: {error} is missing or misplaced.") from None


def _result(row: Row, record: dict[str, Any]) -> dict[str, Any]:
    milliseconds = None if row.seconds is None else row.seconds * 1e3
    figures = (
        ("time", milliseconds, "ms"),
        ("cycles", row.cycles, "cycles"),
        ("issue_cycles", row.issue_cycles, "cycles"),
        ("packets", row.packets, "packets"),
    )
    measurements = [{"name": name, "value": value, "unit": unit} for name, value, unit in figures if value is not None]
    what = {name: value for name in ("kernel", "params", "target", "path") if (value := getattr(row, name))}
    return {
        "timestamp": datetime.fromtimestamp(row.recorded or 0, UTC).isoformat(" "),
        "configuration": what | json.loads(row.schedule),
        "objectives": ["cycles" if milliseconds is None else "time"],
        "times": {"framework": (row.duration or 0) * 1e3, "runtimes": [] if milliseconds is None else [milliseconds]},
        "invalidity": _INVALIDITY.get(row.status, "runtime"),
        "correctness": int(row.ok),
        "measurements": measurements,
        "workbench": record,
    }


def _foreign_rows(document: dict[str, Any], path: Path, fingerprint: str) -> list[Row]:
    metadata, name = document.get("metadata") or {}, path.name.partition(".")[0]
    rows: list[Row] = []
    seen: Counter[str] = Counter()
    start = None
    for trial, result in enumerate(document["results"]):
        schedule = json.dumps({key: _scalar(value) for key, value in result["configuration"].items()}, sort_keys=True)
        if not (status := _STATUS.get(result["invalidity"])):
            raise LogError(
                f"{path}, result {trial}: invalidity is {result['invalidity']!r}, not one of {', '.join(_STATUS)}."
            )
        measured = _measured(result)
        time, cycles = measured.pop("time", None), measured.pop("cycles", None)
        recorded = _moment(result.get("timestamp"))
        start = start or recorded
        row = Row(
            kernel=str(metadata.get("kernel_name", name)),
            params="",
            target=str(metadata.get("device_name", "unknown")),
            path="unknown",
            trial=trial,
            status=status,
            message="" if status == "ok" else f"The other tool reported: {result['invalidity']}.",
            source=f"T4 file {name}",
            cycles=cycles["value"] if cycles and status == "ok" else None,
            seconds=_seconds(time, metadata, path) if time and status == "ok" else None,
            elapsed=None if recorded is None or start is None else recorded - start,
            origin="imported",
            label=f"repeat {seen[schedule]}" if seen[schedule] else "",
            schedule=schedule,
            details=json.dumps({key: entry["value"] for key, entry in measured.items()}),
            workload=fingerprint,
            recorded=recorded,
        )
        seen[schedule] += 1
        rows.append(row)
    return rows


def _seconds(time: dict[str, Any], metadata: dict[str, Any], path: Path) -> float:
    unit = str(time.get("unit") or metadata.get("timeunit") or "").lower()
    if unit not in _SECONDS:
        raise LogError(f'{path} gives times in no known unit. Add, for example, "metadata": {{"timeunit": "ms"}}.')
    return time["value"] * _SECONDS[unit]


def _moment(timestamp: Any) -> float | None:
    with suppress(ValueError, TypeError):
        return datetime.fromisoformat(timestamp).timestamp()
    return None


def _measured(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The measurements that are numbers, by name. T4 allows text, which holds either a number or an error's name."""
    found = {}
    for entry in result.get("measurements", ()):
        with suppress(ValueError, TypeError):
            if isfinite(value := float(entry.get("value"))):
                found[entry["name"]] = entry | {"value": value}
    return found


def _scalar(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value
