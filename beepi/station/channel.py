"""One sensor of one hive: decides its next job, and sees that job through."""

import logging
import math
import time
from pathlib import Path

from beepi.colony.place import Place
from beepi.config import Camera, Microphone, Sensor
from beepi.station.child import Child
from beepi.station.clock import Clock
from beepi.station.hive import Hive
from beepi.station.jobs import HUM_ROSE, READING_OF, SIMULATED, Job, Mode, Result
from beepi.station.schedule import Schedule
from beepi.station.sources import Waiting, recording_path, waiting_files
from beepi.store.database import Store

log = logging.getLogger(__name__)

# A file changed more recently than this may still be being written.
QUIET_SECONDS = 2.0


class Channel:
    def __init__(
        self, hive: Hive, kind: str, sensor: Sensor, folder: Path, place: Place, store: Store, clock: Clock
    ) -> None:
        self.hive, self.kind = hive, kind
        self.schedule = Schedule(sensor.interval_s)
        self.child: Child | None = None
        self.fault: str | None = None
        self._sensor, self._place, self._store, self._clock = sensor, place, store, clock
        self._path = recording_path(kind, sensor.source, folder)
        self._is_device = self._path is None and sensor.source != SIMULATED
        self._backlog: list[Waiting] = []
        self._file: Waiting | None = None
        self._next_file = math.inf

    @property
    def is_capturing(self) -> bool:
        return self.child is not None and self.child.job.mode == "capture"

    def due(self) -> float:
        return min(self._next_file, self.schedule.due(self.hive.hurried))

    def start_capture(self, once: bool) -> None:
        requested, self._next_file = self.schedule.requested, math.inf
        self.schedule.start(self._clock.monotonic(), self.hive.hurried)
        if self._path and self._path.is_dir():
            self._take_file(self._path, once)
        elif requested or self._has_light():
            self._start("capture", self._path)

    def _take_file(self, folder: Path, once: bool) -> None:
        """Files are taken one after another until none is left; then the folder is looked at on schedule."""
        self._backlog = self._backlog or waiting_files(self.kind, folder, self._store.taken(self.hive.name, self.kind))
        if not self._backlog:
            return
        if not once and 0 <= time.time() - self._backlog[-1].modified < QUIET_SECONDS:
            self._backlog, self._next_file = [], self._clock.monotonic() + QUIET_SECONDS
            return
        self._file = self._backlog.pop()
        self._start("capture", self._file.path)
        if not once:
            self._next_file = self._clock.monotonic()

    def standing_job(self) -> Mode | None:
        """What a device does between captures."""
        if not self._is_device or self.hive.hurried or self.fault or self.schedule.requested:
            return None
        sensor = self._sensor
        if isinstance(sensor, Camera) and sensor.continuous and self._has_light():
            return "continuous"
        is_due = self.due() <= self._clock.monotonic()
        if (
            isinstance(sensor, Microphone)
            and sensor.listener
            and not is_due
            and self._place.is_swarm_time(self._clock.now())
        ):
            return "listen"
        return None

    def keep_standing_job(self) -> None:
        wanted = self.standing_job()
        if self.child is None and wanted:
            self._start(wanted, None)
        elif self.child and not self.is_capturing and self.child.job.mode != wanted:
            self.child.ask_to_stop()

    def results(self) -> list[Result]:
        """What the child has sent, or a fault if it died or hung."""
        child, now = self.child, self._clock.monotonic()
        if child is None:
            return []
        messages = child.messages(now)
        if HUM_ROSE in messages:
            self.hive.colony.swarm.look_closer(self._clock.now())
        results = [message for message in messages if isinstance(message, Result)]
        child.answered |= bool(results) or HUM_ROSE in messages
        if child.job.mode == "continuous" and results:
            self.schedule.last_started = now
        if child.finished or now > child.deadline:
            expected = child.answered if child.job.mode != "continuous" else bool(results) or self.fault is not None
            if not (expected or (child.asked_to_stop and child.finished)):
                cause = (
                    "crashed; see the log"
                    if child.finished
                    else "hung and was stopped; check the cable and the power supply"
                )
                results.append(Result(READING_OF[self.kind](quality="sensor_fault", fault=f"the capture {cause}")))
            child.kill()
            self.child = None
        return results

    def record(self, result: Result, neighbours_fly: bool) -> None:
        reading, now, file = result.reading, self._clock.now(), self._file
        if reading.fault and reading.fault != self.fault:
            log.warning("%s %s: %s", self.hive.name, self.kind, reading.fault)
        self.fault = reading.fault
        log.info("%s %s: %s", self.hive.name, reading.subject, reading.quality)
        with self._store.transaction():
            self.hive.record(min(now, file.modified) if file else now, result, neighbours_fly)
            if result.memory is not None:
                self._store.put("memory", self.hive.name, self.kind, value=result.memory)
            if file:
                self._store.mark_taken(self.hive.name, self.kind, file.name, file.size)
        self._file = None

    def _has_light(self) -> bool:
        needs_light = isinstance(self._sensor, Camera) and self._sensor.daylight_only
        return not needs_light or self._place.is_daylight(self._clock.now())

    def _start(self, mode: Mode, recording: Path | None) -> None:
        keeps_evidence = self.hive.hurried and self.kind in ("camera", "microphone")
        job = Job(
            self.kind,
            self._sensor.model_dump(),
            self._clock.now(),
            mode,
            recording,
            self._store.get("memory", self.hive.name, self.kind) or {},
            self.hive.evidence.pending(self.kind) if keeps_evidence else None,
        )
        self.child = Child(job, self._clock.monotonic())
