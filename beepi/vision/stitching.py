"""Joins the tracks of one bee.

A bee takes off in less than a frame, which no forecast from its walk can follow. Looking back from the
flight, once that is known, finds the walk; and the same holds the other way round for a landing.
"""

from bisect import bisect

from beepi.vision.tracking import ESTABLISHED, Track

LONGEST_GAP_SECONDS = 0.25
# In body lengths, and as a share of the distance flown in the gap.
SLACK = 0.6
SWERVE = 0.5


def stitched(tracks: list[Track], frame_seconds: float) -> list[Track]:
    """Only those that went somewhere are kept."""
    tracks = sorted(tracks, key=lambda track: track.start_seconds)
    starts = [track.start_seconds for track in tracks]
    joins = [
        (misfit, earlier, later)
        for earlier, track in enumerate(tracks)
        for later in range(bisect(starts, track.end_seconds), bisect(starts, track.end_seconds + LONGEST_GAP_SECONDS))
        if (misfit := _misfit(track, tracks[later])) < 1
    ]
    following: dict[int, int] = {}
    joined: set[int] = set()
    for _, earlier, later in sorted(joins):
        if earlier not in following and later not in joined:
            following[earlier] = later
            joined.add(later)
    whole = []
    for index, track in enumerate(tracks):
        if index not in joined:
            while index in following:
                index = following[index]
                _append(track, tracks[index], frame_seconds)
            if track.hits >= ESTABLISHED and len(track.waypoints) > 2:
                whole.append(track)
    return whole


def _misfit(earlier: Track, later: Track) -> float:
    """Under 1 if the gap lies along the earlier one's way on, or along the later one's way here."""
    gap, seconds = later.waypoints[0] - earlier.end, later.start_seconds - earlier.end_seconds
    misfits = []
    for velocity in (earlier.velocity, later.start_velocity):
        travel = velocity * seconds
        flown = travel * min(1, max(0, (gap / travel).real)) if travel else 0
        misfits.append(abs(gap - flown) / (SLACK + SWERVE * abs(flown)))
    return min(misfits) + seconds


def _append(track: Track, later: Track, frame_seconds: float) -> None:
    join = len(track.waypoints)
    if later.start_seconds - track.end_seconds > 1.5 * frame_seconds:  # unseen for a while, so perhaps another bee
        track.doubts += [join, join + 1]
    track.doubts += [join + 1 + doubt for doubt in later.doubts]
    track.waypoints += [track.end, *later.waypoints]
    track.end, track.end_seconds, track.velocity = later.end, later.end_seconds, later.velocity
    track.hits += later.hits
