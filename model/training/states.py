"""Runs the frozen encoder over the training text once, and keeps its states on disk."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import xxhash
from tqdm import tqdm

from deixis._arrays import Floats, Ints
from deixis._files import build_once
from deixis.index.tables import mapped_array
from deixis.model.devices import usable_cores
from deixis.model.encoder import Encoder
from deixis.model.training.data import Sample
from deixis.model.windows import Window, WindowCutter

WINDOWS_PER_SHARD = 400
WINDOWS_PER_PASS = {"cpu": 2, "cuda": 100}


@dataclass(frozen=True)
class Encoded:
    sample: Sample
    windows: list[Window]
    # Empty for text that is only cut.
    states: list[Floats]
    # A stronger tagger's scores for each word, where the sample needs a teacher.
    tag_scores: list[Floats] | None = None


def cut_samples(samples: list[Sample], cutter: WindowCutter) -> list[Encoded]:
    progress = tqdm(samples, desc="Tokenising", unit="document", mininterval=2)
    return [Encoded(sample, cutter.cut(sample.document.text), []) for sample in progress]


def encode_samples(items: list[Encoded], encoder: Encoder, folder: Path) -> list[Encoded]:
    """Windows are known by their pieces, so a later run encodes only those that are new."""
    cut = [item.windows for item in items]
    saved = _saved_states(folder)
    missing = list(
        {key: w.pieces for windows in cut for w in windows if (key := _key(w.pieces)) not in saved}.values()
    )
    # On a CPU, a pass for each core is faster than one pass on all cores.
    with ThreadPoolExecutor(usable_cores() if encoder.device == "cpu" else 1) as pool:
        for low in tqdm(range(0, len(missing), WINDOWS_PER_SHARD), desc="Encoding", unit="shard"):
            shard = missing[low : low + WINDOWS_PER_SHARD]
            build_once(folder / f"{_key(shard[0]):016x}.shard", partial(_save_shard, shard, encoder, pool))
    saved = _saved_states(folder)
    return [replace(item, states=[saved[_key(window.pieces)] for window in item.windows]) for item in items]


def _key(pieces: Ints) -> int:
    return xxhash.xxh3_64_intdigest(pieces.tobytes())


def _saved_states(folder: Path) -> dict[int, Floats]:
    saved: dict[int, Floats] = {}
    for shard in folder.glob("*.shard"):
        keys, lengths = np.load(shard / "windows.npy").tolist()
        saved |= dict(
            zip(keys, np.split(mapped_array(shard / "states.npy"), np.cumsum(lengths)[:-1]), strict=True)
        )
    return saved


def _save_shard(windows: list[Ints], encoder: Encoder, pool: ThreadPoolExecutor, folder: Path) -> None:
    size = WINDOWS_PER_PASS[encoder.device.partition(":")[0]]
    passes = [windows[i : i + size] for i in range(0, len(windows), size)]
    states = [states.half().cpu().numpy() for batch in pool.map(encoder.encode, passes) for states in batch]
    np.save(folder / "states.npy", np.concatenate(states))
    np.save(folder / "windows.npy", np.array([list(map(_key, windows)), list(map(len, windows))], np.uint64))
