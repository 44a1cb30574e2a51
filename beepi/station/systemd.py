"""Tells systemd that the station has started and is making progress."""

import math
import os
import socket
import time
from contextlib import suppress


class Watchdog:
    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._limit_us = int(os.environ.get("WATCHDOG_USEC", 0))
        self.interval = self._limit_us / 4e6 or math.inf
        self._fed_at = time.monotonic()

    def feed(self) -> None:
        if time.monotonic() - self._fed_at >= self.interval / 2:
            self._fed_at = time.monotonic()
            # A long migration or recovery at start-up is progress too.
            self.tell(f"WATCHDOG=1\nEXTEND_TIMEOUT_USEC={self._limit_us}")

    def tell(self, message: str) -> None:
        if self._address:
            address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
                line.sendto(message.encode(), socket.MSG_DONTWAIT, address)
