"""What AudioSet models are shown: VGGish, and its small successor YAMNet."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from beepi.arrays import Array
from beepi.sound.features import RATE

PATCH_SHAPE = (96, 64)
FRAME, HOP, FFT = 400, 160, 512
PATCHES_A_WINDOW = 2
# What is added before the logarithm, by the width of the model's embedding.
OFFSETS = {128: 0.01, 1024: 0.001}
# A quantised model clips quiet and loud input, so every window is brought to this level.
LEVEL = 0.05
_HANN = np.hanning(FRAME + 1)[:-1].astype(np.float32)


def htk_filters(bands: int, low_hz: float, high_hz: float) -> Array:
    """Triangles that are evenly spaced in HTK's mels, for each bin of the FFT."""

    def mel(hertz: Array | float) -> Array:
        return np.asarray(1127 * np.log1p(hertz / 700))

    edges, step = np.linspace(mel(low_hz), mel(high_hz), bands + 2, retstep=True)
    mels = mel(np.fft.rfftfreq(FFT, 1 / RATE))[:, None]
    return np.maximum(0, 1 - np.abs(mels - edges[1:-1]) / step).astype(np.float32)


_FILTERS = htk_filters(PATCH_SHAPE[1], 125, 7500)


def magnitudes(windows: Array, taper: Array) -> Array:
    """Of 25-ms frames, every 10 ms: window, frame, frequency."""
    frames = sliding_window_view(windows, FRAME, axis=1)[:, ::HOP]
    padded = np.zeros((*frames.shape[:2], FFT), np.float32)
    np.multiply(frames, taper, out=padded[..., :FRAME])
    bins = cv2.dft(padded.reshape(-1, FFT), flags=cv2.DFT_ROWS | cv2.DFT_COMPLEX_OUTPUT)[:, : FFT // 2 + 1]
    return np.abs(bins.view(np.complex64)).reshape(*frames.shape[:2], -1)


def patches(windows: Array, width: int) -> Array:
    levelled = windows * (LEVEL / (windows.std(axis=1, keepdims=True) + np.float32(1e-9)))
    bands = magnitudes(levelled, _HANN)[:, : PATCHES_A_WINDOW * PATCH_SHAPE[0]] @ _FILTERS
    return np.asarray(np.log(bands + np.float32(OFFSETS[width])).reshape(-1, *PATCH_SHAPE))
