"""A log as one flat table: CSV, Parquet or JSON Lines.

The table is the DataFrame with the hidden fields, `format`, and each workload's `definition` on its first row.
Reading takes the stored fields alone, since the other columns follow from them.
"""

import csv
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from workbench.log.frame import to_frame
from workbench.log.row import FORMAT, OPTIONAL, TYPES, LogError, Row, require_known_format

_NEEDED = (*Row._fields, "definition", "format")
_DELIMITERS = ",;\t|"
_FORMULA = re.compile(r"[=+\-@\t\r']")  # The guarding apostrophe is guarded too, so that removing one is exact.
_LARGEST_CELL = 1 << 30
_HEADER_WITHIN = 100  # Lines.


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
    mixed = [name for name in table if pd.api.types.infer_dtype(table[name]).startswith("mixed")]
    table.astype(dict.fromkeys(mixed, "string")).to_parquet(path, index=False, compression="zstd")


def write_json_lines(contents: Contents, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:  # pandas would round the floats.
        file.writelines(json.dumps(record) + "\n" for record in flat_records(contents))


def read_csv(path: Path) -> Contents:
    csv.field_size_limit(_LARGEST_CELL)
    with path.open(encoding="utf-8-sig", newline="") as file:
        skipped, delimiter, header = _find_header(file, path)
        reader = csv.reader(file, delimiter=delimiter, strict=True)
        places = {name: header.index(name) for name in _NEEDED}

        def records() -> Iterator[tuple[int, dict[str, str]]]:
            for cells in reader:
                line = skipped + reader.line_num
                if not any(map(str.strip, cells)):
                    continue
                if len(cells) < len(header) or any(cells[len(header) :]):
                    raise LogError(f"{path}, line {line}: {len(cells)} cells under {len(header)} headings.")
                yield line, {name: _plain_cell(name, cells[at], delimiter) for name, at in places.items()}

        return contents_of(records(), path)


def read_parquet(path: Path) -> Contents:
    _require_pyarrow()
    from pyarrow import parquet

    _require_columns(parquet.read_schema(path).names, path)
    return contents_of(enumerate(parquet.read_table(path, columns=list(_NEEDED)).to_pylist(), 1), path)


def read_json_lines(path: Path) -> Contents:
    def records(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    record = json.loads(line)
                except ValueError:
                    raise LogError(f"{path}, line {number}: not JSON. The file may be truncated.") from None
                _require_columns(record if isinstance(record, dict) else (), path)
                yield number, record

    with path.open(encoding="utf-8-sig") as file:
        return contents_of(records(file), path)


def flat_records(contents: Contents) -> list[dict[str, Any]]:
    table = _table(contents).astype(object)
    return table.where(table.notna(), None).to_dict("records")


def _table(contents: Contents) -> pd.DataFrame:
    table = to_frame(contents.rows, contents.definitions)
    definitions = table["workload"].drop_duplicates().map(lambda key: contents.definitions.get(key, ""))
    # The format comes last and is never blank, so a row that was cut short shows.
    return table.assign(definition=definitions.reindex(table.index, fill_value="").astype(str), format=FORMAT)


def _guard(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _plain_cell(name: str, text: str, delimiter: str) -> str:
    if TYPES.get(name, str) is str:
        return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text
    # Spreadsheets separate with semicolons where the comma is their decimal mark.
    return text.replace(",", ".") if delimiter == ";" else text


def _find_header(lines: Iterable[str], path: Path) -> tuple[int, str, list[str]]:
    """The first line that names the columns, under whichever delimiter splits it so."""
    for number, line in zip(range(1, _HEADER_WITHIN), lines, strict=False):
        for delimiter in _DELIMITERS:
            names = [name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter), [])]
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
            require_known_format(_number("format", record["format"], int), path)
            row = Row._make(_field(name, record[name]) for name in Row._fields)
            if definition := record["definition"]:
                if not row.workload or not hashlib.sha256(definition.encode()).hexdigest().startswith(row.workload):
                    raise ValueError("the definition does not match its workload, so one was cut short or changed")
                contents.definitions[row.workload] = definition
        except ValueError as error:
            raise LogError(f"{path}, line {line}: {error}.") from None
        contents.rows.append(row)
    return contents


def _field(name: str, value: Any) -> Any:
    if TYPES[name] is str:
        return "" if value is None else str(value)
    return None if value in (None, "") and name in OPTIONAL else _number(name, value, TYPES[name])


def _number(name: str, value: Any, kind: type) -> Any:
    try:
        if kind is float or float(value).is_integer():
            return kind(float(value))
    except (ValueError, TypeError):
        pass
    raise ValueError(f"{name} must be a plain {'whole ' * (kind is int)}number, not {value!r}")


def _require_pyarrow() -> None:
    if not find_spec("pyarrow"):
        raise LogError("Parquet needs pyarrow: run `pip install pyarrow`.")
