"""The daemon's one loop: start what is due, record what comes back, publish, sleep."""

import fcntl
import logging
import math
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path

from beepi.colony.place import Place
from beepi.config import Config
from beepi.errors import BeepiError
from beepi.outputs.mqtt import Command, Publisher
from beepi.readings import STAGES
from beepi.station.channels import open_channel
from beepi.station.channels.channel import Surroundings
from beepi.station.clock import Clock
from beepi.station.hive import Hive
from beepi.station.inspections import obey_inspection
from beepi.station.remotes import Remotes
from beepi.store.database import Store

log = logging.getLogger(__name__)

# Captures of one kind at a time, which bounds memory for any number of hives. An unsettled hive need not queue.
AT_ONCE = 1
AT_ONCE_IF_HURRIED = 2
LONGEST_SLEEP = 30.0
BROKER_PATIENCE = 10.0


@contextmanager
def open_station(config: Config, folder: Path, clock: Clock) -> Iterator["Supervisor"]:
    """`folder` is where the sensors' relative paths start."""
    with ExitStack() as stack:
        store = stack.enter_context(closing(Store(config.station.data_dir)))
        lock = stack.enter_context((config.station.data_dir / "lock").open("w"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BeepiError(f"another beepi is using {config.station.data_dir}; stop it, or change data_dir") from None
        yield stack.enter_context(closing(Supervisor(config, folder, store, clock)))


class Supervisor:
    def __init__(self, config: Config, folder: Path, store: Store, clock: Clock) -> None:
        station, self._store, self._clock = config.station, store, clock
        place = Place(station.latitude, station.longitude)
        self._hives = {name: Hive(name, place, store, station.data_dir, clock.now()) for name in config.hives}
        around = Surroundings(place, store, clock, station.data_dir / "nodes")
        self._channels = [
            open_channel(self._hives[name], kind, sensor, folder, around)
            for name, hive in config.hives.items()
            for kind, sensor in hive.sensors.items()
        ]
        self._stopping = False
        self._bell, self._bell_push = socket.socketpair()
        self._bell_push.setblocking(False)
        self._remotes = Remotes(config, self._channels, around, self._wake)
        self._publisher = None
        if config.mqtt:
            self._publisher = Publisher(config.mqtt, station.name, store, self._wake, self._remotes.handlers)

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        while not (self._stopping or until()):
            self._turn(once=False)

    def run_once(self) -> bool:
        """Reads each sensor once and publishes. False if any of that failed."""
        while not self._stopping and any(
            channel.is_capturing or channel.schedule.requested for channel in self._channels
        ):
            self._turn(once=True)
        for hive in self._hives.values():
            hive.review(self._clock.now())
        return self.flush() and not self._stopping and not any(channel.fault for channel in self._channels)

    def flush(self) -> bool:
        """Publishes what is stored, for as long as the broker keeps answering."""
        while (publisher := self._publisher) and not self._stopping:
            publisher.pump()
            if publisher.is_drained:
                break
            if publisher.problem:
                return False
            if not self._sleep(BROKER_PATIENCE):
                log.warning("the broker does not answer; check mqtt.host, mqtt.port and mqtt.tls. Readings are kept")
                return False
        return True

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True
        self._wake()

    def close(self) -> None:
        # A continuous count holds up to a whole interval of bees, which it hands over when asked.
        counting = [channel for channel in self._channels if channel.child and channel.child.job.mode == "continuous"]
        for channel in counting:
            if channel.child:
                channel.child.ask_to_stop()
        patience = self._clock.monotonic() + 5
        while any(channel.child for channel in counting) and self._sleep(patience - self._clock.monotonic()):
            self._collect()
        for channel in self._channels:
            if channel.child:
                channel.child.kill()
        self._remotes.close()
        if self._publisher:
            self._publisher.close()
        self._bell.close()
        self._bell_push.close()

    def _turn(self, once: bool) -> None:
        self._collect()
        if not once:
            self._obey()
            self._review()
            self._remotes.review()
        wake_at = min([self._clock.monotonic() + LONGEST_SLEEP, *self._start_due(once)])
        if self._publisher:
            self._publisher.pump()
        seconds = max(0, wake_at - self._clock.monotonic())
        if any(channel.child for channel in self._channels):
            self._sleep(seconds)
        elif not once:
            self._sleep(self._clock.idle(seconds))

    def _collect(self) -> None:
        for channel in self._channels:
            for result in channel.results():
                now = self._clock.now()
                neighbours = (hive.colony for hive in self._hives.values() if hive is not channel.hive)
                channel.record(result, any(colony.is_flying(now) for colony in neighbours))

    def _review(self) -> None:
        now = self._clock.now()
        for hive in self._hives.values():
            hive.review(now)
            was_hurried, hive.hurried = (
                hive.hurried,
                hive.colony.swarm.is_unsettled(now) and not hive.colony.is_inspected(now),
            )
            if hive.hurried and not was_hurried:
                log.info("%s: something is odd, so every sensor is read each minute", hive.name)
                self._request(hive)
            elif was_hurried and not hive.hurried:
                hive.evidence.settle()

    def _request(self, hive: Hive) -> None:
        for channel in self._channels:
            if channel.hive is hive and not channel.is_capturing:
                channel.schedule.requested = True

    def _start_due(self, once: bool) -> Iterator[float]:
        """Starts what is due, and gives the times at which to look again."""
        running = Counter(channel.kind for channel in self._channels if channel.is_capturing)
        for channel in sorted(self._channels, key=lambda channel: (not channel.hive.hurried, channel.due())):
            if not once:
                channel.keep_standing_job()
            is_due = channel.schedule.requested if once else channel.due() <= self._clock.monotonic()
            has_room = running[channel.kind] < (AT_ONCE_IF_HURRIED if channel.hive.hurried else AT_ONCE)
            if channel.child is None and is_due and has_room:
                channel.start_capture(once)
                running[channel.kind] += channel.is_capturing
                is_due = False
            if channel.child:
                yield channel.child.deadline
            elif channel.is_capturing:  # its result is ready already
                yield -math.inf
            if not (once or is_due or channel.is_capturing):
                yield channel.due()

    def _obey(self) -> None:
        while self._publisher and not self._publisher.commands.empty():
            command = self._publisher.commands.get()
            try:
                self._obey_one(command)
            except BeepiError as error:
                log.warning("ignored %r for hive %r: %s", command.name, command.hive, error)

    def _obey_one(self, command: Command) -> None:
        if command.hive not in self._hives:
            raise BeepiError(f"there is no such hive; use one of {', '.join(self._hives)}")
        if command.name == "inspection":
            obey_inspection(self._store, command.hive, command.payload, self._clock.now())
        elif command.name == "capture":
            self._request(self._hives[command.hive])
        elif command.name == "stage" and (stage := command.payload.decode(errors="replace").strip().lower()) in STAGES:
            self._store.note_stage(command.hive, self._clock.now(), stage)
        else:
            raise BeepiError(f"the commands are inspection, capture, and stage with one of {', '.join(STAGES)}")

    def _sleep(self, seconds: float) -> bool:
        """False if the time ran out with nothing heard."""
        connections = [channel.child.connection for channel in self._channels if channel.child]
        ready = wait([self._bell, *connections], max(0, seconds))
        if self._bell in ready:
            self._bell.recv(4096)
        return bool(ready)

    def _wake(self) -> None:
        with suppress(OSError):  # a full bell is already ringing
            self._bell_push.send(b"\0")
