"""A 1-Wire bus with one DS18B20, which gives its power-on 85 °C until it has been told to convert."""


class OneWire:
    def __init__(self, pin):
        self._scratchpad = b"\x50\x05\x4b\x46\x7f\xff\x0c\x10\x1c"

    def reset(self):
        return True

    def write(self, data):
        if data == b"\xcc\x44":
            self._scratchpad = b"\x72\x01\x4b\x46\x7f\xff\x0e\x10\x57"  # 23.125 °C

    def readinto(self, buffer):
        buffer[:] = self._scratchpad
