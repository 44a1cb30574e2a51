"""The public seasons of temperature and weight, as readings. Times without a zone are taken as UTC."""

import csv
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from beepi.colony.place import Place
from beepi.readings import Climate, Measurement, Weight

History = list[tuple[float, Measurement]]


def real_seasons(data: Path) -> Iterator[tuple[str, Place, History]]:
    folder = data / "seasons"
    for town, place, weights in (
        ("schwartau", Place(53.9, 10.7), "weight_schwartau_2017-2019.csv"),
        ("wurzburg", Place(49.8, 9.9), "weight_wurzburg.csv"),
    ):
        history = _temperatures(_rows(folder / "hobos" / f"temperature_{town}.csv"), "timestamp", "temperature")
        history += _weights(_rows(folder / "hobos" / weights), "timestamp", "weight", 0.001)
        yield f"hobos-{town}", place, sorted(history, key=lambda entry: entry[0])
    yield (
        "must-b",
        Place(55.3, 11.4),
        _weights(_rows(folder / "must-b" / "weight_site3_hive1.csv"), "date", "resVal", 1),
    )
    for number in (17, 36, 85):
        rows = _rows(folder / "three-hives" / f"Hive{number}.csv", ";")
        # The files name no place, so a middle latitude stands in.
        yield f"three-hives-{number}", Place(46, 5), _temperatures(rows, "DateTime", f"T{number}")
    rows = _rows(folder / "urban" / "sensor_2021.csv")
    for tag in sorted({row["Tag number"] for row in rows}):
        yield (
            f"urban-{tag}",
            Place(45.5, -73.6),
            _temperatures([row for row in rows if row["Tag number"] == tag], "Date", "temperature"),
        )


def _rows(path: Path, separator: str = ",") -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as table:
        return list(csv.DictReader(table, delimiter=separator))


def _series(rows: list[dict[str, str]], time: str, value: str) -> list[tuple[float, float]]:
    return sorted({_seconds(row[time]): float(row[value]) for row in rows if row[value]}.items())


def _seconds(text: str) -> float:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
    except ValueError:
        spelling = "%d.%m.%Y %H:%M" + ":%S" * (text.count(":") - 1)
        return datetime.strptime(text, spelling).replace(tzinfo=UTC).timestamp()


def _temperatures(rows: list[dict[str, str]], time: str, value: str) -> History:
    return [(seconds, Climate(temperature_c=degrees)) for seconds, degrees in _series(rows, time, value)]


def _weights(rows: list[dict[str, str]], time: str, value: str, to_kg: float) -> History:
    return [(seconds, Weight(weight_kg=weight * to_kg)) for seconds, weight in _series(rows, time, value)]
