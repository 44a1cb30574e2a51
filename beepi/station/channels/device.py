"""A sensor attached to the station."""

from beepi.config import Camera, Microphone
from beepi.station.channels.channel import Channel
from beepi.station.jobs import SIMULATED, Mode


class DeviceChannel(Channel):
    def keep_standing_job(self) -> None:
        wanted = self._standing_job()
        if self.child is None and wanted:
            self._start(wanted)
        elif self.child and not self.is_capturing and self.child.job.mode != wanted:
            self.child.ask_to_stop()

    def _capture(self, once: bool) -> None:
        self._start("capture")

    def _standing_job(self) -> Mode | None:
        sensor = self.sensor
        if sensor.source == SIMULATED or self.is_hurried or self.fault or self.schedule.requested:
            return None
        if isinstance(sensor, Camera) and sensor.continuous and self._has_light():
            return "continuous"
        if isinstance(sensor, Microphone) and sensor.listener and self.due() > self._clock.monotonic():
            return "listen" if self._place.is_swarm_time(self._clock.now()) else None
        return None
