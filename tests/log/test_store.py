import os
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import workbench as wb
from workbench.log.files import create_log, open_log
from workbench.log.frame import LiveFrame
from workbench.log.row import LogError
from workbench.log.store import Log

NOBODY = 65534


def test_rows_are_numbered_for_each_target_and_a_measurement_is_kept_once(tmp_path, fill, make_row):
    path = tmp_path / "my logs" / "réglage #1?.db"
    fill(path, [make_row(1), make_row(2), make_row(1), make_row(1, target="cortex-a55")])
    assert [(row.target, row.trial) for row in open_log(path).rows()] == [
        ("cortex-a53", 0),
        ("cortex-a53", 1),
        ("cortex-a55", 0),
    ]
    assert os.listdir(path.parent) == [path.name]


def test_two_writers_share_one_budget(tmp_path, make_row, workload):
    def write(unrolls):
        log = create_log(tmp_path / "log.db")
        return sum(log.add(make_row(unroll), workload.to_json(), budget=30) is not None for unroll in unrolls)

    with ThreadPoolExecutor(2) as threads:
        assert sum(threads.map(write, (range(25), range(25, 50)))) == 30
    assert [row.trial for row in open_log(tmp_path / "log.db").rows()] == list(range(30))


def test_the_frame_follows_new_rows_and_new_timings(fill, make_row, workload):
    log = fill(None, [])
    frame = LiveFrame(log)
    assert {"kernel", "params", "status", "cycles", "packets", "seconds", "elapsed"} <= set(frame.current())
    first = log.add(make_row(1, seconds=2.0), workload.to_json())
    assert len(frame.current()) == 1
    log.add(make_row(2, seconds=3.0, schedule='{"path": "x"}'), workload.to_json())
    assert frame.current()["choice_path"].tolist()[1] == "x"
    log.retime([first._replace(seconds=4.0)])
    assert frame.current()[["seconds", "retimings", "spills", "param_n"]].values.tolist() == [
        [4, 1, 2, 64],
        [3, 0, 2, 64],
    ]


def test_merging_drops_duplicates_and_keeps_each_trials_ancestry(fill, make_row):
    ours = fill(None, [make_row(1), make_row(2, parent=0)])
    theirs = fill(None, [make_row(2), make_row(5, parent=0), make_row(6, parent=1), make_row(1, toolchain="t2")])
    for _ in range(2):
        ours.absorb(theirs.rows(), theirs.definitions())
    rows = {row.trial: row for row in ours.rows()}
    assert len(rows) == len(ours.rows()) == 5
    ancestry = {row.schedule: rows[row.parent].schedule for row in rows.values() if row.parent is not None}
    assert ancestry == {
        make_row(child).schedule: make_row(parent).schedule for child, parent in ((2, 1), (5, 2), (6, 5))
    }


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db:
        db.execute(statement)


DAMAGE = {
    "half": (lambda path: os.truncate(path, path.stat().st_size // 2), "truncated"),
    "one byte short": (lambda path: os.truncate(path, path.stat().st_size - 1), "truncated"),
    "newer": (lambda path: run_sql(path, "PRAGMA user_version = 99"), "format 99, from a newer version"),
    "another program's": (lambda path: run_sql(path, "PRAGMA application_id = 0"), "not a tuning log"),
    "text": (lambda path: path.write_text("my notes\n" * 100), "not a tuning log"),
    "one character": (lambda path: path.write_text("x"), "not a tuning log"),
}


@pytest.mark.parametrize("opener", [open_log, create_log])
@pytest.mark.parametrize("kind", DAMAGE)
def test_a_file_that_cannot_be_used_is_refused_and_left_alone(tmp_path, fill, make_row, kind, opener):
    path, (damage, message) = tmp_path / "log.db", DAMAGE[kind]
    fill(path, [make_row(1)])
    damage(path)
    before = path.read_bytes()
    with pytest.raises(LogError, match=message):
        opener(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'["const",9]', b'["const",8]'), (b"CREATE INDEX by", b"CREATE \xffNDEX by")],
    ids=["the mathematics", "the schema"],
)
def test_a_changed_byte_is_noticed_on_loading_and_on_tuning(tmp_path, fill, make_row, old, new):
    fill(path := tmp_path / "log.db", [make_row(1)])
    path.write_bytes(damaged := path.read_bytes().replace(old, new))
    for use in (lambda: wb.load(path).df, lambda: create_log(path)):
        with pytest.raises(LogError, match="damaged"):
            use()
    assert path.read_bytes() == damaged


def test_no_trial_is_added_to_a_log_whose_index_is_damaged(tmp_path, fill, make_row):
    fill(path := tmp_path / "log.db", [make_row(1)])
    path.write_bytes(path.read_bytes().replace(b"brightencortex-a53", b"brightencortex-a55"))
    with pytest.raises(LogError, match="damaged"):
        create_log(path)


def test_loading_a_missing_log_does_not_create_it(tmp_path):
    with pytest.raises(LogError, match="no log at"):
        open_log(tmp_path / "log.db")
    assert not os.listdir(tmp_path)


def test_a_name_that_the_system_refuses_and_a_file_over_the_limit_are_explained(tmp_path):
    with pytest.raises(LogError, match="name too long"):
        open_log(tmp_path / ("a" * 300))
    with (tmp_path / "huge.csv").open("w") as file:
        file.truncate(1 << 32)
    with pytest.raises(LogError, match="over the limit"):
        open_log(tmp_path / "huge.csv")


def test_a_log_that_is_deleted_in_mid_run_says_so_and_can_be_saved(tmp_path, fill, make_row):
    log = fill(tmp_path / "log.db", [make_row(1)])
    (tmp_path / "log.db").unlink()
    with pytest.raises(LogError, match="moved or deleted"):
        log.add(make_row(2), "{}")
    assert open_log(wb.Study(log).save(tmp_path / "rescued.db")).rows() == [make_row(1, trial=0)]


def test_a_full_disk_keeps_what_was_recorded(tmp_path, fill, make_row):
    log = fill(tmp_path / "log.db", [make_row(1)])
    log._db.execute("PRAGMA max_page_count = 1")  # SQLite then fails to grow the file exactly as on a full disk.
    with pytest.raises(LogError, match="disk is full"):
        log.add(make_row(2, message="x" * 100_000), "{}")
    assert len(Log(tmp_path / "log.db").rows()) == 1


def test_a_log_in_a_read_only_folder_loads_but_refuses_tuning(fill, make_row):
    with tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), os.geteuid()
        fill(folder / "log.db", [make_row(1)])
        folder.chmod(0o555)
        os.seteuid(user or NOBODY)  # Root may write to any folder.
        try:
            assert len(open_log(folder / "log.db").rows()) == 1
            for file in ("log.db", "new.db"):
                with pytest.raises(LogError, match="read-only"):
                    create_log(folder / file)
        finally:
            os.seteuid(user)
