"""Captures waiting to be sent, as files named TIME-ITEM-SENSOR-CRC.SUFFIX in a folder for each day.

Everything is stored before it is sent, so a lost link and a restart are the same case.
"""

import os
from binascii import crc32

import machine

from beepi.firmware.clock import EARLIEST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Write = Callable[[bytes | memoryview], object]

SPARE_BYTES = 32_000
DAY = 86_400


def mounted_folder(settings: "dict[str, Any]") -> str:
    """On the card, or in the board's own flash if there is none."""
    if "sd" in settings["parts"]:
        import vfs

        pins = {name: settings["pins"]["sd_" + name] for name in ("sck", "mosi", "miso", "cs")}
        try:
            vfs.mount(machine.SDCard(slot=2, **pins), "/sd")
            return "/sd/beepi"
        except OSError as error:
            print("no SD card:", error)
    return "spool"


def _names(folder: str) -> "Iterator[str]":
    # A week's backlog would not fit in RAM as a list.
    return (entry[0] for entry in os.ilistdir(folder) if entry[0][0].isdigit())  # type: ignore[attr-defined]


def _make(folder: str) -> None:
    try:
        os.stat(folder)
    except OSError:
        os.mkdir(folder)


class Spool:
    def __init__(self, folder: str, clock_was_lost: bool) -> None:
        self._folder = folder
        _make(folder)
        self._has_undated = True
        if clock_was_lost:  # their count of seconds ended with the power, so their time can never be known
            self._redate(lambda _: 0)

    def add(self, sensor: str, suffix: str, time: int, size: int, produce: "Callable[[Write], object]") -> None:
        self._make_room(size + SPARE_BYTES)
        partial, crc = self._folder + "/partial", 0
        with open(partial, "wb") as file:

            def write(data: "bytes | memoryview") -> None:
                nonlocal crc
                crc = crc32(data, crc)
                file.write(data)

            produce(write)
        self._has_undated |= time < EARLIEST
        self._file(partial, max(1, time), f"{os.urandom(8).hex()}-{sensor}-{crc:08x}.{suffix}")

    def date(self, offset: int) -> None:
        if self._has_undated:
            self._redate(lambda time: time + offset)
            self._has_undated = False

    def oldest(self, suffixes: "tuple[str, ...]" = ("json", "bzz", "wav")) -> "str | None":
        for day in sorted(_names(self._folder)):
            folder = f"{self._folder}/{day}"
            if name := min((name for name in _names(folder) if name.split(".")[-1] in suffixes), default=None):
                return f"{folder}/{name}"
            if not sum(1 for _ in _names(folder)):
                os.rmdir(folder)
        return None

    def set_aside(self, path: str) -> None:
        _make(self._folder + "/rejected")
        os.rename(path, f"{self._folder}/rejected/{path.split('/')[-1]}")

    def _file(self, path: str, time: int, rest: str) -> None:
        folder = f"{self._folder}/{time // DAY:05}"
        _make(folder)
        os.rename(path, f"{folder}/{time:010}-{rest}")

    def _redate(self, dated: "Callable[[int], int]") -> None:
        for day in sorted(day for day in _names(self._folder) if int(day) < EARLIEST // DAY):
            folder = f"{self._folder}/{day}"
            while name := min((name for name in _names(folder) if int(name[:10])), default=None):
                self._file(f"{folder}/{name}", dated(int(name[:10])), name[11:])

    def _make_room(self, size: int) -> None:
        """The oldest recordings go first; temperatures and weights are small, and go last."""
        while (status := os.statvfs(self._folder))[1] * status[4] < size:
            if not (path := self.oldest(("bzz", "wav")) or (size <= SPARE_BYTES and self.oldest())):
                raise OSError("no room")
            os.remove(path)
