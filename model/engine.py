"""Puts a bundle to work on a device: its encoder, its search and the pipeline between them."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import safetensors.torch
import torch
from tqdm import tqdm

from deixis._errors import BundleError, DeviceError
from deixis.index.search import Search, TorchSearch
from deixis.index.store import STORE_FILES, Store
from deixis.index.tables import read_table
from deixis.index.vectors import VectorTable
from deixis.model import bundle as files
from deixis.model.base_encoder import BaseEncoder, read_config, read_weights
from deixis.model.bundle import Bundle
from deixis.model.cache import Cache
from deixis.model.casing import Recaser
from deixis.model.devices import resolve_device, usable_cores
from deixis.model.encoder import Encoder
from deixis.model.pipeline import Pipeline
from deixis.model.ranker import Ranker
from deixis.model.reading import Heads
from deixis.model.scheduler import Observer, Scheduler
from deixis.model.windows import WindowCutter

SearchLibrary = Literal["faiss", "torch"]
Module = TypeVar("Module", bound=torch.nn.Module)
# A CPU gains nothing from more than a few windows, and a newcomer waits for the batch in hand.
CPU_BATCH_PIECES = 768
GPU_BATCH_PIECES = 16_384


@dataclass(frozen=True)
class Engine:
    bundle: Bundle
    pipeline: Pipeline
    encoder: Encoder
    search: Search
    threads: int

    @property
    def batch_pieces(self) -> int:
        return CPU_BATCH_PIECES if self.encoder.device == "cpu" else GPU_BATCH_PIECES

    def scheduler(self, batch_pieces: int | None = None, observer: Observer | None = None) -> Scheduler:
        return Scheduler(self.encoder, self.search, batch_pieces or self.batch_pieces, observer or Observer())

    def claim_thread(self) -> None:
        """Set the calling thread's OpenMP threads, which a new thread does not inherit."""
        torch.set_num_threads(self.threads)
        if not isinstance(self.search, TorchSearch):
            from deixis.index.faiss_search import use_threads

            use_threads(self.threads)


def load_engine(
    folder: Path,
    device: str,
    library: SearchLibrary,
    cache: Cache,
    encoder_folder: Path | None,
    threads: int | None,
) -> Engine:
    device, threads = resolve_device(device), threads or usable_cores()
    _check_library(library, device)
    bundle = Bundle.open(folder)
    base = bundle.manifest.encoder.in_folder(encoder_folder)
    encoder, encoder_files = load_encoder(base, device, cache, threads)
    store_sources = bundle.digests(STORE_FILES)
    store = Store.open(cache.part("store", store_sources, partial(Store.derive, folder)))
    heads = Heads(read_config(encoder_files)["hidden_size"], len(base.taps))
    recaser = Recaser(read_table(folder / files.CASING)["form"].to_pylist())
    pipeline = Pipeline(
        cutter=WindowCutter(encoder_files / "vocab.txt", recaser),
        heads=load_weights(heads, folder / files.HEADS, device),
        ranker=load_weights(Ranker(), folder / files.RANKER, device),
        store=store,
        certainty_power=bundle.manifest.certainty_power,
    )
    return Engine(
        bundle, pipeline, encoder, load_search(library, store.vectors, device, cache, store_sources), threads
    )


def load_encoder(base: BaseEncoder, device: str, cache: Cache, threads: int) -> tuple[Encoder, Path]:
    """The encoder, and a folder with its vocabulary and configuration."""
    if device != "cpu":
        from deixis.model.torch_encoder import TorchEncoder

        folder = base.fetch()
        return TorchEncoder(folder, base.taps, device), folder
    from deixis.model.onnx_encoder import OnnxEncoder

    folder = cache.part("encoder", [base.sha256, base.taps], partial(_derive_onnx, base))
    return OnnxEncoder(folder / "encoder.onnx", threads), folder


def _derive_onnx(base: BaseEncoder, folder: Path) -> None:
    from deixis.model.onnx_graph import write_graph

    with tqdm(total=2, desc="Preparing the encoder", unit="step") as progress:
        source = base.fetch()
        progress.update()
        write_graph(read_weights(source), read_config(source), base.taps, folder / "encoder.onnx")
        for name in ("config.json", "vocab.txt"):
            shutil.copyfile(source / name, folder / name)
        progress.update()


def _check_library(library: str, device: str) -> None:
    """Fail now, rather than after a minute of unpacking."""
    if library == "faiss":
        from deixis.index import faiss_search

        if device != "cpu":
            faiss_search.require_gpu()
    elif library != "torch":
        raise DeviceError(f"The search must be faiss or torch, not {library!r}.")


def load_search(
    library: SearchLibrary, vectors: VectorTable, device: str, cache: Cache, sources: object
) -> Search:
    if library == "torch":
        return TorchSearch(vectors, device)
    from deixis.index.faiss_search import VERSION, FastScanSearch, GpuSearch

    if device != "cpu":
        return GpuSearch(vectors, device)
    # An older FAISS cannot read a newer one's files.
    folder = cache.part("index", [sources, VERSION], partial(FastScanSearch.derive, vectors))
    return FastScanSearch(folder, vectors)


def load_weights(module: Module, path: Path, device: str) -> Module:
    try:
        module.load_state_dict(safetensors.torch.load_file(path))
    except RuntimeError as error:
        raise BundleError(f"{path} does not fit this model's layers. {files.RESTORE} ({error})") from error
    return module.to(device).eval()
