"""What the supervisor asks of a worker, and what it gets back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from beepi.readings import Climate, Measurement, Sound, Traffic, Vibration, Weight

READING_OF: dict[str, type[Measurement]] = {
    "camera": Traffic,
    "microphone": Sound,
    "vibration": Vibration,
    "climate": Climate,
    "weight": Weight,
}
SIMULATED = "simulated"

Mode = Literal["capture", "continuous", "listen"]


@dataclass(frozen=True)
class Job:
    sensor: str
    settings: dict[str, Any]  # the sensor's table, as plain values
    time: float
    mode: Mode = "capture"
    recording: Path | None = None
    memory: dict[str, Any] = field(default_factory=dict)
    evidence: Path | None = None  # where to keep the clip, without a suffix


@dataclass(frozen=True)
class Result:
    reading: Measurement
    psd: bytes | None = None  # little-endian float32
    memory: dict[str, Any] | None = None


def failure(sensor: str, fault: str) -> Result:
    return Result(READING_OF[sensor](quality="sensor_fault", fault=fault))


# A worker's other messages.
PROGRESS = "progress"
HUM_ROSE = "hum rose"
