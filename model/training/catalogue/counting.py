"""The catalogue stage: the entity, redirect and alias tables, and the graph of which page links to what."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse

from deixis._shared.arrays import Ints
from deixis._shared.files import build_once
from deixis.index import tables
from deixis.index.build.alias_counts import LONGEST_ALIAS, AliasCounts, write_counted
from deixis.index.entities import NO_ENTITY
from deixis.index.names import name_key
from deixis.index.store import Store
from deixis.index.vectors import VectorTable
from deixis.model.linking.description_head import definition
from deixis.model.training.catalogue.articles import choose_articles
from deixis.model.training.catalogue.links import Links
from deixis.model.training.catalogue.stale_redirects import StaleRedirects
from deixis.model.training.catalogue.type_labels import type_label
from deixis.model.training.data import read_samples
from deixis.model.training.genres import GENRES, Genre, Part
from deixis.model.training.stages import Job

GRAPH, FACTS, PAGES, CHANGES = "graph.npz", "facts.parquet", "pages.npy", "changes.tsv"
FILES = (tables.ENTITIES, tables.REDIRECTS, tables.ALIASES, GRAPH, FACTS, PAGES, CHANGES)
# A page says more about its own subject than about anything that it links to.
OWN_PAGE_WEIGHT = 3
# Navigation boxes and the sample's leanings inflate in-links, so they count for less than other signs.
INLINK_WEIGHT = 0.5
DEFINITION_CHARACTERS = 130
HELD_OUT_ONE_IN, HELD_OUT_POPULARITY = 24, 100


def is_held_out(title: str, popularity: int) -> bool:
    """No network learns from these entities or their mentions, so that adding entities can be measured."""
    return zlib.crc32(title.encode()) % HELD_OUT_ONE_IN == 0 and popularity < HELD_OUT_POPULARITY


def is_counted(genre: Genre, part: Part) -> bool:
    """Whether a document's names are among the alias table's `news` counts."""
    return part != "dev" and (genre.name == "news" or not genre.is_wiki) and genre.name != "scenes"


def counted_uses(labels: Iterable[tuple[str, int]]) -> set[tuple[str, int]]:
    """What a document's (name, row) pairs add to those counts: each use once, however often it repeats."""
    return {(key, row) for name, row in labels if 0 < len(key := name_key(name)) <= LONGEST_ALIAS}


def open_store(catalogue: Path) -> Store:
    """The tables are unpacked beside the stage, since they are large and quickly made again."""

    def unpack(folder: Path) -> None:
        Store.derive(catalogue.joinpath, folder)

    folder = build_once(catalogue.with_name(f"{catalogue.name}.unpacked"), unpack)
    return Store.open(folder, VectorTable(np.zeros((0, 0))))


def read_graph(catalogue: Path) -> scipy.sparse.csr_array:
    return scipy.sparse.load_npz(catalogue / GRAPH).astype(np.float32)


def build_catalogue(job: Job) -> None:
    links = Links.open(job.inputs["links"])
    articles = choose_articles(job.inputs["data"], links)
    titles = sorted(articles.signs)
    signs = [articles.signs[title] for title in titles]
    rows = {title: row for row, title in enumerate(titles)}
    redirects = {title: rows[target] for title, target in articles.redirects.items()}
    rows |= redirects

    stale = StaleRedirects(articles.changes)
    links = replace(links, pairs=[(stale.meant(anchor, target), anchor) for target, anchor in links.pairs])
    graph = _link_graph(links, rows, len(titles))
    scipy.sparse.save_npz(job.out / GRAPH, graph.astype(np.int8))
    np.save(job.out / PAGES, links.pages.astype(np.int32))
    counts = AliasCounts()
    for (target, anchor), count in zip(links.pairs, links.pair_counts(), strict=True):
        counts.add_links(anchor, rows.get(target, NO_ENTITY), count)
    for key, row in _news_uses(job.inputs["data"], rows, stale):
        counts.add_news(key, row)

    inlinks = np.bincount(graph.indices, minlength=len(titles))
    popularity = np.rint(INLINK_WEIGHT * inlinks + np.array([own.fame for own in signs]) + 0.1).astype(
        np.int32
    )
    columns = {
        "title": titles,
        "page_id": np.array([own.page_id for own in signs], np.int32),
        "qid": np.array([own.qid for own in signs], np.int32),
        "inlinks": inlinks.astype(np.int32),
        "popularity": popularity,
    }
    write_counted(
        job.out, columns, counts, redirects, {(key, rows[title]) for key, title in articles.aliases}
    )
    facts = {
        "definition": tables.texts(
            [definition(own.description).strip()[:DEFINITION_CHARACTERS] for own in signs]
        ),
        "type": np.array(list(map(type_label, titles, signs)), np.uint8),
        "is_held_out": np.array(list(map(is_held_out, titles, popularity.tolist()))),
    }
    tables.write_table(facts, job.out / FACTS, sorted_by="")
    (job.out / CHANGES).write_text(
        "".join("\t".join(row) + "\n" for row in articles.changes), encoding="utf-8"
    )


def _news_uses(data: Path, rows: Mapping[str, int], stale: StaleRedirects) -> Iterator[tuple[str, int]]:
    def use(name: str, titles: Iterable[str]) -> tuple[str, int]:
        return name, next((rows[stale.meant(name, title)] for title in titles if title in rows), NO_ENTITY)

    for genre in GENRES:
        for sample in read_samples(data, genre) if is_counted(genre, "tune") else ():
            text, labels = sample.document.text, sample.document.mentions
            yield from counted_uses(
                use(text[label.start : label.end], label.titles)
                for label in labels
                if label.is_judged and is_counted(genre, sample.part)
            )


def _link_graph(links: Links, rows: Mapping[str, int], entities: int) -> scipy.sparse.csr_array:
    """A row a page and a column an entity. An article shares the row of its twin."""
    uses = links.uses.tocoo()
    targets = np.array([rows.get(target, NO_ENTITY) for target, _ in links.pairs])[uses.col]
    subjects = np.array([rows.get(title or "", NO_ENTITY) for title in links.subjects])

    def incidence(sources: Ints, columns: Ints) -> scipy.sparse.csr_array:
        kept = links.is_used[sources] & (columns != NO_ENTITY)
        cells = (np.ones(kept.sum(), np.float32), (links.pages[sources[kept]], columns[kept]))
        return scipy.sparse.csr_array(cells, shape=(len(links.pages), entities)).sign()

    own_pages = OWN_PAGE_WEIGHT * incidence(np.arange(len(subjects)), subjects)
    return incidence(uses.row, targets).maximum(own_pages)
