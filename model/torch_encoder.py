"""BERT in PyTorch: half precision on a GPU, where the states stay."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import BertConfig, BertModel

from deixis._arrays import Ints
from deixis.model.base_encoder import read_config, read_weights

# Windows are padded to a multiple of this and run with their equals, so a window's shape is its own.
LENGTH_STEP = 64


class TorchEncoder:
    def __init__(self, folder: Path, taps: Sequence[int], device: str) -> None:
        self.device = device
        self.runtime = "torch-fp32" if device == "cpu" else "torch-fp16"
        self._taps = taps
        config = BertConfig.from_dict(read_config(folder) | {"num_hidden_layers": max(taps)})
        bert = BertModel(config, add_pooling_layer=False)
        weights = read_weights(folder)
        bert.load_state_dict({name: torch.from_numpy(weights[name]) for name in bert.state_dict()})
        self._bert: torch.nn.Module = bert
        self._bert.to(device, torch.float32 if device == "cpu" else torch.float16).eval()

    @torch.inference_mode()
    def encode(self, windows: Sequence[Ints]) -> list[torch.Tensor]:
        lengths = np.array([len(window) for window in windows])
        padded_lengths = -(-lengths // LENGTH_STEP) * LENGTH_STEP
        states: dict[int, torch.Tensor] = {}
        for length in np.unique(padded_lengths):
            members = np.flatnonzero(padded_lengths == length)
            mask = np.arange(length) < lengths[members, None]
            pieces = np.zeros(mask.shape, np.int64)
            pieces[mask] = np.concatenate([windows[i] for i in members.tolist()])
            inputs = (torch.from_numpy(array).to(self.device) for array in (pieces, mask))
            layers = self._bert(*inputs, output_hidden_states=True).hidden_states
            tapped = torch.cat([layers[tap] for tap in self._taps], dim=2)
            states |= {i: rows[: lengths[i]] for i, rows in zip(members.tolist(), tapped, strict=True)}
        return [states[i] for i in range(len(windows))]
