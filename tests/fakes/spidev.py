"""The kernel's SPI device, with an ADXL355 on bus 0, device 0."""

from tests.fakes.board.adxl355_chip import Chip

chip = Chip()


class SpiDev:
    def open(self, bus, device):
        if (bus, device) != (0, 0):
            raise FileNotFoundError(2, "No such file or directory")

    def xfer2(self, data):
        assert self.max_speed_hz <= 10_000_000 and self.mode == 0 and len(data) <= 4096
        chip.advance(300)
        answer = bytearray(len(data) - 1)
        chip.read(data[0] >> 1, answer) if data[0] & 1 else chip.write(data[0] >> 1, data[1])
        return [0, *answer]

    def close(self):
        pass
