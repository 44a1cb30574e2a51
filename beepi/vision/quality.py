"""Whether a picture can be counted in at all."""

import cv2
import numpy as np

from beepi.arrays import Array
from beepi.readings import Quality
from beepi.vision.frames import Frame

# Video puts black at 16 and white at 235.
BLACK = 30
WHITE = 232
VIEW_SIZE = (64, 48)
VIEW_BORDER = 12
LEAST_DETAIL = 0.1


def exposure(frame: Frame) -> Quality:
    height, width = frame.y.shape
    sample = np.sort(frame.y[:: max(1, height // 12), :: max(1, width // 16)], axis=None, kind="stable")
    if sample[-1 - len(sample) // 50] <= BLACK:
        return "dark"
    return "overexposed" if sample[len(sample) // 10] >= WHITE else "ok"


def detail(picture: Array) -> float:
    """The contrast of the sharpest small features, as a share of the brightness. Fog or a cover leaves none."""
    luma = cv2.extractChannel(picture, 0)
    edges = cv2.absdiff(luma, cv2.blur(luma, (5, 5)))
    return float(np.partition(edges, -20, axis=None)[-20] / (cv2.mean(luma)[0] + 10))


def view_of(background: Array) -> Array:
    """A thumbnail of the scenery's edges that hardly changes with the light."""
    luma = cv2.resize(cv2.extractChannel(background, 0), VIEW_SIZE, interpolation=cv2.INTER_AREA)
    logs = np.log(luma + np.float32(10))
    return np.asarray(np.clip((logs - cv2.blur(logs, (5, 5))) * 300 + 128, 0, 255), np.uint8)


def has_moved(before: Array, now: Array, same_light: bool) -> bool:
    """Hours apart, shadows alone can change a view entirely, so only a match elsewhere proves a move."""
    if min(before.std(), now.std()) < 3:
        return False
    middle = before[VIEW_BORDER:-VIEW_BORDER, VIEW_BORDER:-VIEW_BORDER]
    match = cv2.matchTemplate(now, middle, cv2.TM_CCOEFF_NORMED)
    in_place = match[VIEW_BORDER - 1 : VIEW_BORDER + 2, VIEW_BORDER - 1 : VIEW_BORDER + 2].max()
    return bool(match.max() > max(0.7, in_place + 0.15) or (same_light and in_place < 0.25))
