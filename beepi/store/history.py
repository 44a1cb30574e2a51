"""Stretches of the past, for charts, exports and training."""

from collections.abc import Iterator
from typing import Any

from beepi.store.database import Record, Store

PAGE = 200
SPAN = "hive = ? AND subject = ? AND time >= ? AND time < ?"


def hives(store: Store) -> list[str]:
    """All that have readings, those no longer configured included."""
    names = [""]
    while name := store.db.one("SELECT min(hive) FROM readings WHERE hive > ?", (names[-1],)):
        names.append(name)
    return names[1:]


def between(store: Store, hive: str, subject: str, start: float, end: float) -> Iterator[Record]:
    """In order of time. Read a page at a time, since a long read would stop the log from being emptied."""
    last_id = 0
    condition = f"{SPAN} AND (time > ? OR id > ?) ORDER BY time, id LIMIT {PAGE}"
    while page := store.records(condition, hive, subject, start, end, start, last_id):
        yield from page
        start, last_id = page[-1].time, page[-1].id


def values(
    store: Store, hive: str, subject: str, field: str, start: float, end: float, limit: int = -1
) -> list[tuple[float, Any]]:
    query = f"SELECT time, json_extract(fields, ?) FROM readings WHERE {SPAN} ORDER BY time LIMIT ?"
    return store.db.read(query, (f"$.{field}", hive, subject, start, end, limit))


def first_value(store: Store, hive: str, subject: str, field: str, start: float, end: float) -> Any:
    """Of the first few readings, so that a long stretch without one costs no more than a short one."""
    query = f"SELECT json_extract(fields, ?) AS value FROM readings WHERE {SPAN} ORDER BY time LIMIT 6"
    return store.db.one(f"SELECT * FROM ({query}) WHERE value NOT NULL", (f"$.{field}", hive, subject, start, end))


def spectra(store: Store, hive: str, start: float, end: float, limit: int = -1) -> list[tuple[float, float, bytes]]:
    """Time, sample rate and densities, without those taken during an inspection."""
    return store.db.read(
        "SELECT time, json_extract(fields, '$.sample_rate_hz'), psd FROM readings JOIN spectra ON reading = id "
        f"WHERE {SPAN} AND NOT json_extract(fields, '$.inspection') ORDER BY time LIMIT ?",
        (hive, "vibration", start, end, limit),
    )
