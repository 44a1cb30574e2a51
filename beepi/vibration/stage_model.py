"""What a lifecycle model is shown."""

import numpy as np

from beepi.arrays import Array
from beepi.vibration.spectrum import SEGMENT

BINS = SEGMENT // 2 + 1


def stage_input(psd: Array) -> Array:
    """The spectrum in bels above the ADXL355's own noise."""
    return np.log10(psd / 1e-9 + 1e-3).astype(np.float32)
