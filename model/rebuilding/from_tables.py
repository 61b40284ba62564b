"""Writes a bundle's entity, redirect and alias tables for the articles of Wikipedia's table dumps."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from deixis._shared.arrays import Floats, Ints
from deixis._shared.errors import InputError
from deixis.index import tables
from deixis.index.entities import NO_ENTITY, read_entities
from deixis.index.entity_types import UNTYPED
from deixis.index.wikipedia.clickstream import read_clicks
from deixis.index.wikipedia.pages import read_pages
from deixis.index.wikipedia.sources import CLICKSTREAM
from deixis.index.wikipedia.titles import Lookup, picked
from deixis.model.bundle.manifest import Bundle
from deixis.model.linking.description_head import Describer, entity_words
from deixis.model.rebuilding.carrying import carried_counts, carried_redirects
from deixis.model.rebuilding.entity_vectors import Lineage
from deixis.model.rebuilding.popularity import fair_popularity
from deixis.model.rebuilding.succession import find_succession


def write_tables(
    base: Bundle, describer: Describer, files: Mapping[str, Path], top: int | None, folder: Path
) -> Lineage:
    pages = read_pages(files, keep_lists=False)
    old = read_entities(base.path(tables.ENTITIES))
    succession = find_succession(old, pages)
    known = np.flatnonzero(succession.origins != NO_ENTITY)
    if not len(known):
        raise InputError(f"{files['page']} has none of the model's entities, so it is of another wiki.")
    clicks = read_clicks(files[CLICKSTREAM], pages)
    trained = old["popularity"].to_numpy()[succession.origins[known]]
    popularity = fair_popularity(clicks.views, known, trained)
    standing = popularity.copy()
    standing[known] = np.maximum(standing[known], trained)
    popularity[known] = trained
    kept = np.sort(np.lexsort((-clicks.views, -standing))[:top]).astype(np.int32)
    succession = succession.among(kept)

    old_redirects, old_aliases = (
        tables.read_table(base.path(name)) for name in (tables.REDIRECTS, tables.ALIASES)
    )
    redirects = carried_redirects(old, old_redirects, pages, kept, succession.heirs)
    tables.write_sorted(redirects, folder / tables.REDIRECTS)
    articles = pages.articles.take(kept) if len(kept) < len(pages.articles) else pages.articles
    del redirects, pages
    own_counts, aliases = carried_counts(old, old_aliases, articles["title"], succession)
    tables.write_sorted(aliases, folder / tables.ALIASES)

    origins, popularity = succession.origins, np.rint(popularity[kept]).astype(np.int32)
    inlinks = picked(old["inlinks"].to_numpy(), origins, 0)
    if base.manifest.format == 1:
        # Its rankers know no other sign of popularity.
        inlinks = np.where(origins == NO_ENTITY, popularity, inlinks)
    types = picked(old["type"].to_numpy(), origins, UNTYPED)
    if describer.tells_types:
        untyped = np.flatnonzero(types == UNTYPED)
        for low in range(0, len(untyped), tables.TEXTS_AT_ONCE):
            part = untyped[low : low + tables.TEXTS_AT_ONCE]
            types[part] = _described(describer, articles, part)[1]
    columns = {"inlinks": inlinks, "popularity": popularity, "type": types}
    for name, column in (columns | own_counts).items():
        articles = articles.append_column(name, pa.array(column))
    tables.write_sorted(articles, folder / tables.ENTITIES)

    rows = Lookup(kept)(np.arange(len(clicks.views)))
    sources, targets = rows[clicks.sources], rows[clicks.targets]
    is_kept = (sources != NO_ENTITY) & (targets != NO_ENTITY)
    return Lineage(origins, (sources[is_kept], targets[is_kept]))


def describing(describer: Describer, entities_file: Path) -> Callable[[Ints], Floats]:
    """From rows of the entity table to what the description head makes of them."""
    entities = tables.read_table(entities_file, ["title", "description"])
    return lambda rows: _described(describer, entities, rows)[0]


def _described(describer: Describer, entities: pa.Table, rows: Ints) -> tuple[Floats, Ints]:
    texts = (entities[name].take(rows).to_pylist() for name in ("title", "description"))
    return describer.describe(list(map(entity_words, *texts)))
