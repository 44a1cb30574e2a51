"""The stage of the colony's year, from latitude and date."""

from beepi.colony.place import REFERENCE_LATITUDE, Place
from beepi.readings import Lifecycle, Stage

# Days from midsummer on which each stage began in Książek et al.'s apiary, and how many days it moves
# for each degree toward the equator: spring comes earlier there and autumn later.
STAGE_STARTS: tuple[tuple[Stage, float, float], ...] = (
    ("awakening", -140, -1.2),
    ("growth", -112, -1.8),
    ("early_production", -51, -1.8),
    ("late_production", 24, 0),
    ("winter_preparation", 55, 1.5),
    ("wintering", 126, 1.5),
)
# A calendar knows nothing of this year's weather, which moves each change by weeks.
BEST_CONFIDENCE = 0.6
UNSURE_DAYS = 21


def stage_by_calendar(place: Place, time: float) -> Lifecycle:
    if place.is_tropical:
        return Lifecycle(stage="unknown", confidence=0.0, basis=("latitude",))
    degrees = REFERENCE_LATITUDE - min(abs(place.latitude), 66)
    day = place.days_from_midsummer(time)
    starts = [(start + shift * degrees, stage) for stage, start, shift in STAGE_STARTS]
    stage = starts[sum(day >= start for start, _ in starts) - 1][1]
    margin = min(abs(day - start) for start, _ in starts)
    confidence = BEST_CONFIDENCE * (0.6 + 0.4 * min(1, margin / UNSURE_DAYS))
    return Lifecycle(stage=stage, confidence=round(confidence, 2), basis=("latitude", "date"))
