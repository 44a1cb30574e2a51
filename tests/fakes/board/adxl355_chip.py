"""An ADXL355, register by register, whose FIFO fills as its time passes. It allocates nothing while it runs."""

import math
from array import array

SINE = array("i", [round(2560 * math.sin(2 * math.pi * step / 16)) for step in range(16)])


def humming(sample, axis):
    """250 Hz at 0.01 g on X, the sample's number on Y, gravity on Z."""
    return SINE[sample & 15] if axis == 0 else sample & 0xFF if axis == 1 else 256_000


class Chip:
    def __init__(self, counts=humming, period_us=250):
        self.counts, self.period_us = counts, period_us
        self.registers = bytearray(0x60)
        self.registers[0x50:0x55] = b"calib"
        self.stuck_at = None
        self._reset()

    def _reset(self):
        self.registers[:8] = b"\xad\x1d\xed\x01\x00\x00\x07\x03"  # 34.9 °C
        self.registers[0x28], self.registers[0x2C], self.registers[0x2D] = 0, 0x81, 1
        self._made = self._taken = self._spare_us = 0

    def advance(self, microseconds):
        if self.registers[0x2D] & 1:
            return
        # Entries arrive one axis at a time, so the count is not always a multiple of three.
        self._spare_us += 3 * microseconds
        self._made += self._spare_us // self.period_us
        self._spare_us %= self.period_us
        if self._made - self._taken > 96:
            self._taken = self._made - 96
            self.registers[4] |= 4

    def write(self, register, value):
        assert register in (0x2D, 0x2F) or self.registers[0x2D] & 1, "settings change only in standby"
        if register == 0x2F and value == 0x52:
            self._reset()
        else:
            self.registers[register] = value

    def read(self, register, buffer):
        self.registers[5] = self._made - self._taken
        if self.stuck_at is not None or register != 0x11:
            for index in range(len(buffer)):
                buffer[index] = self.registers[register + index] if self.stuck_at is None else self.stuck_at
            if register <= 4 < register + len(buffer):
                self.registers[4] = 0
            return
        for index in range(0, len(buffer), 3):
            word = 2
            if self._taken < self._made:
                axis = self._taken % 3
                word = (self.counts(self._taken // 3, axis) & 0xFFFFF) << 4 | (axis == 0)
                self._taken += 1
            buffer[index], buffer[index + 1], buffer[index + 2] = word >> 16, word >> 8 & 255, word & 255
