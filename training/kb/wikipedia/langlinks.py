"""The articles' titles in other Wikipedias, from the dump of the `langlinks` table."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from deixis._shared.arrays import Ints
from deixis.index.entities import NO_ENTITY
from deixis.training.kb.wikipedia.sql_dump import read_rows, text
from deixis.training.kb.wikipedia.titles import RowLookup

COLUMNS = {"ll_from": pa.int32(), "ll_lang": pa.binary(), "ll_title": pa.binary()}


def read_langlinks(path: Path, languages: Sequence[str], page_ids: Ints) -> Iterator[tuple[str, str, int]]:
    """Yield (language, title, index of the page id). The table has the links of every namespace's pages."""
    by_id, wanted = RowLookup(page_ids), pa.array(languages, pa.binary())
    for links in read_rows(path, COLUMNS):
        links = links.filter(pc.is_in(links["ll_lang"], wanted))
        rows = by_id(links["ll_from"].to_numpy())
        links, rows = links.filter(rows != NO_ENTITY), rows[rows != NO_ENTITY]
        codes, titles = (text(links[name]).to_pylist() for name in ("ll_lang", "ll_title"))
        for language, title, row in zip(codes, titles, rows.tolist(), strict=True):
            # A link that an editor wrote may lead to a section of a wider article, or to the main page.
            if title and "#" not in title:
                yield language, title.replace("_", " "), row
