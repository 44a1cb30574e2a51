"""Writes .bzz blocks. docs/formats.md gives the layout."""

import struct
from binascii import crc32

from beepi.portable.adxl355 import SAMPLE_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

MAGIC = b"\xbe\xe9BZ"
VERSION = 1
# magic, version, flags, samples, block number, capture's start in s, rate in mHz, 0.01 °C, full scale in g
HEADER = ">4sBBHIQIhH"
HEADER_BYTES = struct.calcsize(HEADER)
OVERFLOW = 1
MOST_SAMPLES = 1024
NO_TEMPERATURE = -32768


class Writer:
    """One capture. `time` is 0 if it is not known."""

    def __init__(self, write: "Callable[[bytes | memoryview], object]", time: int, full_scale_g: int = 2) -> None:
        self._write, self._time, self._full_scale_g = write, time, full_scale_g
        self._blocks = 0

    def add(self, raw: memoryview, rate: float, temperature_c: "float | None", after_gap: bool) -> None:
        temperature = NO_TEMPERATURE if temperature_c is None else round(temperature_c * 100)
        for start in range(0, len(raw), MOST_SAMPLES * SAMPLE_BYTES):
            samples = raw[start : start + MOST_SAMPLES * SAMPLE_BYTES]
            flags = OVERFLOW if after_gap and self._blocks and not start else 0
            count, millihertz = len(samples) // SAMPLE_BYTES, round(rate * 1000)
            header = struct.pack(
                HEADER,
                MAGIC,
                VERSION,
                flags,
                count,
                self._blocks,
                self._time,
                millihertz,
                temperature,
                self._full_scale_g,
            )
            self._write(header)
            self._write(samples)
            self._write(struct.pack(">I", crc32(samples, crc32(header))))
            self._blocks += 1
