"""Small pictures of single bees, and how to lay them and their shadows on a scene.

A sprite is SIDE x SIDE float32 B, G, R, alpha with the colour already multiplied by alpha. The body is
centred, lies along x and is BODY pixels long.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from beepi.arrays import Array

SIDE = 56
BODY = 32


@dataclass(frozen=True)
class Pose:
    x: float
    y: float
    length: float
    heading: float
    smear: float = 0.0  # pixels travelled while the shutter is open
    blur: float = 0.0
    girth: float = 1.0


def drawn_bee(rng: np.random.Generator) -> Array:
    """A painted worker, for where no photographs are at hand."""
    sprite = np.zeros((SIDE * 4, SIDE * 4, 4), np.uint8)
    middle = SIDE * 2
    dark = (*(np.array([22, 30, 42]) * rng.uniform(0.6, 1.6)).tolist(), 255)
    amber = (*(np.array([40, 105, 165]) * rng.uniform(0.45, 1.1)).tolist(), 255)
    for side in (-1, 1):
        for reach in (-32, 8, 42):
            foot = (middle + reach + int(rng.integers(-8, 8)), middle + side * int(rng.integers(30, 44)))
            cv2.line(sprite, (middle + 16, middle), foot, dark, 4)
    cv2.ellipse(sprite, (middle - 27, middle), (37, 22), 0, 0, 360, amber, -1)
    for offset, height in ((-55, 13), (-39, 20), (-22, 21), (-6, 17)):
        cv2.ellipse(sprite, (middle + offset, middle), (5, height), 0, 0, 360, dark, -1)
    cv2.circle(sprite, (middle + 22, middle), 21, tuple((np.add(dark, amber) / 2).tolist()), -1)
    cv2.circle(sprite, (middle + 22, middle), 13, dark, -1)
    cv2.ellipse(sprite, (middle + 52, middle), (12, 17), 0, 0, 360, dark, -1)
    return cv2.resize(sprite.astype(np.float32) / 255, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def with_wings(sprite: Array, rng: np.random.Generator) -> Array:
    """The same bee with its wings spread."""
    wings = np.zeros((SIDE, SIDE), np.float32)
    sweep, width = rng.uniform(95, 150), int(rng.integers(3, 7))
    for angle in (sweep, -sweep):
        centre = (
            round(SIDE / 2 + 5 + 12 * math.cos(math.radians(angle))),
            round(SIDE / 2 + 12 * math.sin(math.radians(angle))),
        )
        cv2.ellipse(wings, centre, (10, width), angle, 0, 360, float(rng.uniform(0.12, 0.5)), -1)
    tint = np.append(np.array([0.8, 0.9, 1.0]) * rng.uniform(0.1, 0.8), 1).astype(np.float32)
    return np.asarray(sprite + cv2.blur(wings, (2, 2))[..., None] * tint * (1 - sprite[..., 3:]))


def lay_bee(scene: Array, sprite: Array, pose: Pose) -> None:
    if placed := _place(scene, sprite, pose):
        region, layer = placed
        region *= 1 - layer[..., 3:]
        region += layer[..., :3]


def lay_shadow(scene: Array, sprite: Array, pose: Pose, depth: Array) -> None:
    """`depth` is the share of B, G and R that full shade takes away."""
    if placed := _place(scene, sprite, pose):
        region, layer = placed
        region *= 1 - layer[..., 3:] * depth


def _place(scene: Array, sprite: Array, pose: Pose) -> tuple[Array, Array] | None:
    reach = math.ceil(pose.length * SIDE / BODY / 2 + pose.smear / 2 + 2 * pose.blur)
    left, top = max(0, int(pose.x) - reach), max(0, int(pose.y) - reach)
    right, bottom = min(scene.shape[1], int(pose.x) + reach), min(scene.shape[0], int(pose.y) + reach)
    if right <= left or bottom <= top:
        return None
    scale = pose.length / BODY
    if smear := round(pose.smear / scale / 2):
        sprite = cv2.blur(np.pad(sprite, ((0, 0), (smear, smear), (0, 0))), (2 * smear + 1, 1))
    # Shrinking needs a little blur of its own, or the stripes alias.
    sprite = cv2.GaussianBlur(sprite, (0, 0), math.hypot(pose.blur, 0.35) / scale)
    cos, sin = math.cos(pose.heading) * scale, math.sin(pose.heading) * scale
    turn = np.array([[cos, -sin * pose.girth], [sin, cos * pose.girth]])
    middle = (np.array(sprite.shape[1::-1]) - 1) / 2
    shift = np.array([pose.x - 0.5 - left, pose.y - 0.5 - top]) - turn @ middle
    layer = cv2.warpAffine(sprite, np.column_stack([turn, shift]), (right - left, bottom - top))
    return scene[top:bottom, left:right], layer
