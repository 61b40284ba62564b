"""Fits an adapter. Its inputs are out-of-fold: a document is linked with only the other folds' labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pydantic import BaseModel

from deixis._shared.options import Options
from deixis.index.custom.phrase_matcher import PhraseMatcher
from deixis.index.entities import NO_ENTITY
from deixis.index.names import name_key
from deixis.model.customising.adapting.examples import (
    ResolvedDocument,
    name_matcher,
    usual_names,
    with_labelled_names,
)
from deixis.model.customising.adapting.minimising import softmax_weights
from deixis.model.engine import Engine
from deixis.model.linking.adapter import CANDIDATE_WEIGHTS, SPAN_WEIGHTS, Adapter, LabelCounts, name_of
from deixis.model.linking.calibration import Ranked
from deixis.model.pipeline import rank_mentions
from deixis.model.runtime.steps import finish
from deixis.model.text.windows import NO_SPANS

FOLDS = 8


class AdapterFit(BaseModel):
    """What is slow to compute, and so is cached. The rest of an adapter is counted from the labels."""

    unlabelled: dict[str, int]
    overruled: list[tuple[str, int]]
    candidate_weights: list[float]
    span_weights: list[float]


@dataclass(frozen=True)
class _Prediction:
    example: ResolvedDocument
    # Each mention's name, its span in the example's text, and its candidates.
    mentions: list[tuple[str, tuple[int, int], Ranked]]

    def unlabelled(self) -> set[str]:
        found = (name for name, span, item in self.mentions if item.is_name and span not in self.example.rows)
        return set(map(name_key, found))

    def overruled(self) -> Iterator[tuple[str, int]]:
        """Each name and the model's choice for it, where the label is another entity."""
        for name, span, item in self.mentions:
            if len(item.rows) and self.example.rows.get(span) not in (None, NO_ENTITY, int(item.rows[0])):
                yield name_key(name), int(item.rows[0])


def adapted(engine: Engine, examples: Sequence[ResolvedDocument], fit: AdapterFit) -> Engine:
    label_counts = _count_labels(examples, [])
    label_counts.unlabelled.update(fit.unlabelled)
    label_counts.overruled.update(fit.overruled)
    in_layer, store_size = set(engine.custom_rows.values()), len(engine.store.entities)
    adapter = Adapter(
        label_counts,
        np.array(fit.candidate_weights),
        np.array(fit.span_weights),
        # A request's custom entities follow the store's rows.
        is_custom=lambda row: row in in_layer or row >= store_size,
        threshold=engine.components().threshold,
    )
    return replace(_with_labelled_names(engine, examples), adapter=adapter)


def fit_adapter(engine: Engine, examples: Sequence[ResolvedDocument]) -> AdapterFit:
    folds = [list(examples[fold::FOLDS]) for fold in range(FOLDS)]
    others = [[item for other in folds if other is not fold for item in other] for fold in folds]
    predictions = [
        list(_predict(_with_labelled_names(engine, rest), fold))
        for fold, rest in zip(folds, others, strict=True)
    ]
    choices, spans = [], []
    for held_out, rest in zip(predictions, others, strict=True):
        label_counts = _count_labels(
            rest, (item for other in predictions if other is not held_out for item in other)
        )
        for prediction in held_out:
            for name, span, ranked in prediction.mentions:
                features = label_counts.span_features(name, ranked)
                spans.append((np.stack([0 * features, features]), int(span in prediction.example.rows)))
                if (row := prediction.example.rows.get(span)) is not None:
                    right = [*ranked.rows.tolist(), row].index(row)
                    choices.append((label_counts.candidate_features(name, ranked), right))
    return AdapterFit(
        unlabelled=_count_labels([], (item for held_out in predictions for item in held_out)).unlabelled,
        overruled=sorted(
            {pair for held_out in predictions for item in held_out for pair in item.overruled()}
        ),
        candidate_weights=softmax_weights(choices, list(CANDIDATE_WEIGHTS.values())),
        span_weights=softmax_weights(spans, list(SPAN_WEIGHTS.values())),
    )


def _with_labelled_names(engine: Engine, examples: Sequence[ResolvedDocument]) -> Engine:
    matchers = (*engine.matchers, name_matcher(usual_names(examples)))
    return replace(engine, store=with_labelled_names(engine.store, examples), matchers=matchers)


def _predict(engine: Engine, examples: Iterable[ResolvedDocument]) -> Iterator[_Prediction]:
    components, retrieval = engine.components(), engine.resolve_options(Options()).retrieval
    for example in examples:
        matches = PhraseMatcher.find_all(example.text, engine.matchers)
        clean = components.clean(example.text, matches, NO_SPANS)
        dictionary_matches = clean.spans_within(matches)
        found = finish(
            components.detector.detect(clean.text, NO_SPANS, dictionary_matches), engine.backend.answer
        )
        task = rank_mentions(
            clean.text, found, engine.store, components.ranking, retrieval, [None] * len(found)
        )
        ranking = finish(task, engine.backend.answer)
        yield _Prediction(
            example, [(name_of(clean.text, one), clean.original(one.start, one.end), one) for one in ranking]
        )


def _count_labels(examples: Iterable[ResolvedDocument], predictions: Iterable[_Prediction]) -> LabelCounts:
    label_counts = LabelCounts()
    for example in examples:
        labels = {(name_key(example.text[start:end]), row) for (start, end), row in example.rows.items()}
        label_counts.labelled.update({key for key, _ in labels})
        label_counts.senses.update((key, row) for key, row in labels if row is not None)
        label_counts.entities.update({row for _, row in labels if row is not None} - {NO_ENTITY})
    for prediction in predictions:
        label_counts.unlabelled.update(prediction.unlabelled())
    return label_counts
