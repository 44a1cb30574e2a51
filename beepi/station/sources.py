"""What a sensor's `source` names, and which file of a folder comes next."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from beepi.sensors.recordings import AUDIO_SUFFIXES, VIBRATION_SUFFIXES, VIDEO_SUFFIXES, recordings_in
from beepi.station.jobs import SIMULATED

SUFFIXES = {"camera": VIDEO_SUFFIXES, "microphone": AUDIO_SUFFIXES, "vibration": VIBRATION_SUFFIXES}
LIVE_CAMERA = re.compile(r"picamera(:\d+)?$|rtsps?://|/dev/")


def recording_path(sensor: str, source: str, folder: Path) -> Path | None:
    """None for a device."""
    path = folder / os.path.expanduser(source)  # noqa: PTH111 - pathlib raises for an unknown user
    if source == SIMULATED or (sensor == "camera" and LIVE_CAMERA.match(source)):
        return None
    # A microphone's name is free text, so only what exists or looks like a path is taken for one.
    is_path = (
        os.path.lexists(path)
        or path.suffix.lower() in AUDIO_SUFFIXES
        or source.startswith(("/", ".", "~"))
        or source.endswith("/")
    )
    return path if sensor != "microphone" or is_path else None


@dataclass(frozen=True, order=True)
class Waiting:
    modified: float
    name: bytes
    size: int
    path: Path


def waiting_files(sensor: str, folder: Path, taken: set[tuple[bytes, int]]) -> list[Waiting]:
    """Newest first. A file that has grown since it was taken was not complete then, and waits again."""
    waiting = []
    for path in recordings_in(folder, SUFFIXES[sensor]):
        try:
            status = path.stat()
        except OSError:  # removed meanwhile
            continue
        name = os.fsencode(path.relative_to(folder))
        if (name, status.st_size) not in taken:
            waiting.append(Waiting(status.st_mtime, name, status.st_size, path))
    return sorted(waiting, reverse=True)
