"""Runs full-int8 models on LiteRT. The daemon and training both score through this."""

import math
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from beepi.arrays import Array

MODELS = Path(__file__).parent / "models"
# Resizing an interpreter reallocates it, so rows go through in two fixed sizes.
LARGE_BATCH = 32
SMALL_BATCH = 4


class Model:
    def __init__(self, path: Path, threads: int = 1) -> None:
        self._interpreters = {size: _interpreter(path, size, threads) for size in (LARGE_BATCH, SMALL_BATCH)}
        interpreter = self._interpreters[SMALL_BATCH]
        self._input = interpreter.get_input_details()[0]
        self._output = interpreter.get_output_details()[0]

    @property
    def input_shape(self) -> tuple[int, ...]:
        return tuple(self._input["shape"][1:])

    def fits(self, inputs: int, outputs: int) -> bool:
        sizes = math.prod(self.input_shape), math.prod(self._output["shape"][1:])
        return sizes == (inputs, outputs) and self._input["dtype"] == self._output["dtype"] == np.int8

    def __call__(self, rows: Array) -> Array:
        """One float output for each row. Rows of int8 are taken as already quantised."""
        if rows.dtype != np.int8:
            scale, zero = self._input["quantization"]
            rows = np.clip(np.rint(rows / scale + zero), -128, 127).astype(np.int8)
        outputs = np.empty((len(rows), *self._output["shape"][1:]), np.float32)
        start = 0
        while start < len(rows):
            size = LARGE_BATCH if len(rows) - start >= LARGE_BATCH else SMALL_BATCH
            batch = rows[start : start + size]
            interpreter = self._interpreters[size]
            interpreter.tensor(self._input["index"])()[: len(batch)] = batch
            interpreter.invoke()
            outputs[start : start + size] = interpreter.tensor(self._output["index"])()[: len(batch)]
            start += size
        scale, zero = self._output["quantization"]
        outputs -= zero
        outputs *= scale
        return outputs


@cache
def shipped(name: str, threads: int = 1) -> Model:
    return Model(MODELS / f"{name}.tflite", threads)


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def _interpreter(path: Path, batch: int, threads: int) -> Any:
    interpreter = Interpreter(model_path=str(path), num_threads=threads)
    details = interpreter.get_input_details()[0]
    interpreter.resize_tensor_input(details["index"], [batch, *details["shape"][1:]])
    # LiteRT announces its delegate on standard error, and has no switch for that.
    errors = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        interpreter.allocate_tensors()
    finally:
        os.dup2(errors, 2)
        os.close(errors)
    return interpreter
