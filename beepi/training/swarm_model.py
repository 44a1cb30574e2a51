"""Trains the swarm classifier on smoothed spectra, each heard through a random microphone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from beepi.arrays import Array
from beepi.sound.features import BAND_HZ, COSINES, WINDOW, Spectra
from beepi.sound.verdicts import BEE_BANDS, swarm_input
from beepi.training.fitting import export_int8, fit, seed_everything, yes_or_no_loss
from beepi.training.sound_data import RESERVED_GROUP, Recording, random_microphones

BATCH = 256
STEPS = 2000


def hive_bands(clips: list[Recording]) -> dict[str, Array]:
    """Band levels of the ordinary hives' windows, by group."""
    groups: dict[str, list[Array]] = {}
    for clip in clips:
        if clip.is_hive and clip.group != RESERVED_GROUP:
            windows = clip.samples[: len(clip.samples) // WINDOW * WINDOW].reshape(-1, WINDOW)
            groups.setdefault(clip.group, []).append(Spectra.of(windows).bands_db.mean(axis=1))
    return {group: np.vstack(bands) for group, bands in groups.items()}


def as_heard(rng: np.random.Generator, bands: Array) -> Array:
    """The model's input for these band levels on unknown microphones."""
    return swarm_input((bands + random_microphones(rng, len(bands), BAND_HZ)) @ COSINES)


def train_swarm_model(sessions: dict[str, Array], other_hives: dict[str, Array], out: Path, seed: int = 0) -> None:
    seed_everything(seed)
    batches = _batches(np.random.default_rng(seed), sessions, other_hives)
    model = _network()
    fit(model, yes_or_no_loss, batches, STEPS)
    export_int8(model, next(batches)[0], out)


def _network() -> Any:
    hidden = [layers.Dense(48, activation="relu"), layers.Dropout(0.2), layers.Dense(24, activation="relu")]
    return keras.Sequential([keras.Input((int(BEE_BANDS.sum()),)), *hidden, layers.Dense(1)])


def _batches(
    rng: np.random.Generator, sessions: dict[str, Array], other_hives: dict[str, Array]
) -> Iterator[tuple[Array, Array]]:
    def draw(groups: list[Array], count: int) -> Array:
        # Every group weighs the same, however long it was recorded.
        shares = rng.multinomial(count, np.ones(len(groups)) / len(groups))
        return np.vstack([group[rng.integers(len(group), size=share)] for group, share in zip(groups, shares, strict=True)])

    swarms = [bands for name, bands in sessions.items() if name.startswith("S")]
    normals = [bands for name, bands in sessions.items() if name.startswith("N")]
    others = BATCH // 8
    is_swarm = (np.arange(BATCH) < BATCH // 2).astype(np.float32)[:, None]
    while True:
        bands = np.vstack(
            [draw(swarms, BATCH // 2), draw(normals, BATCH // 2 - others), draw(list(other_hives.values()), others)]
        )
        # A swarm is heard over the hum of some other hive, and so is an ordinary colony.
        behind = rng.permutation(draw(normals, BATCH))
        behind += (bands - behind)[:, BEE_BANDS].mean(axis=1, keepdims=True) + rng.uniform(-30, -6, (BATCH, 1))
        bands = 10 * np.log10(10 ** (bands / 10) + 10 ** (behind / 10))
        yield as_heard(rng, _retuned(bands, np.exp(rng.normal(0, 0.08, (BATCH, 1))))), is_swarm


def _retuned(bands: Array, factor: Array) -> Array:
    """Wing beats rise with warmth and differ between races."""
    source = np.interp(BAND_HZ / factor, BAND_HZ, np.arange(len(BAND_HZ)))
    below = np.minimum(source.astype(int), len(BAND_HZ) - 2)
    low, high = np.take_along_axis(bands, below, 1), np.take_along_axis(bands, below + 1, 1)
    return np.asarray(low + (high - low) * (source - below))
