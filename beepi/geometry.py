"""Places in a camera's picture, as users write them. Points are x + yj, in the video's own pixels."""

import math
from typing import Literal, get_args

Edge = Literal["top", "bottom", "left", "right"]
Line = tuple[complex, complex]
Polygon = tuple[complex, ...]


def parse_entrance(text: str) -> Edge | Line:
    for edge in get_args(Edge):
        if text.strip().lower() == edge:
            return edge  # type: ignore[no-any-return]
    points = _points(text)
    if len(points) != 2 or points[0] == points[1]:
        raise ValueError("use top, bottom, left, right, or the two ends of a line as X1,Y1,X2,Y2")
    return points[0], points[1]


def parse_mask(text: str) -> Polygon:
    points = _points(text)
    if len(points) < 2:
        raise ValueError("use a rectangle's corners as X1,Y1,X2,Y2, or three or more points of a polygon")
    if len(points) == 2:
        first, last = points
        return first, complex(last.real, first.imag), last, complex(first.real, last.imag)
    return points


def _points(text: str) -> tuple[complex, ...]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return ()
    if len(numbers) % 2 or not all(math.isfinite(number) and abs(number) < 1e5 for number in numbers):
        return ()
    return tuple(map(complex, numbers[::2], numbers[1::2]))
