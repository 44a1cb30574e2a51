"""Scores the bee model on the real stills of a camera that it was trained without."""

import math
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from beepi.arrays import Array
from beepi.inference import Model
from beepi.training.bee_model import train_bee_model
from beepi.training.bee_scenes import SCENERY_SOURCES, still_pairs
from beepi.training.clip_scores import most_pairs
from beepi.vision.clustering import SCORE, X, Y
from beepi.vision.detector import Block, Detector
from beepi.vision.frames import Frame
from beepi.vision.tiles import MIDDLE_BEE
from beepi.vision.tracking import SURE

# A sixth of the shipped model's training, to keep the four runs within half an hour.
SCENES = 7500


def score_left_out_sources(data: Path, seed: int) -> dict[str, Any]:
    scores = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bees.tflite"
        for source in SCENERY_SOURCES:
            train_bee_model(data, path, seed, SCENES, without=source)
            scores[source] = score_stills(Model(path), data, source)
    return scores


def score_stills(model: Model, data: Path, source: str) -> dict[str, float]:
    """A bee is found if a detection lies within half its length. There is no tracking to help."""
    found = labelled = pairs = 0
    for scene in still_pairs(data, source):
        scale = MIDDLE_BEE / scene.bees[0, 2]
        detector = Detector(model, "mog2")
        detector.learn(_block(scene.background, scale))
        bees = detector.detect(_block(scene.frame, scale))
        centres = bees[bees[:, SCORE] >= SURE][:, [X, Y]]
        pairs += most_pairs(np.linalg.norm(centres[:, None] - scene.bees[:, :2] * scale, axis=2) <= MIDDLE_BEE / 2)
        found, labelled = found + len(centres), labelled + len(scene.bees)
    return {"precision": round(pairs / max(1, found), 3), "recall": round(pairs / labelled, 3)}


def _block(picture: Array, scale: float) -> Block:
    size = [2 * math.ceil(extent * scale) for extent in picture.shape[1::-1]]
    return Block.of([Frame.from_bgr(0, cv2.resize(picture, size, interpolation=cv2.INTER_AREA))], 1)
