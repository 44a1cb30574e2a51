"""The board's timers. Microseconds pass only when the firmware waits or talks, so no test depends on load."""

import time as real

from adxl355_chip import Chip

chip = Chip(period_us=248)
ticks_ms, ticks_diff = real.ticks_ms, real.ticks_diff
_microseconds = [0]

try:
    with open("powered_on") as file:
        _powered_on = int(file.read())
except OSError:
    _powered_on = int(real.time())
    with open("powered_on", "w") as file:
        file.write(str(_powered_on))


def time():
    return int(real.time()) - _powered_on


def gmtime(seconds):
    """An ESP32 counts from 2000."""
    return real.gmtime(seconds + 946_684_800)


def ticks_us():
    return _microseconds[0]


def sleep_us(microseconds):
    _microseconds[0] = (_microseconds[0] + microseconds) & 0x3FFFFFFF
    chip.advance(microseconds)


def sleep_ms(milliseconds):
    real.sleep_ms(min(milliseconds, 20))
