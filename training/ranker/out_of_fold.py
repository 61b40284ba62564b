"""The `out-of-fold` stages: run a tuned network on the fold that it did not see, with serving's code."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from random import Random

import numpy as np
import torch
from tqdm import tqdm

from deixis._shared.arrays import Bools, Ints
from deixis.index.names import name_vectors
from deixis.index.search.exact import Search
from deixis.index.search.unknown_names import UnknownNamesSearch
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.detection.mentions import ATTRIBUTES, Mentions, span_names
from deixis.model.encoder.onnx_encoder import OnnxEncoder, write_graph
from deixis.model.encoder.packed import WEIGHTS, read_packed
from deixis.model.encoder.pretrained import read_config
from deixis.model.linking.candidates import NEIGHBOURS, known_names
from deixis.model.linking.heads import Heads
from deixis.model.text.windows import Passage
from deixis.training.data.augmentation import augment, short_texts
from deixis.training.data.corpora import FOLDS, Corpus
from deixis.training.data.examples import EXAMPLES, Example, join_segments, read_examples, write_examples
from deixis.training.encoder.initial import PRESETS, open_tokenizer
from deixis.training.encoder.objective import Network
from deixis.training.encoder.store import unpacked
from deixis.training.loop import Trainer
from deixis.training.stages import StageContext

FILES = (EXAMPLES, *(f"{preset}.npz" for preset in PRESETS))
CHARACTERS_PER_BATCH = 40_000
SENTENCES = 8
WIDELY_SEARCHED_ONE_IN = 10
SMALL_ATTRIBUTES = np.dtype(
    [
        (name, np.float16 if kind.base.kind == "f" else bool, kind.shape)
        for name, (kind, *_) in (ATTRIBUTES.fields or {}).items()
    ]
)


@dataclass(frozen=True)
class Prediction:
    # Its labels include the UNSURE spans, as `join_segments` gives them.
    example: Example
    # The detected spans, then the gold linked spans that were missed. Those count as given spans.
    mentions: Mentions
    neighbours: Ints | None


def held_out_examples(
    examples: Sequence[Example], fold: int, seed: int, augmented: bool = True
) -> list[Example]:
    """Returns a fold's tuning examples, with their augmented copies."""
    random = Random(seed)
    written: list[Example] = []
    for example in examples:
        if (example.split, example.fold) == ("tune", fold):
            texts = [example.segments()]
            for _ in range(1, example.corpus.ranker_copies if augmented else 1):
                # Whole articles are long and easy, so only their sentences are added.
                texts += [] if example.corpus.name == "wikipedia" else [augment(example, random)]
                texts += short_texts(example, random, SENTENCES)
            written += (
                replace(example, text=text, labels=labels) for text, labels in map(join_segments, texts)
            )
    return written


def _sample(examples: Sequence[Example], characters: float, seed: int) -> list[Example]:
    """Keeps about this many characters of each corpus, times its passes in tuning."""
    sizes: Counter[str] = Counter()
    for example in examples:
        sizes[example.corpus.name] += len(example.text)
    random = Random(seed)

    def share(corpus: Corpus) -> float:
        return characters * max(corpus.tuning, 1) / sizes[corpus.name]

    return [example for example in examples if random.random() < share(example.corpus)]


def predict_out_of_fold(ctx: StageContext, fold: int, network_stage: str, is_sampled: bool = False) -> None:
    examples = held_out_examples(read_examples(ctx.inputs["examples"]), fold, ctx.settings.seed)
    if is_sampled:
        examples = _sample(examples, ctx.settings.ranker_characters / FOLDS, ctx.settings.seed)
    write_examples(examples, ctx.out)
    entities = unpacked(ctx)
    search = UnknownNamesSearch(entities.search("faiss" if ctx.device == "cpu" else "torch", ctx.device))
    store = entities.store
    parts: list[list[dict[str, np.ndarray]]] = [[] for _ in PRESETS]
    remaining = iter(examples)
    for batch in Predictor(ctx, network_stage, store).predict(examples):
        predicted = list(islice(remaining, len(batch[0])))
        for chunks, documents in zip(parts, batch, strict=True):
            is_known = np.concatenate(list(map(partial(_known, store), predicted, documents)))
            chunks.append(_as_arrays(documents, search, is_known))
    for preset, chunks in zip(PRESETS, parts, strict=True):
        arrays = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
        np.savez(ctx.out / f"{preset}.npz", allow_pickle=False, **arrays)


def is_searched_widely(text: str) -> bool:
    """Whether a text's known names are searched too, as in dense retrieval."""
    return zlib.crc32(text.encode()) % WIDELY_SEARCHED_ONE_IN == 0


def _known(store: Store, example: Example, mentions: Mentions) -> Bools:
    aliases = store.in_language(example.corpus.language).aliases
    is_known = known_names(*aliases.lookup(mentions.names(example.text)), len(mentions))
    return is_known & (not is_searched_widely(example.text))


class Predictor:
    """On a CPU it runs the int8 encoder, which is several times as fast and is what most users get."""

    def __init__(self, ctx: StageContext, stage: str, store: Store) -> None:
        network = Network(ctx.inputs["initial-encoder"], ctx.inputs[stage], ctx.settings)
        self._network = network.to(ctx.device).eval()
        self._tokenizer, self._store = open_tokenizer(ctx.inputs["initial-encoder"]), store
        self._trainer, self._int8 = Trainer.of(ctx), None
        if ctx.device == "cpu":
            weights, config = (
                read_packed(ctx.inputs[stage] / WEIGHTS),
                read_config(ctx.inputs["initial-encoder"]),
            )
            write_graph(weights, config, network.bert.output_layers, ctx.scratch / "encoder.onnx")
            self._int8 = OnnxEncoder(ctx.scratch / "encoder.onnx")

    def _states(self, windows: list[Ints]) -> Sequence[torch.Tensor]:
        """For each preset, the states of all the windows, concatenated."""
        if self._int8:
            parts = (self._int8.encode(windows[low : low + 16]) for low in range(0, len(windows), 16))
            return torch.from_numpy(np.concatenate(list(chain(*parts)))).chunk(len(PRESETS), dim=1)
        with self._trainer.half_precision():
            states: list[torch.Tensor] = self._network.bert(windows)
        return states

    @torch.inference_mode()
    def predict(self, examples: Sequence[Example]) -> Iterator[list[list[Mentions]]]:
        """Yields, for each batch, the mentions by preset and by document."""
        sizes = np.cumsum([len(example.text) + 100 for example in examples]) // CHARACTERS_PER_BATCH
        batches = np.split(np.arange(len(examples)), 1 + np.flatnonzero(np.diff(sizes)))
        for indices in tqdm(batches, "Predicting", mininterval=5):
            batch = [examples[i] for i in indices]
            cut = [self._tokenizer.windows(example.text) for example in batch]
            passages = [
                Passage(example.text, window, store=store, extra_spans=example.linked_spans())
                for example, windows in zip(batch, cut, strict=True)
                for store in [self._store.in_language(example.corpus.language)]
                for window in windows
            ]
            states = self._states([passage.window.tokens for passage in passages])
            presets = []
            for heads, rows in zip(self._network.presets, states, strict=True):
                found = iter(Heads.run_by(heads.runner).read_together(passages, rows))
                presets.append([Mentions.join(list(islice(found, len(windows)))) for windows in cut])
            yield presets


def _as_arrays(documents: list[Mentions], search: Search, is_known: Bools) -> dict[str, np.ndarray]:
    queries = np.concatenate([mentions.queries for mentions in documents])
    columns = ("starts", "ends", "given", "span_probability", "types", "attributes")
    arrays = {name: np.concatenate([getattr(mentions, name) for mentions in documents]) for name in columns}
    weights = np.linalg.norm(queries[:, CONTEXT_DIMENSIONS:], axis=1, keepdims=True)
    return {name: arrays[name].astype(np.int32) for name in columns[:3]} | {
        "span_probability": arrays["span_probability"].astype(np.float32),
        "types": arrays["types"].astype(np.float16),
        "traits": arrays["attributes"].astype(SMALL_ATTRIBUTES),
        # The name half is recomputed from the text, so only its norm is stored.
        "queries": np.hstack([queries[:, :CONTEXT_DIMENSIONS], weights]).astype(np.float16),
        "neighbours": search.search(queries, NEIGHBOURS, is_known).astype(np.int32),
        "counts": np.array(list(map(len, documents))),
    }


class StoredPredictions(Sequence[Prediction]):
    def __init__(self, folder: Path, preset: str) -> None:
        self.examples, self._arrays = read_examples(folder), dict(np.load(folder / f"{preset}.npz"))
        self._offsets = np.cumsum([0, *self._arrays.pop("counts")])

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> Prediction:  # type: ignore[override]
        example = self.examples[index]
        rows = slice(self._offsets[index], self._offsets[index + 1])
        columns = {name: array[rows] for name, array in self._arrays.items()}
        starts, ends, given = (columns[name].astype(np.int64) for name in ("starts", "ends", "given"))
        contexts, weights = np.hsplit(columns["queries"].astype(np.float32), [CONTEXT_DIMENSIONS])
        names = name_vectors(span_names(example.text, starts, ends))
        queries = np.hstack([contexts, weights * names])
        types, attributes = columns["types"].astype(np.float32), columns["traits"].astype(ATTRIBUTES)
        mentions = Mentions(starts, ends, given, columns["span_probability"], types, queries, attributes)
        return Prediction(example, mentions, columns["neighbours"].astype(np.int64))
