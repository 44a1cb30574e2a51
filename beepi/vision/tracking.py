"""Links bees from frame to frame. Points are x + yj, and distances are in body lengths."""

import math
from bisect import bisect
from dataclasses import dataclass, field

SURE = 0.5
PLACE_VARIANCE = 0.13**2
SHARED_PLACE_VARIANCE = 0.8**2
# Near the entrance a bee flies at up to about 1 m/s, which is 80 of its lengths.
FIRST_SPEED_VARIANCE = 22.0**2
# How much speed can change in a second: a walker's stops and starts, and more the faster a bee goes.
WALKER_AGILITY = 4.0
AGILITY_PER_SPEED = 1.5
GATE = 14.0  # squared standard deviations
# However long a bee has been hidden, it is looked for close by: further off is another bee coming out.
LEAST_REACH = 0.45
TURNING = 0.5  # of the distance travelled
COAST_SECONDS = 0.2
WALKER_COAST_SECONDS = 0.5
WALKING_SPEED = 7.0
ESTABLISHED = 3
LEAST_MEAN_HITS = 4
# Within this distance of another bee, a track may carry on as the wrong one.
CONTESTED = 1.0
WAYPOINT_SPACING = 0.5


@dataclass(slots=True)
class Track:
    """A Kalman filter of constant velocity, with one covariance for both axes."""

    number: int
    start_seconds: float
    end_seconds: float
    waypoints: list[complex]
    end: complex
    belief: float  # a running mean of its scores
    start_velocity: complex = 0j
    velocity: complex = 0j
    place_variance: float = PLACE_VARIANCE
    covariance: float = 0.0
    speed_variance: float = FIRST_SPEED_VARIANCE
    hits: int = 1
    doubts: list[int] = field(default_factory=list)  # waypoints at which it may have become another bee
    in_doubt: bool = False

    def spread(self, elapsed: float) -> tuple[float, float, float]:
        """The three variances after `elapsed` seconds unseen."""
        drift = (WALKER_AGILITY + AGILITY_PER_SPEED * abs(self.velocity)) ** 2 * elapsed
        return (
            self.place_variance + elapsed * (2 * self.covariance + elapsed * (self.speed_variance + drift / 3)),
            self.covariance + elapsed * (self.speed_variance + drift / 2),
            self.speed_variance + drift,
        )

    def extend(self, seconds: float, place: complex, score: float, blur: float) -> None:
        elapsed = seconds - self.end_seconds
        expected = self.end + self.velocity * elapsed
        if abs(place - self.end) < LEAST_REACH < abs(place - expected):  # it has landed
            self.speed_variance = FIRST_SPEED_VARIANCE
        place_variance, covariance, speed_variance = self.spread(elapsed)
        total = place_variance + blur
        self.end = expected + (place - expected) * place_variance / total
        self.velocity += (place - expected) * covariance / total
        self.place_variance = place_variance * blur / total
        self.covariance = covariance * blur / total
        self.speed_variance = speed_variance - covariance * covariance / total
        self.end_seconds = seconds
        self.hits += 1
        self.belief += (score - self.belief) / min(self.hits, 8)
        if self.hits <= ESTABLISHED:
            self.start_velocity = self.velocity
        if abs(self.end - self.waypoints[-1]) > (WAYPOINT_SPACING / 4 if self.in_doubt else WAYPOINT_SPACING):
            if self.in_doubt:
                self.doubts.append(len(self.waypoints))
                self.in_doubt = False
            self.waypoints.append(self.end)


class Tracker:
    def __init__(self) -> None:
        self._live: list[Track] = []
        self._ended: list[Track] = []
        self._started = self._steps = 0
        self._last_seconds = self._frame_seconds = 0.0

    def step(self, seconds: float, places: list[complex], scores: list[float]) -> list[Track | None]:
        """Each place's track, or None if it is no bee. `places` are in order of x.

        An established track's record outweighs one frame.
        """
        self._frame_seconds, self._last_seconds = min(seconds - self._last_seconds, 0.2), seconds
        self._retire(seconds)
        pairs, across = [], [place.real for place in places]
        for track in self._live:
            elapsed = seconds - track.end_seconds
            expected = track.end + track.velocity * elapsed
            variance = track.spread(elapsed)[0] + PLACE_VARIANCE
            reach, vagueness = math.sqrt(GATE * variance), 2 * math.log(variance)
            if track.hits > 1:
                reach = min(reach, LEAST_REACH + TURNING * abs(expected - track.end))
            # A flier can land between two frames, and is then where it was.
            step = abs(expected - track.end) if track.hits >= ESTABLISHED and elapsed < 1.5 * self._frame_seconds else 0
            within, near = max(reach, CONTESTED, step + LEAST_REACH), 0
            for index in range(bisect(across, expected.real - within), bisect(across, expected.real + within)):
                place = places[index]
                if (miss := abs(place - expected)) < within:
                    near += miss < CONTESTED
                    fits = miss < reach or (step > 0 and abs(place - track.end) < LEAST_REACH)
                    if fits and (scores[index] >= SURE or track.hits >= ESTABLISHED):
                        cost = (
                            min(miss * miss / variance, GATE) + vagueness - 3 * scores[index] - 0.5 * min(track.hits, 6)
                        )
                        pairs.append((cost, index, track.number, track))
            track.in_doubt |= near > 1 or elapsed > 1.5 * self._frame_seconds
        pairs.sort()
        tracks: list[Track | None] = [None] * len(places)
        placed = set()
        for _, index, number, track in pairs:
            if tracks[index] is None and number not in placed:
                tracks[index] = track
                placed.add(number)
        # Two bees seen as one put it between them, which must not turn either of them round.
        shared = {index for _, index, number, track in pairs if number not in placed and track.hits > ESTABLISHED}
        for index, (place, score, found) in enumerate(zip(places, scores, tracks, strict=True)):
            if found is None and score >= SURE:
                self._started += 1
                tracks[index] = track = Track(self._started, seconds, seconds, [place], place, score)
                self._live.append(track)
            elif found:
                found.in_doubt |= index in shared
                found.extend(seconds, place, score, SHARED_PLACE_VARIANCE if index in shared else PLACE_VARIANCE)
                if found.hits > ESTABLISHED and found.belief + score < 2 * SURE:
                    tracks[index] = None
        self._steps += len(places)
        return tracks

    @property
    def is_following(self) -> bool:
        """False for a time-lapse, where bees are elsewhere in every frame and tracks form only by chance."""
        return self._steps >= LEAST_MEAN_HITS * self._started

    def rescale(self, factor: float) -> None:
        """For when the estimate of a body length changes."""
        for track in self._live + self._ended:
            track.waypoints = [point * factor for point in track.waypoints]
            track.end *= factor
            track.start_velocity *= factor
            track.velocity *= factor

    def finish(self) -> list[Track]:
        self._retire(math.inf)
        return self._ended

    def _retire(self, seconds: float) -> None:
        live = []
        for track in self._live:
            walking = track.hits > ESTABLISHED and abs(track.velocity) < WALKING_SPEED
            coast = WALKER_COAST_SECONDS if walking else COAST_SECONDS if track.hits > 1 else COAST_SECONDS / 2
            if seconds - track.end_seconds <= max(coast, 1.5 * self._frame_seconds):
                live.append(track)
            elif track.hits > 1:
                self._ended.append(track)
        self._live = live
