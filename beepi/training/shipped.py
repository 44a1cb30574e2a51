"""The recipes of the models that beepi ships, on the public data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from beepi.training import bee_model, sound_models, still_scores

# For each: how it is built, and how it is scored with each source left out in turn.
RECIPES: dict[str, tuple[Callable[[Path, Path, int], None], Callable[[Path, int], dict[str, Any]]]] = {
    "shipped-bees": (bee_model.train_bee_model, still_scores.score_left_out_sources),
    "shipped-swarm": (sound_models.build_swarm, sound_models.score_sessions),
    "shipped-gate": (sound_models.build_gate, sound_models.score_clips),
}
