"""Taring and calibrating a scale. A command leaves a request in the store, and the next reading settles it."""

from dataclasses import replace
from typing import Any

from beepi.readings import Weight
from beepi.store.database import Store

# After this the platform may hold anything, so the request lapses.
REQUEST_SECONDS = 20 * 60
# A load of a kilogram moves an HX711 by some 20,000 counts, and its noise is about 100.
LEAST_COUNTS = 1000
LEAST_KG = 0.1


class Scale:
    def __init__(self, hive: str, store: Store) -> None:
        self.is_awaited = False
        self._hive, self._store = hive, store

    def request(self, now: float, known_kg: float | None) -> None:
        """Without `known_kg`, a tare."""
        with self._store.transaction():
            self._save(self._state() | {"request": {"time": now, "known_kg": known_kg}, "outcome": None})
            # The hive is off its stand, and its weight is about to jump.
            self._store.add_inspection(self._hive, now, now + 10 * 60)

    def outcome(self) -> tuple[bool, str] | None:
        outcome = self._state().get("outcome")
        return (outcome[0], outcome[1]) if outcome else None

    def review(self, now: float) -> None:
        request = self._state().get("request")
        self.is_awaited = request is not None and 0 <= now - request["time"] <= REQUEST_SECONDS

    def weighed(self, time: float, reading: Weight) -> Weight:
        if reading.raw is None:
            return reading
        state = self._state()
        # A source in kilograms needs no calibration, and one in counts gives nothing without it.
        kg_per_raw, least = (1.0, LEAST_KG) if reading.weight_kg is not None else (None, LEAST_COUNTS)
        request = state.get("request")
        if request and 0 <= time - request["time"] <= REQUEST_SECONDS:
            if request["known_kg"] is None:
                state |= {"zero": reading.raw, "outcome": (True, "the scale is tared")}
            elif "zero" not in state and kg_per_raw is None:
                state["outcome"] = False, "the scale has not been tared; empty it and use --tare first"
            elif abs(load := reading.raw - state.get("zero", 0)) < least:
                state["outcome"] = False, "the scale reads as if empty; put the weight on it and try again"
            else:
                state |= {"kg_per_raw": request["known_kg"] / load, "outcome": (True, "the scale is calibrated")}
            self._save(state | {"request": None})
        if (kg_per_raw := state.get("kg_per_raw", kg_per_raw)) is None:
            return reading
        return replace(reading, quality="ok", weight_kg=round((reading.raw - state.get("zero", 0)) * kg_per_raw, 3))

    def _state(self) -> dict[str, Any]:
        return self._store.get("scale", self._hive) or {}

    def _save(self, state: dict[str, Any]) -> None:
        self._store.put("scale", self._hive, value=state)
