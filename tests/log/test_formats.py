import csv
import io
import json
import os
from importlib.metadata import distribution

import jsonschema
import pytest

import workbench as wb
from workbench.log.files import open_log, save_log
from workbench.log.frame import LiveFrame
from workbench.log.row import LogError
from workbench.log.tables import Contents

AWKWARD = ["=1+1", "'=quoted", "-3", "NA", 'two\r\nlines; "é", $x', " padded ", "'plain"]


@pytest.fixture
def contents(fill, make_row):
    rows = [make_row(n, status="crash", message=text, cycles=None, parent=0) for n, text in enumerate(AWKWARD, 2)]
    log = fill(None, [make_row(1, seconds=1.2345678901234567e-07, retimings=2), *rows])
    return Contents(log.rows(), log.definitions())


def read(path):
    log = open_log(path)
    return Contents(log.rows(), log.definitions())


def table(contents, path):
    save_log(contents, path)
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("name", ["a.db", "a.csv", "a.CSV", "a.parquet", "a.jsonl", "a.json", "a.json.gz"])
def test_nothing_is_lost_on_a_round_trip(tmp_path, contents, name):
    for each in (Contents([], {}), contents):
        save_log(each, tmp_path / name)
        assert read(tmp_path / name) == each
    assert os.listdir(tmp_path) == [name]


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv.gz"])
def test_a_name_that_promises_another_format_is_refused(tmp_path, contents, name):
    with pytest.raises(LogError, match="names no format"):
        save_log(contents, tmp_path / name)
    assert not os.listdir(tmp_path)


def test_no_cell_of_a_csv_is_a_formula(tmp_path, contents):
    cells = [cell for row in table(contents, tmp_path / "a.csv") for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_a_csv_that_went_through_a_spreadsheet_loads_the_same(tmp_path, contents, delimiter):
    header, *rows = table(contents, tmp_path / "a.csv")
    for row in rows if delimiter == ";" else ():
        row[header.index("cycles")] = row[header.index("cycles")].replace(".", ",")
    rows[0][header.index("status")] = "Ok "
    blank = [""] * len(header)
    with (tmp_path / "a.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([["My kernel results"], [], header, blank, *rows, [], blank])
    assert read(tmp_path / "a.csv") == contents


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("cycles", "1,234", "line 2: cycles must be a plain number, not '1,234'"),
        ("trial", "", "line 2: trial must be a plain whole number"),
        ("definition", '{"name":', "line 2: the definition does not match"),
        ("format", "2", "newer version"),
        ("schedule", "fast", "line 2: schedule must be a JSON object"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, contents, column, value, message):
    header, *rows = table(contents, tmp_path / "a.csv")
    rows[0][header.index(column)] = value
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    with pytest.raises(LogError, match=message):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl", "a.json", "a.json.gz"])
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-25], lambda _: b"a,b\n1,2\n", lambda _: b"[1]", lambda _: b"\xff" * 9]
)
def test_a_truncated_or_foreign_file_is_refused(tmp_path, contents, name, damage):
    save_log(contents, path := tmp_path / name)
    path.write_bytes(damage(path.read_bytes()))
    before = path.read_bytes()
    for action in (read, lambda path: save_log(contents, path)):
        with pytest.raises(LogError, match=name):
            action(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["a.db", "a.csv", "a.parquet", "a.jsonl", "a.json.gz"])
def test_saving_into_a_log_keeps_its_trials(tmp_path, contents, name):
    for rows in (contents.rows[:3], contents.rows[2:], contents.rows[:1]):
        save_log(Contents(rows, contents.definitions), tmp_path / name)
    assert read(tmp_path / name) == contents


def test_t4_output_is_valid_and_makes_sense_without_our_own_key(tmp_path, contents):
    save_log(contents, path := tmp_path / "a.json")
    document = json.loads(path.read_text())
    schema = distribution("kernel-tuner").locate_file("kernel_tuner/schema/T4/1.0.0/results-schema.json")
    jsonschema.validate(document, json.loads(schema.read_text()))
    for result in document["results"]:
        del result["workbench"]
    path.write_text(json.dumps(document))
    trials = LiveFrame(open_log(path)).current()
    assert trials["status"].tolist() == ["ok"] + ["crash"] * len(AWKWARD)
    assert trials.loc[0, ["unroll", "seconds"]].tolist() == [1, pytest.approx(contents.rows[0].seconds)]


def foreign(path, value, invalidity="correct"):
    result = {"configuration": {}, "invalidity": invalidity, "measurements": [{"name": "time", "value": value}]}
    path.write_text(json.dumps({"metadata": {"timeunit": "ms"}, "results": [result]}))
    return read(path).rows[0]


def test_a_t4_figure_may_be_text_but_an_unknown_verdict_is_named(tmp_path):
    assert foreign(tmp_path / "a.json", "1.5").seconds == 1.5e-3
    assert foreign(tmp_path / "a.json", "RuntimeFailedConfig", "runtime").status == "crash"
    with pytest.raises(LogError, match="result 0: invalidity is 'fine'"):
        foreign(tmp_path / "a.json", 1.5, "fine")


def test_parquet_takes_a_parameter_of_over_64_bits(tmp_path, make_row):
    workload = wb.kernel(lambda key: wb.compute(1, lambda i: wb.cast(i, "int8")))(1 << 100)
    contents = Contents([make_row(1, workload=workload.fingerprint)], {workload.fingerprint: workload.to_json()})
    save_log(contents, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == contents


def test_another_tools_t4_file_opens(shared):
    trials = LiveFrame(open_log(shared / "logs" / "convolution_A4000_T4.json.gz")).current()
    assert trials.loc[0, ["block_size_x", "seconds"]].tolist() == [16, pytest.approx(5.900493e-3)]
    assert trials["seconds"].isna().equals(trials["status"] != "ok")


def test_a_thousands_point_is_not_mistaken_for_a_decimal_one(tmp_path, contents):
    header, *rows = table(contents, tmp_path / "a.csv")
    rows[0][header.index("cycles")], rows[0][header.index("elapsed")] = "2.460", "0,1"
    with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";").writerows([header, *rows])
    with pytest.raises(LogError, match="line 2: cycles is 2\\.460, which is ambiguous"):
        read(tmp_path / "a.csv")


def test_saving_through_a_link_keeps_the_link(tmp_path, contents):
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    save_log(contents, link)
    assert link.is_symlink()
    assert read(tmp_path / "real.csv") == contents
