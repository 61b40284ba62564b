"""`deixis index build`: parses the dumps, and writes the tables and vectors of a new bundle."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from deixis._shared.arrays import Floats, Ints
from deixis._shared.errors import InputError
from deixis._shared.files import build_new, claim_work_folder, refuse_existing
from deixis._shared.languages import ENGLISH
from deixis.index import tables
from deixis.index.entities import NO_ENTITY, TYPE_COLUMNS, WIKIPEDIA, read_entities
from deixis.index.entity_types import UNTYPED
from deixis.index.names import name_key
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.bundle.loading import Loader
from deixis.model.bundle.manifest import DESCRIPTION_ENCODER, Bundle, complete_from
from deixis.model.linking.description_encoder import DescriptionEncoder, entity_words
from deixis.training.kb.alias_counts import AliasCounts, write_counted
from deixis.training.kb.carried_names import carry_foreign_aliases
from deixis.training.kb.description_types import description_type
from deixis.training.kb.entity_vectors import EntityOrigins, write_vectors
from deixis.training.kb.from_dumps.training_files import write_training_files
from deixis.training.kb.wikipedia.titles import RowLookup, follow, take_or
from deixis.training.kb.wikipedia.xml_dump import LINKS, PAGES, parse_dumps, read_shards

PAGES_AT_ONCE = 2000


def build_from_dumps(dumps: Sequence[Path], loader: Loader, out: Path, work: Path, workers: int) -> int:
    """Return the number of entities."""
    refuse_existing(out)
    loader.bundle.require_whole()
    description_encoder = DescriptionEncoder(
        loader.bundle.path(DESCRIPTION_ENCODER), loader.bundle.manifest.sizes
    )
    for path in dumps:
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
    claim_work_folder(work, {"dumps": [[path.name, path.stat().st_size] for path in dumps]})
    site, shards = parse_dumps(dumps, work / "shards", workers)
    builder = _KnowledgeBaseBuilder(shards, site.url, loader.bundle, loader.base_store, description_encoder)
    build_new(out, builder.fill)
    shutil.rmtree(work / "shards")
    (work / "settings.json").unlink()
    # The folder stays if it holds other files, or is a mount point.
    with suppress(OSError):
        work.rmdir()
    return len(builder.titles)


@dataclass
class _KnowledgeBaseBuilder:
    shards: list[Path]
    url: str
    base: Bundle
    base_store: Store
    description_encoder: DescriptionEncoder

    def __post_init__(self) -> None:
        """List the articles and redirects. Where dumps share a title, the later one wins."""
        self._page_ids: dict[str, int] = {}
        targets: dict[str, str] = {}
        for page in read_shards(self.shards, PAGES, "Listing the pages"):
            if "id" in page:
                self._page_ids[page["title"]] = page["id"]
                targets.pop(page["title"], None)
            elif page["redirect"]:
                targets[page["title"]] = page["redirect"]
                self._page_ids.pop(page["title"], None)
        self.titles = sorted(self._page_ids)
        if not self.titles:
            raise InputError("The dumps hold only redirects and disambiguation pages.")
        self._rows = {title: row for row, title in enumerate(self.titles)}
        self._redirects = {
            title: self._rows[end] for title in targets if (end := follow(title, targets)) in self._rows
        }
        self._rows |= self._redirects

    def fill(self, folder: Path) -> None:
        contexts, guessed, stated = self._encode_descriptions()
        inlinks, qids = self._write_tables(folder, guessed, stated)
        sources, targets = np.concatenate(list(self._links()), axis=1)
        write_vectors(
            self.base, EntityOrigins(self._base_rows, (sources, targets)), contexts.__getitem__, folder
        )
        carry_foreign_aliases(self.base, self._new_rows, self._languages, folder)
        complete_from(self.base, folder, None, self._languages)
        entities = zip(
            self.titles, map(self._page_ids.get, self.titles), qids.tolist(), inlinks.tolist(), strict=True
        )
        redirects = ((self.titles[row], title) for title, row in self._redirects.items())
        write_training_files(folder / "wikipedia", self.shards, entities, redirects)

    @cached_property
    def _base_rows(self) -> Ints:
        """Each entity's row in the base model. Titles in another language are never matched."""
        if self.url != WIKIPEDIA:
            return np.full(len(self.titles), NO_ENTITY)
        found = self.base_store.entities.resolve(self.titles)
        # A title that is a redirect in the base is an article here, and so a different entity.
        base_titles = tables.read_table(self.base.path(tables.ENTITIES))["title"].take(np.maximum(found, 0))
        return np.where(
            [a == b for a, b in zip(base_titles.to_pylist(), self.titles, strict=True)], found, NO_ENTITY
        )

    @cached_property
    def _new_rows(self) -> Ints:
        """The row here of each of the base model's entities."""
        return RowLookup(self._base_rows)(np.arange(len(self.base_store.entities)))

    @property
    def _languages(self) -> tuple[str, ...]:
        """Another wiki gets none of the base's names, so it has only those of its own language."""
        return tuple(
            language
            for language in self.base.manifest.languages
            if language == ENGLISH or self.url in (WIKIPEDIA, f"https://{language}.wikipedia.org/wiki/")
        )

    def _pages(self, part: str, progress_label: str) -> Iterator[tuple[int, dict]]:  # type: ignore[type-arg]
        """Yield each article's row and its latest record."""
        is_seen = np.zeros(len(self.titles), bool)
        for page in read_shards(self.shards[::-1], part, progress_label):
            if (
                page["title"] in self._page_ids
                and "redirect" not in page
                and not is_seen[row := self._rows[page["title"]]]
            ):
                is_seen[row] = True
                yield row, page

    def _write_tables(self, folder: Path, guessed: Ints, stated: Ints) -> tuple[Ints, Ints]:
        counts = AliasCounts()
        inlinks = np.zeros(len(self.titles), np.int32)
        for _, page in self._pages(LINKS, "Counting aliases"):
            uses = {(anchor, self._rows.get(target, NO_ENTITY)) for target, anchor in page["links"]}
            inlinks[list({row for _, row in uses} - {NO_ENTITY})] += 1
            for anchor, row in uses:
                counts.add_links(anchor, row)
        base = read_entities(self.base.path(tables.ENTITIES))
        # Scale the counts down to the size that the ranker was trained on.
        scale = min(1, base["inlinks"].to_numpy().sum() / max(1, inlinks.sum()))
        if scale < 1:
            counts.scale_links(scale)
        self._carry_news_counts(counts)
        is_known = self._base_rows != NO_ENTITY
        qids = base["qid"].to_numpy()[self._base_rows] * is_known
        base_news = base["news"].to_numpy()[self._base_rows[is_known]]
        for row, news in zip(np.flatnonzero(is_known).tolist(), base_news.tolist(), strict=True):
            counts.add_news(name_key(self.titles[row]), row, news)
        scaled = np.ceil(inlinks * scale).astype(np.int32)
        types, shown, is_predicted = (
            take_or(base[name].to_numpy(), self._base_rows, 0) for name in TYPE_COLUMNS
        )
        # As in a sync, a stated type is shown, and a guess serves only the ranker.
        is_untyped = types == UNTYPED
        columns = {
            "title": self.titles,
            "page_id": np.array(list(map(self._page_ids.get, self.titles)), np.int32),
            "qid": qids,
            "inlinks": scaled,
            "popularity": np.where(is_known, base["popularity"].to_numpy()[self._base_rows], scaled),
            "type": np.where(is_untyped, np.where(stated == UNTYPED, guessed, stated), types),
            "shown_type": np.where(is_untyped, stated, shown),
            "is_type_predicted": np.where(is_untyped, stated == UNTYPED, is_predicted),
        }
        write_counted(folder, columns, counts, self._redirects, set(), {"url": self.url})
        return inlinks, qids

    def _carry_news_counts(self, counts: AliasCounts) -> None:
        """Copy the alias counts from news out of the base model, since a dump has none."""
        aliases = tables.read_table(self.base.path(tables.ALIASES))
        aliases = aliases.filter(aliases["news"].to_numpy() > 0)
        rows = take_or(self._new_rows, aliases["entity"].to_numpy()).tolist()
        for key, row, news in zip(aliases["key"].to_pylist(), rows, aliases["news"].to_pylist(), strict=True):
            counts.add_news(key, row, news)

    def _encode_descriptions(self) -> tuple[Floats, Ints, Ints]:
        """Each entity's context vector, its guessed type, and the type that its first sentence states."""
        contexts = np.zeros((len(self.titles), CONTEXT_DIMENSIONS), np.float16)
        guessed, stated = np.full((2, len(self.titles)), UNTYPED, np.uint8)
        pages = self._pages(PAGES, "Describing the entities")
        while batch := list(islice(pages, PAGES_AT_ONCE)):
            words = [entity_words(page["title"], page["description"]) for _, page in batch]
            rows = [row for row, _ in batch]
            contexts[rows], guessed[rows] = self.description_encoder.describe(words)
            if self.description_encoder.predicts_types:
                stated[rows] = [description_type(page["description"]) for _, page in batch]
        return contexts, guessed, stated

    def _links(self) -> Iterator[Ints]:
        pages = self._pages(LINKS, "Following the links")
        while batch := list(islice(pages, PAGES_AT_ONCE)):
            pairs = {(row, self._rows.get(target, row)) for row, page in batch for target, _ in page["links"]}
            yield np.array(sorted(pair for pair in pairs if pair[0] != pair[1]), np.int32).reshape(-1, 2).T
