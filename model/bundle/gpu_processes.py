"""How many processes share a GPU. One cannot keep it busy, since its work on strings runs on one core."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pyarrow.parquet

from deixis.index.tables import ENTITIES
from deixis.index.vectors import DIMENSIONS
from deixis.model.bundle.manifest import Bundle
from deixis.model.runtime.devices import may_be_gpu, resolve_device

# Estimates for one process. On the card: CUDA's context, FAISS's 1.5 GiB of scratch and a batch's tensors,
GPU_BYTES = 7 * 2**29
# and the half-precision index, twice over while it is filled.
GPU_BYTES_PER_ENTITY = 2 * 2 * DIMENSIONS
# On the host: torch with CUDA's libraries. The mapped tables are shared.
HOST_BYTES = 3 * 2**30
MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def processes_for_gpu(model: Path | None, device: str, cores: int) -> int:
    """One for each core, as far as the card's and the host's free memory allow. One if there is no GPU."""
    if not may_be_gpu(device):
        return 1
    # In a process of its own, since asking CUDA takes memory on the card for as long as the process lives.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(processes_that_fit, model, device, cores).result()


def processes_that_fit(model: Path | None, device: str, cores: int, gpus: int = 1) -> int:
    """For one of this host's `gpus`, with `cores` for it."""
    if (device := resolve_device(device)) == "cpu":
        return 1
    import torch

    entities: int = pyarrow.parquet.read_metadata(Bundle.open(model).path(ENTITIES)).num_rows
    on_card = torch.cuda.mem_get_info(device)[0] // (GPU_BYTES + GPU_BYTES_PER_ENTITY * entities)
    return max(1, min(cores, on_card, _free_host_bytes() // gpus // HOST_BYTES))


def _free_host_bytes() -> int:
    """Within a container's limit."""
    limit = MEMORY_LIMIT.read_text().strip() if MEMORY_LIMIT.exists() else "max"
    free: int = psutil.virtual_memory().available
    return free if limit == "max" else min(free, int(limit))
