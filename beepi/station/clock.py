"""Time, passed in so that a day can run in seconds."""

import time


class Clock:
    def now(self) -> float:
        """UTC, for records."""
        return time.time()

    def monotonic(self) -> float:
        """For deadlines and the schedule, which a step of the wall clock must not disturb."""
        return time.monotonic()

    def idle(self, seconds: float) -> float:
        """How long to really wait when nothing is due for `seconds`."""
        return seconds


class SkippingClock(Clock):
    """Runs at the real rate while there is work, and jumps over the waits."""

    def __init__(self, start: float) -> None:
        self._offset = start - time.monotonic()

    def now(self) -> float:
        return self.monotonic()

    def monotonic(self) -> float:
        return time.monotonic() + self._offset

    def idle(self, seconds: float) -> float:
        self._offset += seconds
        return 0
