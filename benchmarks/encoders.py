"""Trains three encoders for equal arithmetic, and scores each: python benchmarks/encoders.py DATA WORK

WORK is a work folder of `deixis train`. Each learns against the packaged vectors, so DATA must be the data
that those were made from. The scores are the heads' alone, with no ranker, as means over the dev sets.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from deixis.index.store import Store
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.manifest import DEFAULT_BUNDLE, Bundle
from deixis.model.detection.span_head import NAME, span_logits
from deixis.model.linking.entity_head import project
from deixis.model.loading import Loader
from deixis.model.training.lessons.labelling import LESSONS
from deixis.model.training.lessons.lesson import Lesson, read_lessons
from deixis.model.training.loop import Run
from deixis.model.training.network.batches import IGNORED, Batch, BatchMaker
from deixis.model.training.network.fitting import HEAD_RATE
from deixis.model.training.network.objective import Network, Objective
from deixis.model.training.network.start import open_cutter
from deixis.model.training.network.tower import FixedVectors
from deixis.model.training.recipe import plan_work
from deixis.model.training.settings import Settings

ENCODERS = (
    Settings(encoder="sentence-transformers/all-MiniLM-L6-v2", layers=6, dropout=0),
    Settings(encoder="sentence-transformers/all-MiniLM-L12-v2", layers=12, dropout=0),
    Settings(encoder="dslim/bert-base-NER", layers=9, encoder_rate=5e-5, dropout=0),
)
# Word pieces times the layers' weights. It gives the first encoder 400,000 pieces.
ARITHMETIC = 4.26e12
STEP_PIECES, DEV_PIECES = 1024, 6000
GENRES = ("aida", "dwie", "neel", "qinc", "mintaka")


@torch.inference_mode()
def scores(network: Network, batch: Batch, store: Store) -> tuple[float, float]:
    """The F1 of the spans, and how often a query prefers its entity among its name's several senses."""
    states, heads = network.bert(batch.windows)[0], network.presets[0]
    is_found = (span_logits(heads, states, *torch.tensor(batch.words)).numpy() > 0) & batch.is_known
    found, true = is_found[..., NAME], batch.is_true[..., NAME]
    queries = project(heads, states, torch.tensor(batch.places), torch.tensor(batch.names)).queries.numpy()
    right = batch.answers[:, :1]
    is_asked = (right[:, 0] != IGNORED) & (batch.rivals != right).any(axis=1)
    senses = np.hstack([right, batch.rivals])[is_asked]
    vectors = store.vectors[senses.ravel()].reshape(*senses.shape, -1)
    best = np.einsum("msd,md->ms", vectors, queries[is_asked]).argmax(axis=1)
    is_right = senses[np.arange(len(senses)), best] == senses[:, 0]
    return 2 * (found & true).sum() / (found.sum() + true.sum()), is_right.mean()


def trial(start: Path, settings: Settings, lessons: list[Lesson], store: Store) -> dict[str, object]:
    torch.manual_seed(settings.seed)
    network, everyone = Network(start, start, settings), np.arange(len(store.entities))
    maker = BatchMaker(open_cutter(start), store.aliases, everyone < 0)
    taught = [lesson for lesson in lessons if lesson.part == "tune"]
    sums = np.cumsum([lesson.genre.tuning for lesson in taught])
    pieces = int(ARITHMETIC / sum(weight.numel() for weight in network.bert.layers.parameters()))
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(settings.seed, "cpu", Path(scratch))
        types = run.tensor(store.types[everyone].astype(np.int64))
        objective, began = (
            Objective(network, FixedVectors(store.vectors, "cpu"), types, run),
            time.monotonic(),
        )
        run.fit(
            "trial",
            {network.bert: settings.encoder_rate, network.heads: HEAD_RATE},
            pieces // STEP_PIECES,
            lambda step: maker.drawn(taught, sums, STEP_PIECES, [step]),
            objective.loss,
        )
    report = {"encoder": settings.encoder, "pieces": pieces, "seconds": round(time.monotonic() - began)}
    dev = ([item for item in lessons if (item.part, item.genre.name) == ("dev", name)] for name in GENRES)
    batches = (maker.laid_out(((item, item.stretches()) for item in own), DEV_PIECES, None) for own in dev)
    spans, senses = 100 * np.mean([scores(network, batch, store) for batch in batches], axis=0)
    return report | {"span F1": round(spans, 1), "right sense": round(senses, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments, cache = parser.parse_args(), Cache(None)
    store = Loader(Bundle.open(DEFAULT_BUNDLE), cache).store()
    for settings in ENCODERS:
        work = plan_work(arguments.work, arguments.data, settings, "cpu", cache)
        lessons = read_lessons(work.result("lessons") / LESSONS)
        print(json.dumps(trial(work.result("start"), settings, lessons, store)), flush=True)


if __name__ == "__main__":
    main()
