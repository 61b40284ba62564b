"""The linked mentions of the encoded text, as the entity head sees them."""

from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from deixis._arrays import Floats, Ints, rank_in_group
from deixis.index.aliases import AliasTable
from deixis.index.entities import NO_ENTITY, EntityTable
from deixis.index.names import name_vectors
from deixis.model.corpus import Label
from deixis.model.projection import pool
from deixis.model.reading import span_names
from deixis.model.training.states import Encoded

RIVALS = 24


@dataclass(frozen=True)
class Examples:
    # Each example's index among the encoded samples.
    samples: Ints
    entities: Ints
    pooled: Floats
    names: Floats
    # The name's likeliest entities in the alias table. NO_ENTITY fills a short row.
    rivals: Ints


def label_spans(labels: list[Label]) -> Ints:
    return np.array([(label.start, label.end) for label in labels], np.int64).reshape(-1, 2)


def label_rows(labels: list[Label], entities: EntityTable) -> Ints:
    rows = entities.resolve([label.title or "" for label in labels])
    for i, label in enumerate(labels):
        if rows[i] == NO_ENTITY and label.also:
            rows[i] = entities.resolve(label.also).max()
    return rows


def collect_examples(
    encoded: list[Encoded], entities: EntityTable, aliases: AliasTable, hidden_size: int
) -> Examples:
    samples, rows, pooled, names = [], [], [], []
    for index, item in enumerate(tqdm(encoded, desc="Pooling mentions", unit="document", mininterval=2)):
        document = item.sample.document
        spans, targets = label_spans(document.mentions), label_rows(document.mentions, entities)
        for window, states in zip(item.windows, item.states, strict=True):
            own = window.owns(spans[:, 0]) & (targets != NO_ENTITY)
            starts, ends = spans[own].T
            pooled.append(
                pool(window, torch.tensor(states).float(), starts, ends, hidden_size).half().numpy()
            )
            samples += [index] * len(starts)
            rows.append(targets[own])
            names += span_names(document.text, starts, ends)

    distinct, name_of = np.unique(np.array(names, object), return_inverse=True)
    owners, entries = aliases.lookup(distinct.tolist())
    order = np.flatnonzero(entries["entity"] != NO_ENTITY)
    order = order[np.argsort(owners[order], kind="stable")]
    ranks = rank_in_group(owners[order])
    kept = order[ranks < RIVALS]
    rivals = np.full((len(distinct), RIVALS), NO_ENTITY, np.int32)
    rivals[owners[kept], ranks[ranks < RIVALS]] = entries["entity"][kept]
    vectors = name_vectors(distinct.tolist()).astype(np.float16)
    return Examples(
        np.array(samples), np.concatenate(rows), np.concatenate(pooled), vectors[name_of], rivals[name_of]
    )
