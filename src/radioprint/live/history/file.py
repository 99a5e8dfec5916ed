"""The history file: its format, writing to it, and keeping it within its limits."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from radioprint.errors import InputError
from radioprint.live.sightings import Sighting

FORMAT = 1
URGENT, NOTABLE, ROUTINE = range(3)
HOUR_S = 3600

_APPLICATION_ID = int.from_bytes(b"RPhi")
_THINNING = ((1, 300, 60), (60, 6 * HOUR_S, HOUR_S))
"""Rows of this span, once this old, are merged into rows of that span; all in seconds."""
_FULL = 0.8  # of the size limit; the rest is for the write-ahead log

_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE devices (id TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE state (name TEXT PRIMARY KEY, snapshot BLOB NOT NULL);
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, event TEXT NOT NULL,
    urgency INTEGER NOT NULL, device_id TEXT, stranger TEXT, acknowledged REAL,
    evidence_folder TEXT, json TEXT NOT NULL
);
CREATE INDEX alerts_by_urgency ON alerts (urgency, id);
CREATE TABLE sightings (
    span_s INTEGER, slot INTEGER, who TEXT, kind TEXT, first REAL, last REAL, bursts INTEGER,
    claimed TEXT, score REAL, cfo_hz REAL, lowest_hz REAL, highest_hz REAL,
    expected_hz REAL, expected_sd_hz REAL,
    PRIMARY KEY (span_s, slot, who, kind)
) WITHOUT ROWID;
-- Only the hours are indexed, so that each write touches few pages of a memory card.
CREATE INDEX hours_by_sender ON sightings (who) WHERE span_s = {HOUR_S};
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""

_MEAN = "({0} * bursts + excluded.{0} * excluded.bursts) / (bursts + excluded.bursts)"
_LEAST, _MOST = "min({0}, excluded.{0})", "max({0}, excluded.{0})"
_MERGES = {
    "first": _LEAST,
    "last": _MOST,
    "bursts": "{0} + excluded.{0}",
    "claimed": "excluded.{0}",
    "score": _MEAN,
    "cfo_hz": _MEAN,
    "lowest_hz": _LEAST,
    "highest_hz": _MOST,
    "expected_hz": _MEAN,
    "expected_sd_hz": _MEAN,
}
_MERGING = "ON CONFLICT (span_s, slot, who, kind) DO UPDATE SET " + ", ".join(
    f"{name} = coalesce({rule.format(name)}, {name}, excluded.{name})"
    for name, rule in _MERGES.items()
)


class HistoryError(InputError):
    """A history cannot be read or written."""


class DamagedHistoryError(HistoryError):
    """Trying again cannot help."""


class RaisedAlert(NamedTuple):
    """An alert on its way into the file."""

    row: dict[str, Any]
    time: float
    evidence_folder: str | None


def urgency(alert: Mapping[str, Any]) -> int:
    """The lower, the sooner an alert is shown and the longer it is kept."""
    if alert["event"] in ("spoof", "ghosts"):
        return URGENT
    return ROUTINE if alert["routine"] else NOTABLE


class HistoryFile:
    """An open history. `mode` is SQLite's: ``ro``, ``rw``, ``rwc`` to create it, or ``memory``."""

    def __init__(self, path: Path, mode: str, patience_s: float = 5.0) -> None:
        self.path = path
        with self.explaining():
            self.db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={mode}",
                timeout=patience_s,
                uri=True,
                check_same_thread=False,
            )
        try:
            self._check(may_create=mode in ("rwc", "memory"))
        except HistoryError:
            self.db.close()
            raise

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn SQLite's errors into ones that name the file and the cause."""
        try:
            yield
        except sqlite3.OperationalError as error:
            raise HistoryError(f"the history {self.path} cannot be used: {error}") from error
        except (sqlite3.DatabaseError, orjson.JSONDecodeError) as error:
            raise DamagedHistoryError(
                f"{self.path} is damaged, or is not a history; move it away to begin a new one"
            ) from error

    def prepare_to_write(self, most_bytes: int) -> None:
        """With a write-ahead log, readers and the watch never wait for each other."""
        log_bytes = min(most_bytes // 16, 4 << 20)
        with self.explaining():
            self.db.executescript(
                f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
                PRAGMA wal_autocheckpoint = {log_bytes // 4096};
                PRAGMA journal_size_limit = {log_bytes};"""
            )

    def snapshots(self) -> dict[str, bytes]:
        """The state that was last saved."""
        with self.explaining():
            return dict(self.db.execute("SELECT name, snapshot FROM state"))

    def add(
        self,
        sightings: Iterable[Sighting],
        alerts: Sequence[RaisedAlert],
        names: Mapping[str, str],
        snapshots: Mapping[str, bytes],
    ) -> None:
        """In one transaction, so that the state never forgets an alert that the file holds."""
        with self.explaining(), self.db as db:
            db.executemany(
                "INSERT INTO sightings VALUES (1, CAST(?3 AS INTEGER), "
                f"?2, ?1, ?3, ?3, 1, ?4, ?5, ?6, ?6, ?6, ?7, ?8) {_MERGING}",
                (each[:8] for each in sightings),
            )
            db.executemany(
                "INSERT INTO alerts VALUES (NULL, ?, ?, ?, ?, ?, NULL, ?, ?)", map(_cells, alerts)
            )
            db.executemany("REPLACE INTO devices VALUES (?, ?)", names.items())
            db.executemany("REPLACE INTO state VALUES (?, ?)", snapshots.items())

    def thin(self, now: float, oldest: float) -> None:
        """Merge the sightings that have aged by `now`, and forget all from before `oldest`."""
        aged = "FROM sightings WHERE span_s = :span AND slot < :before / :span"
        with self.explaining(), self.db as db:
            for span_s, age_s, wider_s in _THINNING:
                values = {"span": span_s, "before": int(now - age_s), "wider": wider_s}
                db.execute(
                    "INSERT INTO sightings SELECT :wider, slot * :span / :wider, who, kind, "
                    f"{', '.join(_MERGES)} {aged} {_MERGING}",
                    values,
                )
                db.execute(f"DELETE {aged}", values)
            for span_s in (1, 60, HOUR_S):
                db.execute(f"DELETE {aged}", {"span": span_s, "before": int(oldest)})

    def forget(self, oldest: float, enrolled: Iterable[str]) -> None:
        """Drop the alerts from before `oldest`, and the names that nothing refers to any more."""
        with self.explaining(), self.db as db:
            db.execute("DELETE FROM alerts WHERE time < ?", (oldest,))
            db.execute(
                """DELETE FROM devices WHERE id NOT IN (SELECT value FROM json_each(?)
                UNION SELECT who FROM sightings UNION SELECT ifnull(device_id, '') FROM alerts)""",
                (orjson.dumps(list(enrolled)).decode(),),
            )

    def shrink(self, most_bytes: int) -> None:
        """Drop the oldest sightings; and the least urgent alerts, if those take over a third."""
        with self.explaining():
            while self.size() > _FULL * most_bytes:
                crowded = self._one("SELECT total(length(json)) FROM alerts") > most_bytes / 3
                with self.db as db:
                    if not db.execute(_DROP_ALERTS if crowded else _DROP_SIGHTINGS).rowcount:
                        return

    def size(self) -> int:
        """In bytes, without the write-ahead log."""
        return self._one("PRAGMA page_count") * self._one("PRAGMA page_size")

    def close(self, *, written: bool = False) -> None:
        """A file left with no log can be copied alone, and read from a read-only folder."""
        if written:
            with suppress(sqlite3.Error):
                self.db.execute("PRAGMA journal_mode = DELETE")
        self.db.close()

    def _one(self, query: str) -> Any:
        return self.db.execute(query).fetchone()[0]

    def _check(self, *, may_create: bool) -> None:
        with self.explaining():
            if may_create and not self._one("SELECT count(*) FROM sqlite_master"):
                self.db.executescript(_SCHEMA)
            if self._one("PRAGMA application_id") != _APPLICATION_ID:
                raise HistoryError(f"{self.path} is not a radioprint history; name another file")
            if (version := self._one("PRAGMA user_version")) > FORMAT:
                raise HistoryError(
                    f"{self.path} is a history of the newer format {version}; upgrade radioprint"
                )


_DROP_ALERTS = """DELETE FROM alerts WHERE id IN (SELECT id FROM alerts
    ORDER BY urgency DESC, acknowledged IS NULL, id LIMIT 1 + (SELECT count(*) FROM alerts) / 10)"""
_DROP_SIGHTINGS = """DELETE FROM sightings WHERE last <= (SELECT last FROM sightings
    ORDER BY last LIMIT 1 OFFSET (SELECT count(*) FROM sightings) / 10)"""


def _cells(alert: RaisedAlert) -> tuple[Any, ...]:
    row, time, folder = alert
    text = orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return time, row["event"], urgency(row), row["device_id"], row["stranger"], folder, text
