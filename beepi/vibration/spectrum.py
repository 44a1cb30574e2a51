"""Welch's spectrum and the autocorrelation fundamental, as Książek et al. take them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from beepi.arrays import Array
from beepi.errors import DAMAGED
from beepi.readings import Vibration

SEGMENT = 800
STEP = SEGMENT // 2
SEGMENTS_AT_ONCE = 32
FUNDAMENTAL_HZ = (100, 550)
# Noise in that band alone correlates with itself by about 0.13.
LEAST_CORRELATION = 0.25
LAG_OVERSAMPLING = 16
# The paper's filter, which takes out the hive's own structural modes and what lies above the bees.
BAND_PASS_HZ = (50, 950)
_HANN = np.hanning(SEGMENT + 1)[:-1]


@dataclass
class Acceleration:
    """For a file that is read as it goes, the other fields are final only once `chunks` have been taken."""

    rate: float
    chunks: Iterable[Array | None]  # rows of g, a column for each axis; None is a gap, which no segment spans
    time: int = 0
    temperature_c: float | None = None
    damaged: bool = False


@dataclass(frozen=True)
class Spectrum:
    reading: Vibration
    frequencies_hz: Array | None = None
    psd: Array | None = None  # g²/Hz, the axes' densities added


def spectrum(acceleration: Acceleration, band_pass: bool = False) -> Spectrum:
    power, segments, samples, gaps = np.zeros(SEGMENT), 0, 0, 0
    left_over: Array | None = None
    for chunk in acceleration.chunks:
        if chunk is None:
            left_over, gaps = None, gaps + 1
            continue
        samples += len(chunk)
        axes = np.ascontiguousarray(chunk.T, np.float64) if left_over is None else np.hstack([left_over, chunk.T])
        count = max(0, axes.shape[1] // STEP - 1)
        if count:
            power += _packed_power(axes)
        segments += count
        left_over = axes[:, count * STEP :]
    rate = acceleration.rate
    reading = Vibration(
        seconds=round(samples / rate, 3),
        sample_rate_hz=round(rate, 3),
        gaps=gaps,
        chip_temperature_c=acceleration.temperature_c,
        fault=DAMAGED if acceleration.damaged else None,
    )
    if not segments or power.sum() < 1e-18 * segments:
        return Spectrum(replace(reading, quality="silent" if segments else "too_short"))
    psd = np.concatenate([power[:1], 2 * (power[1:-1:2] + power[2:-1:2]), power[-1:]]) / (
        segments * rate * (_HANN @ _HANN)
    )
    hertz = np.fft.rfftfreq(SEGMENT, 1 / rate)
    if band_pass:
        psd = band_passed(psd, rate)
    hum = psd[(hertz >= FUNDAMENTAL_HZ[0]) & (hertz <= FUNDAMENTAL_HZ[1])].sum() * hertz[1]
    reading = replace(
        reading,
        f0_hz=_fundamental(hertz, psd, rate),
        rms_g=float(f"{np.sqrt(psd.sum() * hertz[1]):.4g}"),
        hum_db=round(float(10 * np.log10(hum)), 1) if hum else None,
    )
    return Spectrum(reading, hertz, psd)


def band_passed(psd: Array, rate: float) -> Array:
    return np.asarray(psd * _butterworth_power(np.fft.rfftfreq(SEGMENT, 1 / rate), rate, BAND_PASS_HZ, order=5))


def _packed_power(axes: Array) -> Array:
    """Squared real and imaginary parts, in OpenCV's packed order, summed over all segments of all axes."""
    power = np.zeros(SEGMENT)
    for segments in sliding_window_view(axes, SEGMENT, axis=1)[:, ::STEP]:
        for start in range(0, len(segments), SEGMENTS_AT_ONCE):
            batch = segments[start : start + SEGMENTS_AT_ONCE]
            tapered = batch - batch.mean(axis=1, keepdims=True)  # which removes gravity
            tapered *= _HANN
            packed = cv2.dft(tapered, flags=cv2.DFT_ROWS)
            power += np.einsum("ij,ij->j", packed, packed)
    return power


def _butterworth_power(hertz: Array, rate: float, band_hz: tuple[float, float], order: int) -> Array:
    """The power response of a digital Butterworth band-pass."""
    warped, (low, high) = (np.tan(np.pi * np.clip(np.divide(each, rate), 1e-5, 0.49999)) for each in (hertz, band_hz))
    detuning = (warped**2 - low * high) / (warped * max(high - low, 1e-9))
    return np.asarray(1 / (1 + np.minimum(np.abs(detuning), 1e6) ** (2 * order)))


def _fundamental(hertz: Array, psd: Array, rate: float) -> float | None:
    """The autocorrelation is the spectrum's inverse transform, so it needs no second pass over the samples."""
    in_band = psd * _butterworth_power(hertz, rate, FUNDAMENTAL_HZ, order=10)
    if in_band.sum() < 1e-6 * psd.sum():
        return None
    correlation = np.fft.irfft(in_band, SEGMENT * LAG_OVERSAMPLING)
    lag_rate = rate * LAG_OVERSAMPLING
    lags = np.arange(
        max(1, int(lag_rate / FUNDAMENTAL_HZ[1] * 0.98)),
        min(int(lag_rate / FUNDAMENTAL_HZ[0] * 1.02), len(correlation) // 2),
    )
    peaks = lags[(correlation[lags] > correlation[lags - 1]) & (correlation[lags] >= correlation[lags + 1])]
    if not len(peaks) or correlation[peaks].max() < LEAST_CORRELATION * correlation[0]:
        return None
    # Every multiple of the period peaks about as high, so the first of the high ones is the period.
    lag = peaks[np.argmax(correlation[peaks] >= 0.97 * correlation[peaks].max())]
    before, top, after = correlation[lag - 1 : lag + 2]
    return round(float(lag_rate / (lag + (before - after) / (2 * (before - 2 * top + after)))), 1)
