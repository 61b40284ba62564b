"""Writes a bundle's entity, redirect and alias tables for the articles of Wikipedia's table dumps."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from deixis._shared.arrays import Floats, Ints
from deixis._shared.errors import InputError
from deixis.index import tables
from deixis.index.entities import NO_ENTITY, TYPE_COLUMNS, read_entities
from deixis.index.entity_types import UNTYPED
from deixis.model.bundle.manifest import Bundle
from deixis.model.linking.description_encoder import DescriptionEncoder, entity_words
from deixis.training.kb.by_sync.carry_over import carried_counts, carried_redirects, popularity_from_views
from deixis.training.kb.by_sync.id_maps import find_id_maps
from deixis.training.kb.by_sync.languages import write_names
from deixis.training.kb.description_types import description_type
from deixis.training.kb.entity_vectors import EntityOrigins
from deixis.training.kb.wikipedia.clickstream import read_clicks
from deixis.training.kb.wikipedia.pages import read_pages
from deixis.training.kb.wikipedia.sources import CLICKSTREAM, LANGLINKS
from deixis.training.kb.wikipedia.titles import RowLookup, take_or


def write_tables(
    base: Bundle,
    description_encoder: DescriptionEncoder,
    files: Mapping[str, Path],
    top: int | None,
    languages: Sequence[str],
    folder: Path,
) -> EntityOrigins:
    pages = read_pages(files, keep_lists=False)
    old = read_entities(base.path(tables.ENTITIES))
    id_maps = find_id_maps(old, pages)
    known = np.flatnonzero(id_maps.new_to_old != NO_ENTITY)
    if not len(known):
        raise InputError(f"{files['page']} has none of the model's entities, so it is of another wiki.")
    clicks = read_clicks(files[CLICKSTREAM], pages)
    trained = old["popularity"].to_numpy()[id_maps.new_to_old[known]]
    popularity = popularity_from_views(clicks.views, known, trained)
    priority = popularity.copy()
    priority[known] = np.maximum(priority[known], trained)
    popularity[known] = trained
    kept = np.sort(np.lexsort((-clicks.views, -priority))[:top]).astype(np.int32)
    id_maps = id_maps.among(kept)

    old_redirects, old_aliases = (
        tables.read_table(base.path(name)) for name in (tables.REDIRECTS, tables.ALIASES)
    )
    redirects = carried_redirects(old, old_redirects, pages, kept, id_maps.old_to_new)
    tables.write_sorted(redirects, folder / tables.REDIRECTS)
    articles = pages.articles.take(kept) if len(kept) < len(pages.articles) else pages.articles
    del redirects, pages
    title_counts, aliases = carried_counts(old, old_aliases, articles["title"], id_maps)
    tables.write_sorted(aliases, folder / tables.ALIASES)

    new_to_old, popularity = id_maps.new_to_old, np.rint(popularity[kept]).astype(np.int32)
    inlinks = take_or(old["inlinks"].to_numpy(), new_to_old, 0)
    if base.manifest.format == 1:
        # Its rankers know no other sign of popularity.
        inlinks = np.where(new_to_old == NO_ENTITY, popularity, inlinks)
    types = _types(old, new_to_old, articles, description_encoder)
    columns = {"inlinks": inlinks, "popularity": popularity, **types}
    for name, column in (columns | title_counts).items():
        articles = articles.append_column(name, pa.array(column))
    tables.write_sorted(articles, folder / tables.ENTITIES)
    del articles, aliases, old, old_aliases, old_redirects
    if languages:
        write_names(base, files.get(LANGLINKS), id_maps.old_to_new, languages, folder)

    rows = RowLookup(kept)(np.arange(len(clicks.views)))
    sources, targets = rows[clicks.sources], rows[clicks.targets]
    is_kept = (sources != NO_ENTITY) & (targets != NO_ENTITY)
    return EntityOrigins(new_to_old, (sources[is_kept], targets[is_kept]))


def _types(
    old: pa.Table, new_to_old: Ints, articles: pa.Table, encoder: DescriptionEncoder
) -> dict[str, np.ndarray]:
    """Returns the TYPE_COLUMNS. A type that the short description states overrules a predicted one.

    Where an entity has neither, the description encoder's guess serves the ranker, and is not shown.
    """
    types, shown = (take_or(old[name].to_numpy(), new_to_old, UNTYPED) for name in ("type", "shown_type"))
    is_predicted = take_or(old["is_type_predicted"].to_numpy(), new_to_old, True)
    if encoder.predicts_types:
        # Most short descriptions are shared by many articles.
        texts = articles["description"].fill_null("").combine_chunks().dictionary_encode()
        stated = np.fromiter(map(description_type, tables.each_text(texts.dictionary)), np.uint8)
        stated = stated[texts.indices.to_numpy()]
        is_stated = is_predicted & (stated != UNTYPED)
        types[is_stated] = shown[is_stated] = stated[is_stated]
        is_predicted &= ~is_stated
        untyped = np.flatnonzero(types == UNTYPED)
        for low in range(0, len(untyped), tables.TEXTS_AT_ONCE):
            part = untyped[low : low + tables.TEXTS_AT_ONCE]
            types[part] = _described(encoder, articles, part)[1]
    return dict(zip(TYPE_COLUMNS, (types, shown, is_predicted), strict=True))


def describing(description_encoder: DescriptionEncoder, entities_file: Path) -> Callable[[Ints], Floats]:
    """Returns a function from rows of the entity table to the description encoder's vectors for them."""
    entities = tables.read_table(entities_file, ["title", "description"])
    return lambda rows: _described(description_encoder, entities, rows)[0]


def _described(
    description_encoder: DescriptionEncoder, entities: pa.Table, rows: Ints
) -> tuple[Floats, Ints]:
    texts = (entities[name].take(rows).to_pylist() for name in ("title", "description"))
    return description_encoder.describe(list(map(entity_words, *texts)))
