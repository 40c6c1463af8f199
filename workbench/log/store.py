"""The SQLite file. Each change is one transaction, so a killed writer or a second one cannot damage it."""

import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

from workbench.log.row import EXTRA, FORMAT, IDENTITY, OPTIONAL, TYPES, LogError, Row, defines, require_known_format

APPLICATION_ID = int.from_bytes(b"WKBN")
_PATIENCE = 30.0  # Seconds to wait for another writer.

_SQL_TYPES = {str: "TEXT", int: "INTEGER", float: "REAL"}
_COLUMNS = ", ".join(
    f"{name} {_SQL_TYPES[kind]}{'' if name in OPTIONAL else ' NOT NULL'}" for name, kind in TYPES.items()
)
_SCHEMA = (
    "CREATE TABLE workloads (workload TEXT PRIMARY KEY, definition TEXT NOT NULL)",
    f"CREATE TABLE trials ({_COLUMNS}, UNIQUE (workload, target, trial), UNIQUE ({', '.join(IDENTITY)}))",
    "CREATE INDEX by_search ON trials (workload, target)",
    "CREATE INDEX by_kernel ON trials (kernel, target)",
    "CREATE INDEX finalists ON trials (retimings) WHERE retimings > 0",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_FIELDS = ", ".join(Row._fields)
_INSERT = f"INSERT INTO trials ({_FIELDS}) VALUES ({', '.join('?' * len(Row._fields))})"

_CAUSES = {
    sqlite3.SQLITE_NOTADB: "is not a tuning log",
    sqlite3.SQLITE_CORRUPT: "is truncated or damaged. Restore it from a copy, or use another log",
    sqlite3.SQLITE_FULL: "cannot grow, because the disk is full. The trials recorded so far are safe",
    sqlite3.SQLITE_IOERR: "could not be read or written: the disk may be full. The trials recorded so far are safe",
    sqlite3.SQLITE_READONLY: "cannot be written, because it or its folder is read-only",
    sqlite3.SQLITE_READONLY_DBMOVED: "was moved or deleted while in use. `study.save` can still write its trials",
    sqlite3.SQLITE_READONLY_ROLLBACK: "holds a change that a killed run left unfinished, and is read-only. "
    "Copy it, with its -journal file, to a folder that you can write to",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened: it is a folder, or it or its folder is read-only or private",
    sqlite3.SQLITE_BUSY: "is being held locked by another program",
}


class Log:
    """A log in a file, or in memory where `path` is None. Threads may share it."""

    def __init__(self, path: Path | None = None, create: bool = False) -> None:
        self.path = path = path and path.absolute()
        self._lock = threading.RLock()
        with self._explained():
            if path and create:
                path.parent.mkdir(parents=True, exist_ok=True)
            address = f"{path.as_uri()}?mode={'rwc' if create else 'rw'}" if path else "file::memory:"
            self._db = sqlite3.connect(
                address, timeout=_PATIENCE, isolation_level=None, check_same_thread=False, uri=True
            )
            weakref.finalize(self, self._db.close)
            self._db.execute("PRAGMA trusted_schema = OFF")
        with self._transaction("IMMEDIATE" if create else "DEFERRED"):
            self._value("PRAGMA application_id")  # A first read rolls back what a killed writer left.
            if not path or (create and not path.stat().st_size):
                for statement in _SCHEMA:
                    self._db.execute(statement)
            else:
                self._check()

    def require_writable(self) -> None:
        """Fails now if a write would fail later, or would add to a damaged file."""
        if self._value("PRAGMA integrity_check(1)") != "ok":
            raise self._damaged()
        self.definitions()
        with self._transaction():
            self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def definitions(self) -> dict[str, str]:
        """Each workload's JSON, by fingerprint, oldest first."""
        found = dict(self._select("SELECT workload, definition FROM workloads ORDER BY rowid"))
        if not all(map(defines, found.values(), found, strict=True)):
            raise self._damaged()
        return found

    def rows(self, **equal: Any) -> list[Row]:
        """The rows whose fields have the given values, in the order of recording."""
        return list(map(Row._make, self.read(0, self.mark(), **equal)))

    def mark(self) -> int:
        """The place of the last row so far. Later rows have later places."""
        return self._value("SELECT coalesce(max(rowid), 0) FROM trials")

    def read(self, after: int, until: int, **equal: Any) -> list[tuple[Any, ...]]:
        """Plain tuples for the rows between two marks."""
        query = f"SELECT {_FIELDS} FROM trials WHERE {_matching(equal)} AND rowid > ? AND rowid <= ? ORDER BY rowid"
        return self._select(query, *equal.values(), after, until)

    def retimings(self) -> int:
        """Grows whenever a row changes in place."""
        return int(self._value("SELECT total(retimings) FROM trials WHERE retimings > 0"))

    def add(self, row: Row, definition: str, budget: int | None = None) -> Row | None:
        """Records `row` under the next trial number.

        Gives None if the log has that measurement already, or if another writer has used up the search's `budget`.
        """
        with self._transaction():
            if self._find(row) is not None or (budget is not None and self._spent(row) >= budget):
                return None
            self._define({row.workload: definition})
            row = row._replace(trial=self._next_trial(row))
            self._db.execute(_INSERT, row)
        return row

    def retime(self, rows: Iterable[Row]) -> None:
        """Replaces the timings of finalists, all together."""
        with self._transaction():
            self._db.executemany(
                "UPDATE trials SET seconds = ?, spread = ?, retimings = retimings + 1 "
                "WHERE workload = ? AND target = ? AND trial = ?",
                map(attrgetter("seconds", "spread", "workload", "target", "trial"), rows),
            )

    def reinstate(self, workload: str, target: str) -> None:
        """Makes a definition the latest of its name again, for a user who has undone an edit and needs no new trial."""
        with self._transaction():
            self._db.execute(
                "UPDATE trials AS own SET recorded = :now "
                "WHERE rowid = (SELECT max(rowid) FROM trials WHERE workload = :workload AND target = :target) "
                "AND EXISTS (SELECT 1 FROM trials WHERE kernel = own.kernel AND target = own.target "
                "AND params = own.params AND workload != own.workload AND recorded > own.recorded)",
                {"now": time.time(), "workload": workload, "target": target},
            )

    def absorb(self, rows: Iterable[Row], definitions: Mapping[str, str]) -> None:
        """Adds another log's rows, except those already here. A row keeps its trial number if that is free."""
        rows = list(rows)
        with self._transaction():
            self._define(definitions)
            own = self.rows()
            identity, place = attrgetter(*IDENTITY), attrgetter("workload", "target", "trial")
            known, taken = {identity(row): row.trial for row in own}, set(map(place, own))
            last: dict[tuple[str, str], int] = {}
            for workload, target, trial in (*taken, *map(place, rows)):
                last[workload, target] = max(trial, last.get((workload, target), 0))
            renumbered, new = {}, []
            for row in rows:
                if identity(row) not in known:
                    if place(row) in taken:
                        last[row.workload, row.target] += 1
                    trial = last[row.workload, row.target] if place(row) in taken else row.trial
                    taken.add((row.workload, row.target, trial))
                    known[identity(row)] = trial
                    new.append(row)
                renumbered[place(row)] = known[identity(row)]
            self._db.executemany(
                _INSERT,
                (
                    row._replace(
                        trial=known[identity(row)],
                        parent=renumbered.get((row.workload, row.target, row.parent), row.parent),
                    )
                    for row in new
                ),
            )

    def _define(self, definitions: Mapping[str, str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO workloads VALUES (?, ?)", definitions.items())

    def _find(self, row: Row) -> int | None:
        found = self._select(f"SELECT trial FROM trials WHERE {_matching(IDENTITY)}", *attrgetter(*IDENTITY)(row))
        return found[0][0] if found else None

    def _next_trial(self, row: Row) -> int:
        query = "SELECT coalesce(max(trial) + 1, 0) FROM trials WHERE workload = ? AND target = ?"
        return self._value(query, row.workload, row.target)

    def _spent(self, row: Row) -> int:
        search = ("workload", "target", "source", "toolchain")
        query = f"SELECT count(*) FROM trials WHERE {_matching(search)} AND origin NOT IN {EXTRA}"
        return self._value(query, *attrgetter(*search)(row))

    def _check(self) -> None:
        assert self.path
        size = self.path.stat().st_size
        if not size:
            raise LogError(f"{self.path} is empty: it was truncated, or nothing was ever recorded in it.")
        if self._value("PRAGMA application_id") != APPLICATION_ID:
            raise LogError(f"{self.path} is not a tuning log.")
        require_known_format(self._value("PRAGMA user_version"), self.path)
        if size % self._value("PRAGMA page_size"):  # SQLite itself notices only whole missing pages.
            raise self._damaged()

    def _damaged(self) -> LogError:
        return LogError(f"{self.path or 'The log'} {_CAUSES[sqlite3.SQLITE_CORRUPT]}.")

    def _select(self, query: str, *values: Any) -> list[Any]:
        with self._lock, self._explained():
            return self._db.execute(query, values).fetchall()

    def _value(self, query: str, *values: Any) -> Any:
        return self._select(query, *values)[0][0]

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[None]:
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield
                return
            with self._db:
                self._db.execute(f"BEGIN {kind}")
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0)  # Its low byte is the general kind.
            cause = _CAUSES.get(code) or _CAUSES.get(code & 0xFF, f"cannot be used: {error}")
            raise LogError(f"{self.path or 'The log'} {cause}.") from error
        except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes.
            raise self._damaged() from error
        except OSError as error:
            raise LogError(f"{self.path} cannot be written: {error.strerror} ({error.filename}).") from error


def _matching(fields: Iterable[str]) -> str:
    return " AND ".join(f"{field} = ?" for field in fields) or "1"
