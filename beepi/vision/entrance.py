"""Which tracks went into the hive and which came out. Points are x + yj, and distances are in body lengths.

A bee counts when its track starts on one side of a gate and ends on the other. The gate stands a little in
front of the entrance, where bees are still in plain view, so one that turns back crosses it twice and cancels.
"""

from dataclasses import dataclass

import numpy as np

from beepi.arrays import Array
from beepi.geometry import Edge, Line
from beepi.vision.tracking import Track

HIVEWARD: dict[Edge, complex] = {"top": -1j, "bottom": 1j, "left": -1, "right": 1}
GATE_DISTANCE = 1.25
FEWEST_TO_INFER = 5


@dataclass(frozen=True)
class Passages:
    """For each track, its two ends: row 0 is where it began and row 1 where it ended."""

    places: Array
    onward: Array  # one frame's travel past that end, away from the track
    speeds: Array
    cut_off: Array  # by the start or end of the clip
    corner: complex  # the picture's width and height

    @classmethod
    def of(cls, tracks: list[Track], corner: complex, first: float, last: float, frame_seconds: float) -> "Passages":
        places = np.array([[t.start for t in tracks], [t.end for t in tracks]], complex)
        velocities = np.array([[-t.start_velocity for t in tracks], [t.velocity for t in tracks]], complex)
        cut_off = np.array([[t.start_seconds <= first for t in tracks], [t.end_seconds >= last for t in tracks]], bool)
        return cls(places, velocities * frame_seconds * ~cut_off, np.abs(velocities), cut_off, corner)

    def count(self, entrance: Edge | Line) -> tuple[int, int]:
        """Bees in and bees out."""
        if isinstance(entrance, str):
            hiveward = HIVEWARD[entrance]
            threshold, at_entrance = self._threshold(hiveward)[0], True
        else:
            hiveward, threshold = self._facing(entrance)
            sideways = np.sort(_depth(np.array(entrance), hiveward * 1j))
            along = _depth(self.places, hiveward * 1j)
            at_entrance = (along > sideways[0] - GATE_DISTANCE) & (along < sideways[1] + GATE_DISTANCE)
        behind = _depth(self.places + self.onward, hiveward) > threshold - GATE_DISTANCE
        through = behind & ~behind[::-1] & at_entrance & self._candidates(hiveward)
        bees_out, bees_in = through.sum(axis=1)
        return int(bees_in), int(bees_out)

    def infer(self) -> Edge | None:
        """The side where most tracks slow down and vanish, if one side clearly leads."""
        landing = self.speeds <= self.speeds[::-1] * 1.1
        support = {}
        for edge, hiveward in HIVEWARD.items():
            gathered = self._threshold(hiveward)[1]
            # Bees fly out of the picture on every side, but only an entrance hides them in the middle of it.
            support[edge] = float((gathered * (0.5 + 0.5 * landing) * (1 + ~self._leaves(self.places + self.onward))).sum())
        second, best = sorted(support, key=support.__getitem__)[-2:]
        return best if support[best] >= max(FEWEST_TO_INFER, 1.5 * support[second]) else None

    def _candidates(self, hiveward: complex) -> Array:
        """Ends that came hiveward and did not leave by a side of the picture."""
        travel = _depth(self.places - self.places[::-1], hiveward)
        beyond = self.places + self.onward
        # The point where the bee's last step takes it, pulled clear of the hive's own edge.
        leaves_sideways = self._leaves(beyond - hiveward * (_depth(beyond - self.corner / 2, hiveward)))
        heading = np.abs(_depth(self.onward, hiveward * 1j)) > 0.5 * _depth(self.onward, hiveward)
        return np.asarray((travel > 1) & ~(leaves_sideways & heading))

    def _leaves(self, places: Array) -> Array:
        off_centre = places - self.corner / 2
        room = self.corner / 2 - (0.5 + 0.5j)
        return np.asarray((np.abs(off_centre.real) > room.real) | (np.abs(off_centre.imag) > room.imag))

    def _threshold(self, hiveward: complex) -> tuple[float, Array]:
        """How far hiveward bees vanish, and the ends that gather there.

        An edge says which way the hive is, but its doorstep is often well inside the picture.
        """
        reach = abs(_depth(self.corner, hiveward)) / 2
        middle = _depth(self.corner / 2, hiveward)
        depths = np.minimum(_depth(self.places + self.onward / 2, hiveward), middle + reach)
        vanishing = self._candidates(hiveward) & ~self.cut_off & (depths > middle - reach / 3)
        if not vanishing.any():
            return float(middle + reach), vanishing
        ordered = np.sort(depths[vanishing])
        company = ordered.searchsorted(ordered + 1.5) - np.arange(len(ordered))
        nearest = ordered[len(ordered) - 1 - company[::-1].argmax()]
        gathered = vanishing & (depths >= nearest) & (depths < nearest + 1.5)
        return float(np.median(depths[gathered])), gathered

    def _facing(self, line: Line) -> tuple[complex, float]:
        """The hive is on the side away from the picture's middle or, for a line near it, the emptier side."""
        normal = (line[1] - line[0]) / abs(line[1] - line[0]) * 1j
        offset = _depth(line[0] - self.corner / 2, normal)
        if abs(offset) < 0.05 * abs(self.corner) and self.places.size:
            offset = _depth(line[0] - self.places.mean(), normal)
        hiveward = normal if offset >= 0 else -normal
        return hiveward, float(_depth(line[0], hiveward))


def _depth(places: Array | complex, direction: complex) -> Array:
    return np.asarray(np.real(places * np.conj(direction)))
