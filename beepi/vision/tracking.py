"""Links bees from frame to frame. Points are x + yj, and distances are in body lengths."""

from dataclasses import dataclass

SURE = 0.5
# Near the entrance a bee flies at up to about 1 m/s, which is 80 of its lengths.
TOP_SPEED = 80.0
PLACE_ERROR = 0.6
TURNING = 0.6  # how far a step may differ from the last one, as a share of it
COAST_SECONDS = 0.2
WALKER_COAST_SECONDS = 0.6
WALKING_SPEED = 6.0
ESTABLISHED = 3


@dataclass(slots=True)
class Track:
    number: int
    start: complex
    start_seconds: float
    end: complex
    end_seconds: float
    start_velocity: complex = 0j
    velocity: complex = 0j
    hits: int = 1


class Tracker:
    def __init__(self) -> None:
        self._live: list[Track] = []
        self._ended: list[Track] = []
        self._started = 0
        self._last_seconds = 0.0

    def step(self, seconds: float, places: list[complex], scores: list[float]) -> list[Track | None]:
        """Each place's track. A doubtful place has one only if an established track expected it."""
        self._retire(seconds)
        pairs = []
        for track in self._live:
            elapsed = seconds - track.end_seconds
            travel = track.velocity * elapsed
            expected = track.end + travel
            missed = track.end_seconds < self._last_seconds
            if track.hits > 1:
                reach = PLACE_ERROR + TURNING * abs(travel) + 12 * min(elapsed, 0.1)
                handicap = 0.3 * missed + 0.2 * (track.hits < ESTABLISHED)
            else:  # seen once, so it could be going anywhere; it chooses last
                reach, handicap = PLACE_ERROR + (0 if missed else TOP_SPEED * min(elapsed, 0.1)), 0.6
            for index, place in enumerate(places):
                if (miss := abs(place - expected)) < reach:
                    if scores[index] >= SURE:
                        pairs.append((miss / min(reach, 2) + handicap, index, track.number, track))
                    elif track.hits >= ESTABLISHED and miss < reach / 2:
                        pairs.append((miss / min(reach, 2) + handicap + 0.5, index, track.number, track))
        pairs.sort()
        tracks: list[Track | None] = [None] * len(places)
        for _, index, _, track in pairs:
            if tracks[index] is None and track.end_seconds < seconds:
                tracks[index] = track
                _extend(track, places[index], seconds)
        for index, place in enumerate(places):
            if tracks[index] is None and scores[index] >= SURE:
                self._started += 1
                tracks[index] = track = Track(self._started, place, seconds, place, seconds)
                self._live.append(track)
        self._last_seconds = seconds
        return tracks

    def rescale(self, factor: float) -> None:
        """For when the estimate of a body length changes."""
        for track in self._live + self._ended:
            track.start *= factor
            track.end *= factor
            track.start_velocity *= factor
            track.velocity *= factor

    def finish(self) -> list[Track]:
        self._retire(float("inf"))
        return self._ended

    def _retire(self, seconds: float) -> None:
        live = []
        for track in self._live:
            walking = track.hits >= ESTABLISHED and abs(track.velocity) < WALKING_SPEED
            if seconds - track.end_seconds <= (WALKER_COAST_SECONDS if walking else COAST_SECONDS):
                live.append(track)
            elif track.hits >= ESTABLISHED and abs(track.end - track.start) > 1:
                self._ended.append(track)
        self._live = live


def _extend(track: Track, place: complex, seconds: float) -> None:
    velocity = (place - track.end) / (seconds - track.end_seconds)
    # A walker's steps are mostly jitter, and a flier's are all signal.
    trust = 1.0 if track.hits == 1 else min(0.9, 0.3 + abs(place - track.end))
    track.velocity += trust * (velocity - track.velocity)
    track.end, track.end_seconds = place, seconds
    track.hits += 1
    if track.hits <= ESTABLISHED:
        track.start_velocity = (place - track.start) / (seconds - track.start_seconds)
