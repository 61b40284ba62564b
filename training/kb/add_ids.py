"""`deixis index add-ids`: adds page ids, QIDs and redirects to a bundle from SQL dumps."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from deixis._shared.arrays import Ints
from deixis._shared.files import build_new, refuse_existing
from deixis.index import tables
from deixis.index.entities import NO_ENTITY
from deixis.model.bundle.manifest import Bundle, complete_from
from deixis.training.kb.carried_names import carry_foreign_aliases
from deixis.training.kb.wikipedia.pages import Pages, by_table, read_pages
from deixis.training.kb.wikipedia.titles import RowLookup, take_or, title_keys


@dataclass(frozen=True)
class IdCounts:
    entities: int
    page_ids: int
    qids: int
    redirects: int


def add_ids(base: Bundle, dumps: Sequence[Path], out: Path) -> IdCounts:
    refuse_existing(out)
    base.require_whole()
    pages = read_pages(by_table(dumps), keep_lists=True)
    entities, old = (tables.read_table(base.path(name)) for name in (tables.ENTITIES, tables.REDIRECTS))
    # An article that was renamed since has the ids of the page that its old title leads to.
    articles, _ = pages.find(entities["title"])
    page_ids = take_or(pages.articles["page_id"].to_numpy(), articles, 0)
    page_ids = np.where(page_ids, page_ids, entities["page_id"].to_numpy())
    qids = take_or(
        pages.articles["qid"].to_numpy(), RowLookup(pages.articles["page_id"].to_numpy())(page_ids), 0
    )
    qids = np.where(qids, qids, entities["qid"].to_numpy())
    redirects = _redirects(entities["title"], old, pages, articles)

    def fill(folder: Path) -> None:
        columns = {name: entities[name] for name in entities.column_names}
        columns |= {"page_id": page_ids, "qid": qids}
        tables.write_table(
            columns, folder / tables.ENTITIES, sorted_by="title", metadata=entities.schema.metadata
        )
        tables.write_redirects(redirects, folder / tables.REDIRECTS)
        carry_foreign_aliases(base, np.arange(len(entities)), base.manifest.languages, folder)
        complete_from(base, folder, base.manifest.dump_date, base.manifest.languages)

    build_new(out, fill)
    return IdCounts(
        len(entities), int(np.count_nonzero(page_ids)), int(np.count_nonzero(qids)), len(redirects)
    )


def _redirects(titles: pa.ChunkedArray, old: pa.Table, pages: Pages, articles: Ints) -> dict[str, int]:
    """The bundle's redirects, the dump's, and today's titles of the entities that were renamed."""
    bundle_titles = RowLookup(title_keys(titles))
    rows = bundle_titles(title_keys(pages.articles["title"]))
    rows = np.where(rows == NO_ENTITY, RowLookup(articles)(np.arange(len(rows))), rows)
    redirects: dict[str, int] = {}
    for names, targets in (
        (old["title"], old["entity"].to_numpy()),
        (pages.redirects["title"], rows[pages.redirects["entity"].to_numpy()]),
        (pages.articles["title"], rows),
    ):
        is_wanted = (targets != NO_ENTITY) & (bundle_titles(title_keys(names)) == NO_ENTITY)
        redirects |= zip(tables.each_text(names.filter(is_wanted)), targets[is_wanted].tolist(), strict=True)
    return redirects
