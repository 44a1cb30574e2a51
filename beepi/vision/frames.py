"""A video frame as cameras and decoders deliver it, and its reduction by powers of two."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from beepi.arrays import Array


@dataclass(frozen=True, slots=True)
class Frame:
    """YUV 4:2:0 planes as stored, and the quarter turns anticlockwise that set them upright."""

    seconds: float
    y: Array
    u: Array
    v: Array
    turns: int = 0

    @classmethod
    def from_i420(cls, seconds: float, buffer: Array, width: int) -> "Frame":
        """`buffer` has 1.5 rows for each row of the picture, and may be wider than the picture."""
        height, stride = buffer.shape[0] * 2 // 3, buffer.shape[1]
        u, v = buffer[height:].reshape(2, height // 2, stride // 2)[:, :, : width // 2]
        return cls(seconds, buffer[:height, :width], u, v)

    @classmethod
    def from_bgr(cls, seconds: float, picture: Array) -> "Frame":
        return cls.from_i420(seconds, cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), picture.shape[1])

    @property
    def size(self) -> tuple[int, int]:
        """Upright width and height."""
        height, width = self.y.shape
        return (height, width) if self.turns % 2 else (width, height)

    def halvings_to(self, most_pixels: int) -> int:
        return max(0, math.ceil(math.log(self.y.size / most_pixels, 4)))

    def bgr(self, level: int = 0) -> Array:
        return cv2.cvtColor(self.reduced(level)[..., [0, 2, 1]], cv2.COLOR_YCrCb2BGR)

    def halved(self, times: int) -> "Frame":
        if not times:
            return self
        y, u, v = (halved(plane, times) for plane in (self.y, self.u, self.v))
        return Frame(self.seconds, y, u, v, self.turns)

    def planes(self, level: int) -> list[Array]:
        """Upright Y, U and V of one size, halved `level` times."""
        y = halved(self.y, level)
        height, width = y.shape
        if level:
            u, v = (halved(plane, level - 1)[:height, :width] for plane in (self.u, self.v))
        else:
            u, v = (cv2.resize(plane, (width, height)) for plane in (self.u, self.v))
        return [np.rot90(plane, self.turns) for plane in (y, u, v)] if self.turns else [y, u, v]

    def reduced(self, level: int) -> Array:
        """The same, interleaved."""
        return cv2.merge(self.planes(level))


def halved(picture: Array, times: int = 1) -> Array:
    # OpenCV vectorises area averaging only for a factor of exactly two: 8 times faster than other factors.
    for _ in range(times):
        height, width = picture.shape[0] // 2, picture.shape[1] // 2
        picture = cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return picture
