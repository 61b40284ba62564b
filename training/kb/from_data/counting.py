"""The `kb` stage: writes the entity, redirect and alias tables, and the page-by-entity link graph."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import scipy.sparse

from deixis._shared.arrays import Bools, Ints
from deixis.index import tables
from deixis.index.entities import NO_ENTITY
from deixis.model.bundle.manifest import Bundle
from deixis.model.linking.description_encoder import definition
from deixis.training.data import kb_files
from deixis.training.data.corpora import CORPORA
from deixis.training.data.files import PAGE_LINKS, PAGE_TARGETS, UNCOUNTED_LISTS, read_samples
from deixis.training.data.kb_files import CHANGES, FACTS, GRAPH, PAGES, StaleRedirects, is_counted
from deixis.training.kb.alias_counts import AliasCounts, write_counted
from deixis.training.kb.from_data.articles import Articles, choose_articles
from deixis.training.kb.from_data.links import Links
from deixis.training.kb.from_data.type_labels import type_label
from deixis.training.stages import StageContext

FILES = (tables.ENTITIES, tables.REDIRECTS, tables.ALIASES, GRAPH, FACTS, PAGES, CHANGES)
DEFINITION_CHARACTERS = 130
HELD_OUT_ONE_IN, HELD_OUT_POPULARITY = 24, 100
# A navigation box repeats its links on many pages, so links outside running text count less and less.
LIST_WEIGHT, LIST_POWER = 0.5, 0.7


def is_held_out(title: str, popularity: int) -> bool:
    """Whether no network may train on this entity. Held-out entities measure how well added ones link."""
    return zlib.crc32(title.encode()) % HELD_OUT_ONE_IN == 0 and popularity < HELD_OUT_POPULARITY


def build_kb(ctx: StageContext, choose: Callable[..., Articles] = choose_articles) -> None:
    links = Links.open(ctx.inputs["links"])
    released = _released_titles(Bundle.open(ctx.inputs["earlier"])) if "earlier" in ctx.inputs else ()
    articles = choose(ctx.inputs["data"], links, *released)
    titles = sorted(articles.metadata)
    metadata = [articles.metadata[title] for title in titles]
    rows = {title: row for row, title in enumerate(titles)}
    redirects = {title: rows[target] for title, target in articles.redirects.items()}
    rows |= redirects

    stale = StaleRedirects(articles.changes)
    pairs = [(stale.target_of(anchor, target), anchor) for target, anchor in links.pairs]
    links = replace(links, pairs=pairs)
    graph, counted, prose = _link_graphs(links, rows, len(titles))
    scipy.sparse.save_npz(ctx.out / GRAPH, graph.astype(np.int8))
    np.save(ctx.out / PAGES, links.pages.astype(np.int32))
    counts = AliasCounts()
    for (target, anchor), count in zip(links.pairs, links.pair_counts(), strict=True):
        counts.add_links(anchor, rows.get(target, NO_ENTITY), count)
    for key, row in _news_uses(ctx.inputs["data"], rows, stale):
        counts.add_news(key, row)

    pages, inlinks, in_prose = (
        np.bincount(matrix.indices, minlength=len(titles)) for matrix in (graph, counted, prose)
    )
    by_links = kb_files.INLINK_WEIGHT * in_prose + LIST_WEIGHT * (pages - in_prose) ** LIST_POWER
    popularity = np.rint(by_links + np.array([meta.prominence for meta in metadata]) + 0.1).astype(np.int32)
    columns = {
        "title": titles,
        "page_id": np.array([meta.page_id for meta in metadata], np.int32),
        "qid": np.array([meta.qid for meta in metadata], np.int32),
        "inlinks": inlinks.astype(np.int32),
        "popularity": popularity,
    }
    aliases = {(key, rows[title]) for key, title in articles.aliases}
    write_counted(ctx.out, columns, counts, redirects, aliases)
    definitions = (meta.listed_description or definition(meta.description).strip() for meta in metadata)
    facts = {
        "definition": tables.texts([text[:DEFINITION_CHARACTERS] for text in definitions]),
        "type": np.array(list(map(type_label, titles, metadata)), np.uint8),
        "listed_type": np.array([meta.listed_type for meta in metadata], np.uint8),
        "is_held_out": np.array(list(map(is_held_out, titles, popularity.tolist()))),
    }
    tables.write_table(facts, ctx.out / FACTS, sorted_by="")
    (ctx.out / CHANGES).write_text("".join("\t".join(row) + "\n" for row in articles.changes), "utf-8")


def _released_titles(bundle: Bundle) -> tuple[set[str], dict[str, str]]:
    titles = tables.read_table(bundle.path(tables.ENTITIES))["title"]
    redirects = tables.read_table(bundle.path(tables.REDIRECTS))
    targets = titles.take(redirects["entity"]).to_pylist()
    return set(titles.to_pylist()), dict(zip(redirects["title"].to_pylist(), targets, strict=True))


def _news_uses(data: Path, rows: Mapping[str, int], stale: StaleRedirects) -> Iterator[tuple[str, int]]:
    def use(name: str, titles: Iterable[str]) -> tuple[str, int]:
        found = (rows[stale.target_of(name, title)] for title in titles if title in rows)
        return name, next(found, NO_ENTITY)

    for corpus in CORPORA:
        for sample in (
            read_samples(data, corpus) if is_counted(corpus, "tune") and corpus.language == "en" else ()
        ):
            text, labels = sample.document.text, sample.document.mentions
            yield from kb_files.counted_uses(
                use(text[label.start : label.end], label.titles)
                for label in labels
                if label.is_annotated and is_counted(corpus, sample.split)
            )


def _link_graphs(links: Links, rows: Mapping[str, int], entities: int) -> Iterator[scipy.sparse.csr_array]:
    """Yields page-by-entity matrices: of all links, of those with alias counts, and of running text."""
    uses = links.uses.tocoo()
    targets = np.array([rows.get(target, NO_ENTITY) for target, _ in links.pairs])[uses.col]
    subjects = np.array([rows.get(title or "", NO_ENTITY) for title in links.subjects])

    def incidence(sources: Ints, columns: Ints, is_wanted: Bools) -> scipy.sparse.csr_array:
        kept = (links.is_used & is_wanted)[sources] & (columns != NO_ENTITY)
        cells = (np.ones(kept.sum(), np.float32), (links.pages[sources[kept]], columns[kept]))
        return scipy.sparse.csr_array(cells, shape=(len(links.pages), entities)).sign()

    for left_out in ((), UNCOUNTED_LISTS, (PAGE_TARGETS, PAGE_LINKS)):
        is_wanted = ~links.is_from(*left_out)
        subject_links = kb_files.SUBJECT_WEIGHT * incidence(np.arange(len(subjects)), subjects, is_wanted)
        yield incidence(uses.row, targets, is_wanted).maximum(subject_links)
