"""Chooses and loads the nearest-neighbour search over the entity vectors."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

from deixis._shared.arrays import Ints
from deixis._shared.errors import DeviceError
from deixis._shared.types import SearchLibrary
from deixis.index.search.exact import Search
from deixis.index.vectors import VectorTable
from deixis.model.runtime.devices import require_torch


def check_library(library: str, device: str) -> None:
    """Fail now, rather than after a minute of unpacking."""
    if library not in get_args(SearchLibrary):
        raise DeviceError(f"The search must be one of {', '.join(get_args(SearchLibrary))}, not {library!r}.")
    if library == "torch":
        require_torch("--search torch")
    else:
        from deixis.index.search import faiss_library

        if device != "cpu":
            faiss_library.require_gpu(device)


def exact_search(library: str, vectors: VectorTable, device: str) -> Search:
    if library == "torch":
        from deixis.index.search.torch_search import TorchSearch

        return TorchSearch(vectors, device)
    from deixis.index.search.faiss_search import FlatSearch, GpuSearch

    return FlatSearch(vectors) if device == "cpu" else GpuSearch(vectors, device)


def load_search(
    library: str,
    vectors: VectorTable,
    popularity: Callable[[], Ints],
    device: str,
    cache_part: Callable[[str, object, Callable[[Path], None]], Path],
    sources: object,
) -> Search:
    if library != "faiss":
        return exact_search(library, vectors, device)
    from deixis.index.search.faiss_search import VERSION, FastScanSearch, GpuSearch

    if device != "cpu":
        return GpuSearch(vectors, device, popularity())
    # An older FAISS cannot read a newer one's files.
    folder = cache_part("index", [sources, VERSION], partial(_derive_index, vectors, popularity))
    return FastScanSearch(folder, vectors)


def _derive_index(vectors: VectorTable, popularity: Callable[[], Ints], folder: Path) -> None:
    from deixis.index.search.faiss_search import FastScanSearch

    FastScanSearch.derive(vectors, popularity(), folder)
