"""Readings in order of arrival. The table is also the outbox: each output keeps a cursor into it."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from beepi.errors import BeepiError
from beepi.readings import MEASUREMENTS, DaySummary, Measurement, Reading
from beepi.store import days

FILE_NAME = "beepi.sqlite3"
# The schema version is the number of these that have been applied. Add to the list; never edit it.
MIGRATIONS = (
    """
    CREATE TABLE readings (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hive TEXT NOT NULL, subject TEXT NOT NULL, time REAL NOT NULL, fields TEXT NOT NULL,
        imported INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX readings_by_hive ON readings (hive, subject, time);
    CREATE TABLE spectra (reading INTEGER PRIMARY KEY REFERENCES readings, psd BLOB NOT NULL);
    CREATE TABLE inspections (hive TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL, PRIMARY KEY (hive, start));
    CREATE TABLE taken (
        hive TEXT NOT NULL, sensor TEXT NOT NULL, name BLOB NOT NULL, size INTEGER NOT NULL,
        PRIMARY KEY (hive, sensor, name, size)
    ) WITHOUT ROWID;
    CREATE TABLE days (hive TEXT, day INTEGER, summary TEXT NOT NULL, PRIMARY KEY (hive, day)) WITHOUT ROWID;
    CREATE TABLE stage_notes (hive TEXT NOT NULL, time REAL NOT NULL, stage TEXT NOT NULL);
    CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    """,
)


@dataclass(frozen=True)
class Record:
    id: int
    hive: str
    subject: str
    time: float
    fields: dict[str, Any]

    def payload(self) -> dict[str, Any]:
        return {"id": self.id, "time": rfc3339(self.time), **self.fields}


def rfc3339(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Store:
    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._db = sqlite3.connect(path, isolation_level=None, timeout=30)
            self._migrate(path)
        except (OSError, sqlite3.OperationalError) as error:
            raise BeepiError(
                f"{path} cannot be opened ({error}); set data_dir to a folder that can be written"
            ) from None
        except sqlite3.DatabaseError as error:
            raise BeepiError(f"{path} is damaged ({error}); move it aside to start a new one") from None

    def _migrate(self, path: Path) -> None:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            raise BeepiError(f"{path} was written by a newer beepi (schema {version}); upgrade beepi")
        self._db.execute("PRAGMA journal_mode = WAL")
        # A reading that has been published must survive a power cut, or its id would be used twice.
        self._db.execute("PRAGMA synchronous = FULL")
        for number, script in enumerate(MIGRATIONS[version:], version + 1):
            self._db.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {number}; COMMIT;")

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def add(self, hive: str, time: float, reading: Reading, psd: bytes | None = None) -> None:
        fields = json.dumps(reading.fields(), separators=(",", ":"), allow_nan=False)
        self._db.execute(
            "INSERT INTO readings (hive, subject, time, fields) VALUES (?, ?, ?, ?)",
            (hive, reading.subject, time, fields),
        )
        if psd:
            self._db.execute("INSERT INTO spectra VALUES (last_insert_rowid(), ?)", (psd,))
        self._db.execute("DELETE FROM days WHERE hive = ? AND day = ?", (hive, int(time // days.DAY)))

    def import_values(self, hive: str, blank: Measurement, field: str, values: Mapping[float, float]) -> int:
        """Past values, which are never published. One that is already there stays. Gives the number added."""
        added, fields = 0, json.dumps(blank.fields(), separators=(",", ":"))
        for time, value in values.items():
            key = hive, blank.subject, time
            row = self._db.execute(
                "SELECT id FROM readings WHERE hive = ? AND subject = ? AND time = ?", key
            ).fetchone()
            identity = (
                row[0]
                if row
                else self._db.execute("INSERT INTO readings VALUES (NULL, ?, ?, ?, ?, 1)", (*key, fields)).lastrowid
            )
            added += self._db.execute(
                "UPDATE readings SET fields = json_set(fields, :path, :value) "
                "WHERE id = :id AND imported AND json_extract(fields, :path) IS NULL",
                {"path": f"$.{field}", "value": value, "id": identity},
            ).rowcount
        self._db.execute("DELETE FROM days WHERE hive = ?", (hive,))
        self._revise(hive)
        return added

    def note_stage(self, hive: str, time: float, stage: str) -> None:
        self._db.execute("INSERT INTO stage_notes VALUES (?, ?, ?)", (hive, time, stage))
        self._revise(hive)

    def revision(self, hive: str) -> int:
        """Rises whenever the hive's past is changed, by this process or another."""
        return self.get("revision", hive) or 0

    def _revise(self, hive: str) -> None:
        self.put("revision", hive, value=self.revision(hive) + 1)

    def day_summaries(self, hive: str, first: int, today: int) -> dict[int, DaySummary]:
        with self.transaction():
            return days.summaries(self._db, hive, first, today)

    def after(self, last_id: int, limit: int) -> list[Record]:
        rows = self._db.execute(
            "SELECT id, hive, subject, time, fields FROM readings WHERE id > ? AND NOT imported ORDER BY id LIMIT ?",
            (last_id, limit),
        )
        return [Record(id, hive, subject, time, json.loads(fields)) for id, hive, subject, time, fields in rows]

    def measurements(self, hive: str, since: float) -> Iterator[tuple[float, Measurement]]:
        """In order of time within each subject."""
        for subject, kind in MEASUREMENTS.items():
            for time, fields in self._db.execute(
                "SELECT time, fields FROM readings WHERE hive = ? AND subject = ? AND time >= ? ORDER BY time",
                (hive, subject, since),
            ):
                yield time, kind(**json.loads(fields))

    def get(self, *key: str) -> Any:
        row = self._db.execute("SELECT value FROM state WHERE key = ?", ("/".join(key),)).fetchone()
        return row and json.loads(row[0])

    def put(self, *key: str, value: Any) -> None:
        self._db.execute(
            "INSERT INTO state VALUES (?, ?) "
            "ON CONFLICT (key) DO UPDATE SET value = excluded.value WHERE value != excluded.value",
            ("/".join(key), json.dumps(value)),
        )

    def inspections(self, hive: str, since: float) -> list[tuple[float, float]]:
        return self._db.execute(
            "SELECT start, end FROM inspections WHERE hive = ? AND end >= ?", (hive, since)
        ).fetchall()

    def add_inspection(self, hive: str, start: float, end: float) -> None:
        self._db.execute("INSERT OR REPLACE INTO inspections VALUES (?, ?, ?)", (hive, start, end))

    def end_inspections(self, hive: str, now: float) -> None:
        self._db.execute("UPDATE inspections SET end = ? WHERE hive = ? AND ? BETWEEN start AND end", (now, hive, now))

    def is_taken(self, hive: str, sensor: str, name: bytes, size: int) -> bool:
        query = "SELECT 1 FROM taken WHERE (hive, sensor, name, size) = (?, ?, ?, ?)"
        return self._db.execute(query, (hive, sensor, name, size)).fetchone() is not None

    def mark_taken(self, hive: str, sensor: str, name: bytes, size: int) -> None:
        self._db.execute("INSERT OR IGNORE INTO taken VALUES (?, ?, ?, ?)", (hive, sensor, name, size))
