"""A channel is one sensor of one hive. Its `source` decides which kind."""

import os
import re
from pathlib import Path

from beepi.config import Sensor, SlowSensor
from beepi.sensors.recordings import AUDIO_SUFFIXES
from beepi.station.channels.channel import Channel, Surroundings
from beepi.station.channels.device import DeviceChannel
from beepi.station.channels.folder import NodeChannel, RecordingChannel
from beepi.station.channels.topic import TopicChannel
from beepi.station.hive import Hive
from beepi.station.jobs import SIMULATED

DEVICES = {
    "camera": re.compile(r"picamera(:\d+)?$|rtsps?://|/dev/"),
    "vibration": re.compile(r"adxl355(:\d+\.\d+)?$"),
    "climate": re.compile("ds18b20|sht3x"),
}


def open_channel(hive: Hive, kind: str, sensor: Sensor, folder: Path, around: Surroundings) -> Channel:
    source = sensor.source
    if sensor.node:
        return NodeChannel(hive, kind, sensor, around)
    if isinstance(sensor, SlowSensor) and sensor.topic:
        return TopicChannel(hive, kind, sensor, around)
    path = folder / os.path.expanduser(source)  # noqa: PTH111 - pathlib raises for an unknown user
    if kind == "microphone":
        # Its name is free text, so only what exists or looks like a path is taken for one.
        looks_like_path = path.suffix.lower() in AUDIO_SUFFIXES or source[0] in "/.~" or source.endswith("/")
        is_device = not (looks_like_path or os.path.lexists(path))
    else:
        is_device = bool(DEVICES[kind].match(source))
    if is_device or source == SIMULATED:
        return DeviceChannel(hive, kind, sensor, around)
    return RecordingChannel(hive, kind, sensor, around, path)
