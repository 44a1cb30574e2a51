"""`python -m beepi.training MODEL` rebuilds a shipped model; with `--score` it prints the held-out figures."""

import argparse
import json
import os
import sys
from pathlib import Path

from beepi.errors import BeepiError
from beepi.training.dataset import data_folder


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m beepi.training", description=__doc__)
    parser.add_argument("model", choices=("bees", "swarm", "hive_gate"))
    parser.add_argument("--out", type=Path, help="default: the shipped model's place")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--score", action="store_true", help="train with each source left out, and score on it")
    options = parser.parse_args()
    data = data_folder()
    # The thread count and the kernels change the order of sums, and with it the weights.
    os.environ.update(OPENBLAS_NUM_THREADS="1", TF_ENABLE_ONEDNN_OPTS="1", TF_CPP_MIN_LOG_LEVEL="3")
    from beepi.inference import MODELS
    from beepi.training import bee_model, sound_models, still_scores

    build, score = {
        "bees": (bee_model.train_bee_model, still_scores.score_left_out_sources),
        "swarm": (sound_models.build_swarm, sound_models.score_sessions),
        "hive_gate": (sound_models.build_gate, sound_models.score_clips),
    }[options.model]
    if options.score:
        print(json.dumps(score(data, options.seed), indent=1))
    else:
        build(data, options.out or MODELS / f"{options.model}.tflite", options.seed)


try:
    main()
except BeepiError as error:
    sys.exit(f"beepi: {error}")
