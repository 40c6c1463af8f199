"""A log as one flat table: CSV, Parquet or JSON Lines.

The table is the DataFrame with the hidden fields, `format`, and each workload's `definition` on its first row.
Reading takes the stored fields alone, since the other columns follow from them.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

import orjson
import pandas as pd

from workbench.log.frame import HIDDEN, to_frame
from workbench.log.row import FORMAT, OPTIONAL, TYPES, LogError, Row, defines, require_known_format

_NEEDED = (*Row._fields, "definition", "format")
_NUMBERS = [name for name, kind in TYPES.items() if kind is not str]
_KEYWORDS = ("status", "origin")  # Editors pad and capitalise them.
_DELIMITERS = ",;\t|"
_FORMULA = re.compile(r"[=+\-@\s']")  # The guarding apostrophe is guarded too, so that removing one is exact.
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LARGEST_CELL = 1 << 28
_HEADER_WITHIN = 100  # Lines.
_LONGEST_HEADER = 1 << 20  # So that a large file of another kind is not read whole, as one line.
_MOST_PARQUET_ROWS = 2_000_000  # Compression hides them from the limit on a file's size.


class Contents(NamedTuple):
    rows: list[Row]
    definitions: dict[str, str]


def write_csv(contents: Contents, path: Path) -> None:
    table = _table(contents)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        table[name] = table[name].map(_guard)
    # The byte-order mark tells Excel that the file is UTF-8.
    table.rename(columns=_guard).to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")


def write_parquet(contents: Contents, path: Path) -> None:
    _require_pyarrow()
    table = _table(contents)
    untyped = [name for name in table if table[name].dtype == object]  # Mixed, or integers of over 64 bits.
    mixed = [name for name in untyped if pd.api.types.infer_dtype(table[name]) not in ("boolean", "string")]
    table.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False, compression="zstd")


def write_json_lines(contents: Contents, path: Path) -> None:
    with path.open("wb") as file:  # pandas would round the floats.
        file.writelines(orjson.dumps(record) + b"\n" for record in flat_records(contents))


def read_csv(path: Path) -> Contents:
    csv.field_size_limit(_LARGEST_CELL)
    with path.open(encoding="utf-8-sig", newline="") as file:
        skipped, delimiter, header = _find_header(iter(partial(file.readline, _LONGEST_HEADER), ""), path)
        reader = csv.reader(file, delimiter=delimiter, strict=True, skipinitialspace=True)
        places = {name: header.index(name) for name in _NEEDED}

        def records() -> Iterator[tuple[int, dict[str, str]]]:
            for cells in reader:
                line = skipped + reader.line_num
                if not any(map(str.strip, cells)):
                    continue
                if len(cells) < len(header) or any(cells[len(header) :]):
                    raise LogError(f"{path}, line {line}: {len(cells)} cells under {len(header)} headings.")
                record = {name: _unguard(cells[at]) for name, at in places.items()}
                if delimiter == ";":  # Spreadsheets separate so where the comma is their decimal mark.
                    record |= _with_points({name: record[name] for name in _NUMBERS}, f"{path}, line {line}")
                yield line, record

        return contents_of(records(), path)


def read_parquet(path: Path) -> Contents:
    _require_pyarrow()
    from pyarrow import parquet

    _require_columns(parquet.read_schema(path).names, path)
    if parquet.read_metadata(path).num_rows > _MOST_PARQUET_ROWS:
        raise LogError(f"{path} is over the limit of {_MOST_PARQUET_ROWS:,} rows for a Parquet log.")
    return contents_of(enumerate(parquet.read_table(path, columns=list(_NEEDED)).to_pylist(), 1), path)


def read_json_lines(path: Path) -> Contents:
    def records(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    record = orjson.loads(line)
                except ValueError:
                    raise LogError(f"{path}, line {number}: not one JSON object. The file may be truncated.") from None
                _require_columns(record if isinstance(record, dict) else (), path)
                yield number, record

    with path.open(encoding="utf-8-sig") as file:
        return contents_of(records(iter(partial(file.readline, _LARGEST_CELL), "")), path)


def flat_records(contents: Contents) -> list[dict[str, Any]]:
    table = _table(contents).astype(object)
    return table.where(table.notna(), None).to_dict("records")


def _table(contents: Contents) -> pd.DataFrame:
    table = to_frame([contents.rows], contents.definitions)
    table = table.assign(**{name: [getattr(row, name) for row in contents.rows] for name in HIDDEN})
    definitions = table["workload"].drop_duplicates().map(lambda key: contents.definitions.get(key, ""))
    # The format comes last and is never blank, so a row that was cut short shows.
    return table.assign(definition=definitions.reindex(table.index, fill_value="").astype(str), format=FORMAT)


def _guard(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _with_points(numbers: dict[str, str], place: str) -> dict[str, str]:
    marks = {mark for text in numbers.values() for mark in ".," if mark in text}
    for name, text in numbers.items():
        if len(marks) > 1 and _THOUSANDS.fullmatch(text):
            raise LogError(f"{place}: {name} is {text}, which is ambiguous. Save it without thousands separators.")
    return {name: text.replace(",", ".") for name, text in numbers.items()}


def _find_header(lines: Iterable[str], path: Path) -> tuple[int, str, list[str]]:
    """The first line that names the columns, under whichever delimiter splits it so."""
    for number, line in zip(range(1, _HEADER_WITHIN), lines, strict=False):
        for delimiter in _DELIMITERS:
            names = [
                name.strip().lower()
                for name in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if {"kernel", "target"} <= set(names):
                _require_columns(names, path)
                return number, delimiter, names
    raise LogError(f"{path} is not a tuning log: it has no header row that names the columns kernel and target.")


def _require_columns(names: Iterable[str], path: Path) -> None:
    if missing := [name for name in _NEEDED if name not in names]:
        raise LogError(f"{path} is not a whole tuning log as study.save writes it: it lacks {', '.join(missing)}.")


def contents_of(records: Iterable[tuple[int, Mapping[str, Any]]], path: Path) -> Contents:
    contents = Contents([], {})
    for line, record in records:
        try:
            if not contents.rows:
                require_known_format(_number("format", record["format"], int), path)
            row = Row._make(_field(name, record[name]) for name in Row._fields)
            if _number("format", record["format"], int) > FORMAT:
                raise ValueError("this row is not a trial")
            for name in ("schedule", "details"):
                _require_object(name, getattr(row, name))
            if definition := record["definition"]:
                if not defines(definition, row.workload):
                    raise ValueError("the definition does not match its workload, so one was cut short or changed")
                contents.definitions[row.workload] = definition
        except ValueError as error:
            raise LogError(f"{path}, line {line}: {error}.") from None
        contents.rows.append(row)
    return contents


def _field(name: str, value: Any) -> Any:
    if name in _KEYWORDS:
        return str(value or "").strip().lower()
    if TYPES[name] is str:
        return "" if value is None else str(value)
    return None if value in (None, "") and name in OPTIONAL else _number(name, value, TYPES[name])


def _number(name: str, value: Any, kind: type) -> Any:
    try:
        if isfinite(float(value)) and (kind is float or float(value).is_integer()):
            return kind(float(value))
    except ValueError, TypeError:
        pass
    raise ValueError(f"{name} must be a plain {'whole ' * (kind is int)}number, not {value!r}")


def _require_object(name: str, text: str) -> None:
    with suppress(ValueError):
        if isinstance(orjson.loads(text), dict):
            return
    raise ValueError(f"{name} must be a JSON object, not {text[:40]!r}")


def _require_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise LogError("Parquet needs pyarrow: run `pip install pyarrow`.")
