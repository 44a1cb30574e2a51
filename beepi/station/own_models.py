"""Models that an owner has trained: a .tflite file, with its card in a .json file beside it."""

import json
from pathlib import Path

import numpy as np

from beepi.arrays import Array
from beepi.errors import BeepiError
from beepi.inference import Model
from beepi.readings import STAGES
from beepi.vibration.stage_model import BINS, stage_input

CARD_VERSION = 1


def stage_chances(path: Path, psd: Array, hive_is_simulated: bool) -> dict[str, float]:
    try:
        card = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        version, labels, is_simulated = card["version"], list(card["labels"]), card["simulated"]
        model = Model(path)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError):
        raise BeepiError(
            f"{path.name} or its card cannot be read; see lifecycle_model in docs/configuration.md"
        ) from None
    if version != CARD_VERSION or not all(label in STAGES for label in labels) or not model.fits(BINS, len(labels)):
        raise BeepiError(f"{path.name} is not an int8 model from {BINS} bins to lifecycle stages; choose another")
    if is_simulated and not hive_is_simulated:
        raise BeepiError(f"{path.name} was trained on simulated spectra and cannot judge a real hive; remove it")
    logits = model(stage_input(psd).reshape(1, *model.input_shape)).ravel()
    odds = np.exp(logits - logits.max())
    return {label: round(float(chance), 3) for label, chance in zip(labels, odds / odds.sum(), strict=True)}
