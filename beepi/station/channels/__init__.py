"""A channel is one sensor of one hive. Its `source` decides which kind."""

from pathlib import Path

from beepi.config import Sensor, SlowSensor
from beepi.station.channels.channel import Channel, Surroundings
from beepi.station.channels.device import DeviceChannel
from beepi.station.channels.folder import NodeChannel, RecordingChannel
from beepi.station.channels.topic import TopicChannel
from beepi.station.hive import Hive


def open_channel(hive: Hive, kind: str, sensor: Sensor, folder: Path, around: Surroundings) -> Channel:
    if sensor.node:
        return NodeChannel(hive, kind, sensor, around)
    if isinstance(sensor, SlowSensor) and sensor.topic:
        return TopicChannel(hive, kind, sensor, around)
    if path := sensor.recording(folder):
        return RecordingChannel(hive, kind, sensor, around, path)
    return DeviceChannel(hive, kind, sensor, around)
