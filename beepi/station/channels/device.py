"""A sensor attached to the station."""

from beepi.config import Camera, Microphone
from beepi.station.channels.channel import Channel
from beepi.station.jobs import Mode


class DeviceChannel(Channel):
    def _capture(self, once: bool) -> None:
        self._start("capture")

    def _standing_job(self) -> Mode | None:
        sensor = self.sensor
        if sensor.is_simulated or self.is_hurried or self.fault or self.schedule.requested:
            return super()._standing_job()
        if isinstance(sensor, Camera) and sensor.continuous and self._has_light():
            return "continuous"
        if isinstance(sensor, Microphone) and sensor.listener and self.due() > self._clock.monotonic():
            return "listen" if self._place.is_swarm_time(self._clock.now()) else None
        return super()._standing_job()
