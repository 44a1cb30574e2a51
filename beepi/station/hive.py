"""Joins one hive's colony logic to the store."""

import logging
from dataclasses import replace
from pathlib import Path

from beepi.colony.baseline import REMEMBERED_DAYS
from beepi.colony.place import DAY, Place
from beepi.colony.state import Colony
from beepi.readings import Alert
from beepi.station.evidence import Evidence
from beepi.station.jobs import Result
from beepi.store.database import Store

log = logging.getLogger(__name__)

REMEMBERED = (REMEMBERED_DAYS + 1) * DAY


class Hive:
    def __init__(self, name: str, place: Place, store: Store, data_dir: Path, now: float) -> None:
        self.name = name
        self.hurried = False
        self.evidence = Evidence(data_dir, name)
        self.evidence.settle()
        self.colony = Colony(place, store.get("colony", name))
        self._store = store
        self._read_inspections(now)
        self.colony.remember(store.measurements(name, now - REMEMBERED))

    def record(self, time: float, result: Result, neighbours_fly: bool) -> None:
        """Call inside a transaction, so that a reading, its alerts and the state are kept together or not at all."""
        self._read_inspections(time)
        reading = replace(result.reading, inspection=self.colony.is_inspected(time))
        self._store.add(self.name, time, reading, result.psd)
        self.evidence.collect()
        for outcome in self.colony.observe(time, reading, neighbours_fly):
            if isinstance(outcome, Alert):
                log.warning("%s: %s", self.name, outcome.message)
                if outcome.kind == "swarm":
                    outcome = replace(outcome, evidence=self.evidence.keep(time))
            self._store.add(self.name, time, outcome)
        self._store.put("colony", self.name, value=self.colony.saved())

    def review(self, now: float) -> None:
        """States also change with no reading: a swarm has left, or an inspection is declared."""
        self._read_inspections(now)
        if changes := self.colony.changes(now):
            with self._store.transaction():
                for change in changes:
                    self._store.add(self.name, now, change)
                self._store.put("colony", self.name, value=self.colony.saved())

    def _read_inspections(self, now: float) -> None:
        # The command line writes them straight into the store.
        self.colony.set_inspections(self._store.inspections(self.name, now - REMEMBERED))
