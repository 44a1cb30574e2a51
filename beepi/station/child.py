"""The supervisor's handle on one worker."""

import os
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Pipe
from typing import Any

from beepi.station.jobs import Job

# Importing OpenCV from a slow card on a busy Zero 2 W can take most of a minute.
GRACE_SECONDS = 60


class Child:
    def __init__(self, job: Job, now: float) -> None:
        self.job = job
        self.answered = self.finished = self.asked_to_stop = False
        self._allowed = GRACE_SECONDS + job.settings["duration_s"]
        self.deadline: float = now + self._allowed
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "beepi.station.worker", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # One thread each: the other cores belong to the other sensors.
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            )
        self._send(job)

    def messages(self, now: float) -> list[Any]:
        messages = []
        try:
            while self.connection.poll():
                messages.append(self.connection.recv())
                self.deadline = now + self._allowed
        except (EOFError, OSError):
            self.finished = True
        return messages

    def ask_to_stop(self) -> None:
        if not self.asked_to_stop:
            self.asked_to_stop = True
            self._send(True)

    def kill(self) -> None:
        """The kernel closes the device, and a worker has nothing else to tidy."""
        self._process.kill()
        self.connection.close()
        # A driver can hold it in an uninterruptible sleep. subprocess then reaps it at a later start.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=0.5)

    def _send(self, message: object) -> None:
        try:
            self.connection.send(message)
        except OSError:
            self.finished = True
