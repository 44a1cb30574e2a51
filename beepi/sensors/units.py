"""Temperatures and weights as other people's devices and files give them."""

import math

from beepi.errors import BeepiError
from beepi.quantities import KG_PER_LB

KG_PER = {"kg": 1.0, "g": 0.001, "lb": KG_PER_LB}
# Beyond these it is a sensor's error code or another unit.
PLAUSIBLE = {
    "temperature_c": (-60, 70),
    "humidity_percent": (0, 100),
    "weight_kg": (-50, 500),
    "raw": (-(2**23), 2**23),
}


def converted(value: float, unit: str) -> float:
    return round((value - 32) / 1.8 if unit == "F" else value * KG_PER.get(unit, 1), 3)


def is_plausible(field: str, value: float) -> bool:
    low, high = PLAUSIBLE[field]
    return math.isfinite(value) and low <= value <= high


def checked(field: str, value: float) -> float:
    if not is_plausible(field, value):
        raise BeepiError(f"{value:g} is no hive's {field}; check the sensor and its unit")
    return value
