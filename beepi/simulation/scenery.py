"""Painted backgrounds, as float32 BGR from 0 to 1."""

import cv2
import numpy as np

from beepi.arrays import Array

WOOD = np.array([0.5, 0.72, 0.95])


def smooth_noise(rng: np.random.Generator, height: int, width: int, grain: float, stretch: float = 1) -> Array:
    """Noise of about unit spread, with features `grain` pixels tall and `stretch` times as wide."""
    coarse = rng.standard_normal((int(height / grain) + 2, int(width / grain / stretch) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def painted_board(rng: np.random.Generator, height: int, width: int) -> Array:
    """Bare or painted wood, with grain and stains."""
    hue = WOOD if rng.random() < 0.5 else rng.uniform(0.1, 1, 3)
    colour = (1 + (hue / hue.max() - 1) * rng.uniform(0, 1.1)) * rng.uniform(0.2, 1.05)
    grain = smooth_noise(rng, height, width, rng.uniform(1.5, 6), 12) * rng.uniform(0, 0.45) ** 2
    stains = smooth_noise(rng, height, width, rng.uniform(6, 80)) * rng.uniform(0, 0.35) ** 2
    return np.asarray(np.exp(grain + stains)[..., None] * colour, np.float32)
