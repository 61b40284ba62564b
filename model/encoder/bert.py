"""BERT's layers in PyTorch, over packed windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from deixis._shared.arrays import Floats, Ints, expand_ranges
from deixis.model.runtime.networks.in_torch import upload
from deixis.model.text.shapes import SHAPE_STEP

# A GPU attends over windows of about one length at once. A CPU gains nothing from that.
LENGTH_STEP = {"cpu": 1, "cuda": 32}
# Training rounds its rows up to this, which spares a matrix library from planning for every size.
ROW_STEP = 128
# In bfloat16 on a CPU, plain products over a few lengths take a third of the time of torch's fused attention.
PLAIN_LENGTH_STEP = 8
# Not cuDNN's, which torch prefers on an H100 and which builds a plan for each new shape.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Layout:
    """Where each window lies among the rows of a pass. Windows of one padded length are neighbours."""

    lengths: Ints
    firsts: Ints
    # Each run of equally long windows: their number, their length, and which tokens are not padding.
    buckets: list[tuple[int, int, Tensor | None]]
    rows: int

    @classmethod
    def of(cls, lengths: Sequence[int], device: str, row_step: int = 1) -> "Layout":
        real = np.array(lengths)
        step = PLAIN_LENGTH_STEP if _attends_plainly() else LENGTH_STEP[torch.device(device).type]
        padded = -(-real // step) * step
        order = np.argsort(padded, kind="stable")
        firsts = (np.cumsum(padded[order]) - padded[order])[np.argsort(order)]
        buckets: list[tuple[int, int, Tensor | None]] = []
        for length, run in groupby(order.tolist(), key=lambda i: int(padded[i])):
            is_real = np.arange(length) < real[list(run), None, None, None]
            buckets.append((len(is_real), length, None if is_real.all() else upload(is_real, device)))
        if spare := -int(padded.sum()) % row_step:
            buckets.append((1, spare, None))
        return cls(real, firsts, buckets, int(padded.sum()) + spare)

    def pack(self, windows: Sequence[Ints], device: str) -> tuple[Tensor, Tensor, Tensor]:
        """Each row's input and position, and the row of each token."""
        segment_ids, indices = expand_ranges(self.firsts, self.firsts + self.lengths)
        packed = np.zeros((2, self.rows), np.int64)
        packed[:, indices] = np.concatenate(windows), indices - self.firsts[segment_ids]
        inputs, positions = upload(packed, device)
        return inputs, positions, upload(indices, device)


def _attends_plainly() -> bool:
    return torch.is_autocast_enabled("cpu")


def _attention(rows: Tensor, heads: int, is_real: Tensor | None) -> Tensor:
    """[window, token, query and key and value] to [window, head, token, value]."""
    count, length, _ = rows.shape
    parts = rows.view(count, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
    if not _attends_plainly():
        queries, keys, values = parts
        return nn.functional.scaled_dot_product_attention(queries, keys, values, is_real)
    queries, keys, values = parts.flatten(1, 2).contiguous()
    bias = rows.new_zeros(count, heads, 1, length)
    if is_real is not None:
        bias.masked_fill_(~is_real, -torch.inf)
    scores = torch.baddbmm(bias.flatten(0, 1), queries, keys.mT, alpha=keys.shape[2] ** -0.5)
    return torch.bmm(scores.softmax(dim=2), values).view(count, heads, length, -1)


class BertLayer(nn.Module):
    def __init__(self, config: Mapping[str, Any], dropout: float = 0) -> None:
        super().__init__()
        width, wide = config["hidden_size"], config["intermediate_size"]
        self.heads, self.dropout = config["num_attention_heads"], nn.Dropout(dropout)
        self.attend, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.widen, self.narrow = nn.Linear(width, wide), nn.Linear(wide, width)
        self.mix_norm, self.narrow_norm = (nn.LayerNorm(width, config["layer_norm_eps"]) for _ in range(2))

    def forward(self, rows: Tensor, layout: Layout) -> Tensor:
        parts = self.attend(rows).split([count * length for count, length, _ in layout.buckets])
        attended = []
        for part, (count, length, is_real) in zip(parts, layout.buckets, strict=True):
            mixed = _attention(part.view(count, length, -1), self.heads, is_real)
            attended.append(mixed.transpose(1, 2).reshape(count * length, -1))
        rows = self.mix_norm(rows + self.dropout(self.mix(torch.cat(attended))))
        update = self.narrow(nn.functional.gelu(self.widen(rows)))
        output: Tensor = self.narrow_norm(rows + self.dropout(update))
        return output


class Bert(nn.Module):
    """The embeddings, which are layer 0, and the layers up to the last output layer."""

    def __init__(
        self,
        weights: Mapping[str, Floats],
        config: Mapping[str, Any],
        output_layers: Sequence[int],
        dropout: float = 0,
    ) -> None:
        super().__init__()
        self.output_layers = output_layers
        with torch.device("meta"):
            self.layers = nn.ModuleList(BertLayer(config, dropout) for _ in range(max(output_layers)))
            self.words = nn.Embedding(*weights["words.weight"].shape)
            self.positions = nn.Embedding(*weights["positions.weight"].shape)
            # Embeddings of word shapes, which a published BERT lacks.
            shapes = weights.get("shapes.weight")
            self.shapes = None if shapes is None else nn.Embedding(*shapes.shape)
            self.norm = nn.LayerNorm(config["hidden_size"], config["layer_norm_eps"])
        self.load_state_dict({name: torch.tensor(weights[name]) for name in self.state_dict()}, assign=True)

    def forward(self, windows: Sequence[Ints]) -> list[Tensor]:
        """For each output layer, the states of all the windows, concatenated."""
        device = str(self.norm.weight.device)
        layout = Layout.of(list(map(len, windows)), device, ROW_STEP if self.training else 1)
        inputs, positions, indices = layout.pack(windows, device)
        rows = self.words(inputs % SHAPE_STEP) + self.positions(positions)
        states = [self.norm(rows + self.shapes(inputs // SHAPE_STEP) if self.shapes else rows)]
        with sdpa_kernel(ATTENTION):
            for layer in self.layers:
                states.append(layer(states[-1], layout))
        return [states[number].index_select(0, indices) for number in self.output_layers]

    def by_window(self, windows: Sequence[Ints]) -> list[Tensor]:
        """For each window, its states at the output layers, concatenated."""
        return list(torch.cat(self(windows), dim=1).split(list(map(len, windows))))


class TorchEncoder:
    """For serving. On a GPU it uses half precision, and leaves the states there."""

    def __init__(
        self,
        weights: Mapping[str, Floats],
        config: Mapping[str, Any],
        output_layers: Sequence[int],
        device: str,
        full_precision: bool = False,
    ) -> None:
        is_half = device != "cpu" and not full_precision
        self.device, self.runtime = device, "torch-fp16" if is_half else "torch-fp32"
        self._bert = Bert(weights, config, output_layers).to(
            device, torch.float16 if is_half else torch.float32
        )
        self._bert.eval()

    @torch.inference_mode()
    def encode(self, windows: Sequence[Ints]) -> list[torch.Tensor]:
        return self._bert.by_window(windows)
