"""The FAISS inner-product indexes: fast-scan codes on a CPU, and flat half-precision vectors on a GPU."""

from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from deixis._arrays import Ints, unit
from deixis._errors import DeviceError
from deixis.index.vectors import DIMENSIONS, VectorTable

try:
    import faiss
except ImportError as error:
    raise DeviceError(
        f"FAISS cannot be imported ({error}). Install Deixis with its 'cpu' or its 'gpu' extra, never both."
    ) from error

VERSION: str = faiss.__version__
FAST_SCAN = "PQ64x4fs"
SHORTLIST = 160
TRAINING_VECTORS = 20_000


class FastScanSearch:
    """Scans every entity's four-bit codes for a shortlist, and orders that by the full vectors."""

    kind = "faiss-fast-scan"
    device = "cpu"

    def __init__(self, cache: Path, vectors: VectorTable) -> None:
        self._index = faiss.read_index(str(cache / "index.faiss"))
        self._vectors = vectors

    @staticmethod
    def derive(vectors: VectorTable, cache: Path) -> None:
        index = faiss.index_factory(DIMENSIONS, FAST_SCAN, faiss.METRIC_INNER_PRODUCT)
        index.pq.cp.min_points_per_centroid = 1
        index.train(vectors[np.linspace(0, len(vectors) - 1, TRAINING_VECTORS).astype(np.int64)])
        for part in tqdm(vectors.parts(), desc="Building the index", unit="part"):
            index.add(vectors[part])
        faiss.write_index(index, str(cache / "index.faiss"))

    def search(self, queries: torch.Tensor, count: int) -> Ints:
        directions = unit(queries.cpu().numpy())
        _, shortlist = self._index.search(directions, max(count, SHORTLIST))
        shortlist.sort(axis=1)
        scores = np.einsum("qkd,qd->qk", self._vectors[np.maximum(shortlist, 0)], directions)
        order = np.argsort(np.where(shortlist < 0, np.inf, -scores), axis=1, kind="stable")
        return np.take_along_axis(shortlist, order[:, :count], axis=1)


class GpuSearch:
    """FAISS's GPU objects are not thread-safe: only one thread at a time may use this."""

    kind = "faiss-gpu-flat"

    def __init__(self, vectors: VectorTable, device: str) -> None:
        require_gpu()
        # Lets `search` read torch tensors where they lie, on torch's current stream.
        import faiss.contrib.torch_utils

        self.device = device
        config = faiss.GpuIndexFlatConfig()
        config.device = torch.device(device).index
        config.useFloat16 = True
        self._resources = faiss.StandardGpuResources()
        self._index = faiss.GpuIndexFlatIP(self._resources, DIMENSIONS, config)
        for part in vectors.parts():
            self._index.add(vectors[part])

    def search(self, queries: torch.Tensor, count: int) -> Ints:
        directions = torch.nn.functional.normalize(queries.to(self.device, torch.float32)).contiguous()
        try:
            # FAISS takes the stream of torch's current device.
            with torch.cuda.device(self.device):
                _, rows = self._index.search(directions, count)
        except RuntimeError as error:
            if "alloc fail" in str(error):
                raise torch.OutOfMemoryError(str(error)) from error
            raise
        found: Ints = rows.cpu().numpy()
        return found


def require_gpu() -> None:
    if faiss.get_num_gpus() == 0:
        raise DeviceError(
            "torch sees a CUDA device but FAISS sees none. Install Deixis with the 'gpu' extra "
            "in an environment without faiss-cpu, or pass --search torch, or --device cpu."
        )


def use_threads(count: int) -> None:
    """Set the calling thread's OpenMP threads. A new thread does not inherit them."""
    faiss.omp_set_num_threads(count)
