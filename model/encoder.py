"""What the rest of the model asks of an encoder runtime."""

from collections.abc import Sequence
from typing import Protocol

import torch

from deixis._arrays import Ints


class Encoder(Protocol):
    runtime: str
    device: str

    def encode(self, windows: Sequence[Ints]) -> list[torch.Tensor]:
        """For each window of pieces, a row a piece: its states after the tapped layers, side by side."""
