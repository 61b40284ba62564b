"""The files of the `kb` stage, and what later stages need in order to read them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import scipy.sparse

from deixis._shared.files import build_once
from deixis._shared.languages import ENGLISH
from deixis.index.aliases import LONGEST_ALIAS
from deixis.index.entities import NO_ENTITY
from deixis.index.foreign_aliases import foreign_key
from deixis.index.names import bare_title, name_key
from deixis.index.store import Store
from deixis.index.vectors import VectorTable
from deixis.training.data.corpora import Corpus, Split
from deixis.training.data.examples import ENTITY, UNKNOWN, Example

GRAPH, FACTS, PAGES, CHANGES = "graph.npz", "facts.parquet", "pages.npy", "changes.tsv"
# Of the `types` stage: the columns that it adds to the entity table.
TYPES = "types.parquet"
# The link graph's weight for a page's own subject. An ordinary link has weight 1.
SUBJECT_WEIGHT = 3
# What a page adds to an entity's popularity by linking to it from running text.
INLINK_WEIGHT = 0.8
# Of the `foreign-aliases` stage.
LANGUAGES_READ = "languages.json"
REVIVED = "revived"


def is_counted(corpus: Corpus, split: Split) -> bool:
    """Whether a document's mentions count towards the `news` column of its language's aliases."""
    return split != "dev" and bool(corpus.files) and (corpus.name == "news" or not corpus.is_wiki)


def counted_uses(labels: Iterable[tuple[str, int]], language: str = ENGLISH) -> set[tuple[str, int]]:
    """Returns a document's distinct (alias key, entity row) pairs. Each adds one to the `news` column."""
    return {
        (key if language == ENGLISH else foreign_key(name, language), row)
        for name, row in labels
        if 0 < len(key := name_key(name)) <= LONGEST_ALIAS
    }


def counted_labels(example: Example) -> set[tuple[str, int]]:
    if not is_counted(example.corpus, example.split):
        return set()
    labels = example.labels[example.labels[:, ENTITY] != UNKNOWN].tolist()
    uses = ((example.text[start:end], max(entity, NO_ENTITY)) for start, end, _, entity, _ in labels)
    return counted_uses(uses, example.corpus.language)


def open_store(kb: Path) -> Store:
    """Opens the KB's tables, with no vectors or title tokens. They are unpacked beside the stage's folder."""

    def unpack(folder: Path) -> None:
        Store.derive(kb.joinpath, folder)

    folder = build_once(kb.with_name(f"{kb.name}.unpacked"), unpack)
    return Store.open(folder, VectorTable(np.zeros((0, 0))), np.zeros(0))


def read_graph(kb: Path) -> scipy.sparse.csr_array:
    return scipy.sparse.load_npz(kb / GRAPH).astype(np.float32)


class StaleRedirects:
    def __init__(self, changes: Iterable[Sequence[str]]) -> None:
        """Repairs links through a redirect that is now an article. `changes` are from CHANGES."""
        self._titles = {
            (key, target): title
            for kind, title, target, _ in changes
            if kind == REVIVED
            for key in _distinct_names(title, target)
        }
        self._targets = {target for _, target in self._titles}

    def target_of(self, name: str, target: str) -> str:
        return self._titles.get((name_key(name), target), target) if target in self._targets else target


def _distinct_names(title: str, target: str) -> set[str]:
    """Returns the title's keys, with and without an honorific, unless the old target contains them."""
    words = bare_title(title).split()
    names = [words, words[1:]] if len(words) > 2 else [words]
    return {key for name in names if (key := name_key(" ".join(name))) not in name_key(target)}
