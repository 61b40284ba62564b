"""An exact search that needs only torch: a matrix product, in half precision on a GPU."""

import numpy as np
import torch

from deixis._shared.arrays import Bools, Floats, Ints, unit
from deixis.index.vectors import VectorTable


class TorchSearch:
    kind = "torch-exact"

    def __init__(self, vectors: VectorTable, device: str) -> None:
        self.device = device
        self._dtype = torch.float32 if device == "cpu" else torch.float16
        self._parts = [
            (part.start, torch.from_numpy(vectors[part]).to(device, self._dtype)) for part in vectors.parts()
        ]

    def search(self, queries: Floats, count: int, is_known: Bools | None = None) -> Ints:
        directions = torch.from_numpy(unit(queries)).to(self.device, self._dtype)
        scores, rows = [], []
        for first_row, vectors in self._parts:
            best = (directions @ vectors.T).topk(min(count, len(vectors)))
            scores.append(best.values)
            rows.append(best.indices + first_row)
        order = torch.cat(scores, dim=1).argsort(dim=1, descending=True, stable=True)[:, :count]
        found = torch.cat(rows, dim=1).gather(1, order).cpu().numpy()
        return np.pad(found, ((0, 0), (0, count - found.shape[1])), constant_values=-1)
