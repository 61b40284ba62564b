"""BERT on a CPU, through ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import torch

from deixis._shared.arrays import Ints


class OnnxEncoder:
    runtime = "onnxruntime-int8"
    device = "cpu"

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Each core runs a pass of its own, which is faster than sharing one.
        options.intra_op_num_threads = 1
        # A plan is kept for each input shape, and nearly every batch has a new one.
        options.enable_mem_pattern = False
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def encode(self, windows: Sequence[Ints]) -> list[torch.Tensor]:
        lengths = np.array([len(window) for window in windows], np.int64)
        inputs = {
            "tokens": np.concatenate(windows).astype(np.int64),
            "positions": np.concatenate([np.arange(length) for length in lengths]),
            "lengths": lengths,
        }
        (states,) = self._session.run(None, inputs)
        return list(torch.from_numpy(states).split(lengths.tolist()))
