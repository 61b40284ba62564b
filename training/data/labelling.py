"""The `examples` stage: converts every corpus's documents to examples with one labelling scheme."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
import regex
from tqdm import tqdm

from deixis._evaluation.corpus import Label
from deixis.index import tables
from deixis.index.entities import NO_ENTITY
from deixis.index.entity_types import COARSE, ENTITY_TYPES, MENTION_TYPES, UNTYPED
from deixis.index.names import bare_title
from deixis.index.store import Store
from deixis.training.data.contrasts import read_contrasts
from deixis.training.data.corpora import CONTRASTS, CORPORA, Corpus
from deixis.training.data.distant_links import DistantLinks
from deixis.training.data.examples import (
    ABSENT,
    ENTITY,
    NIL,
    NO_TYPE,
    UNKNOWN,
    Example,
    Role,
    as_labels,
    write_examples,
)
from deixis.training.data.files import FOREIGN_NAMES, Sample, file_rows, read_samples, table_rows
from deixis.training.data.kb_files import CHANGES, FACTS, PAGES, TYPES, StaleRedirects, open_store
from deixis.training.data.person_swaps import swap_people
from deixis.training.data.synthetic import EntityPool, make_synthetic_examples
from deixis.training.stages import StageContext

# Maps the first three letters of a corpus's type name to an index into MENTION_TYPES.
TYPE_NAMES = {name[:3]: index for index, name in enumerate(MENTION_TYPES)} | {"PLA": 2}
PERSON, PLACE = 0, 2
OFFICE, TERM = ENTITY_TYPES.index("Occupation"), ENTITY_TYPES.index("DefinedTerm")
CAPITALISED_RUN = regex.compile(r"(?<![\w-])\p{Lu}[\w-]*+(?: \p{Lu}[\w-]*+)*+")
NAME_LIKE = regex.compile(r"(?:\p{Lu}|\p{Ll}[\w-]*\p{Lu}|\d\S* \p{Lu}|\d\S*\p{Lu}).*", regex.S)
LONGEST_NAME_WORDS = 9
Row = tuple[int, int, int, int, int]


def write_labelled_examples(ctx: StageContext) -> None:
    kb = ctx.inputs["kb"]
    facts, store = tables.read_table(kb / FACTS), open_store(kb)
    titles = tables.read_table(kb / tables.ENTITIES)["title"].to_pylist()
    unresolved = {row[0] for row in table_rows(ctx.inputs["data"], "entities") if row[4] != "unconfirmed"}
    stale = StaleRedirects(line.split("\t") for line in (kb / CHANGES).read_text("utf-8").splitlines())
    types = tables.read_table(ctx.inputs["types"] / TYPES)["shown_type"].to_numpy()
    distant = DistantLinks(file_rows(ctx.inputs["data"] / FOREIGN_NAMES), store, types)
    labeller = _Labeller(store, titles, types, unresolved.difference(titles), stale, distant)
    pages, page_rows = np.load(kb / PAGES), count()
    examples = []
    for corpus in CORPORA:
        for sample in tqdm(read_samples(ctx.inputs["data"], corpus), desc=corpus.name, mininterval=5):
            page = int(pages[next(page_rows)]) if corpus.is_wiki else -1
            examples.append(labeller.example(sample, page if sample.split == "pretrain" else -1))
    for corpus in CONTRASTS:
        examples += _contrast_examples(labeller, corpus)
    pool = EntityPool.of(titles, types, facts["definition"], store.popularity[np.arange(len(titles))])
    examples += list(swap_people(examples, pool, ctx.settings.seed))
    examples += make_synthetic_examples(pool, ctx.settings.synthetic_examples, ctx.settings.seed)
    write_examples(examples, ctx.out)


def _contrast_examples(labeller: "_Labeller", corpus: Corpus) -> list[Example]:
    """They are of no use to a knowledge base that lacks most of their entities."""
    examples = [labeller.example(sample, -1) for sample in read_contrasts(corpus)]
    entities = np.concatenate([item.labels[:, ENTITY] for item in examples])
    return examples if (entities >= 0).sum() > (entities == ABSENT).sum() else []


@dataclass(frozen=True)
class _Labeller:
    store: Store
    titles: list[str]
    # The entities' types, or UNTYPED where they are unsure.
    types: np.ndarray
    # Redirects with no known target, and disambiguation pages. A link to one may still mean a KB entity.
    unresolved: set[str]
    stale: StaleRedirects
    distant: DistantLinks

    def example(self, sample: Sample, page: int) -> Example:
        document, corpus = sample.document, sample.corpus
        labels = sorted(document.mentions, key=lambda label: (label.start, -label.end))
        targets = (
            self.stale.target_of(document.text[one.start : one.end], one.title or "") for one in labels
        )
        *found, subject = self.store.entities.resolve([*targets, document.title or ""])
        rows: list[Row] = []
        for label, row in zip(labels, found, strict=True):
            if not rows or label.start >= rows[-1][1]:
                rows += self._rows(sample, label, self._entity(label, int(row)))
        if corpus.name == "wikipedia":
            rows = sorted([*rows, *self._later_mentions(document.text, rows, int(subject))])
        table = as_labels(rows)
        return Example(corpus, sample.split, sample.fold, document.text, table, page, int(subject))

    def _entity(self, label: Label, row: int) -> int:
        if not label.title:
            return NIL if label.is_annotated else UNKNOWN
        row = int(self.store.entities.resolve(label.also).max()) if row == NO_ENTITY and label.also else row
        return row if row != NO_ENTITY else UNKNOWN if label.title in self.unresolved else ABSENT

    def _rows(self, sample: Sample, label: Label, entity: int) -> Iterator[Row]:
        text, corpus = sample.document.text, sample.corpus
        start, end = label.start + (text[label.start] in "#@"), label.end
        words = text[start:end]
        kind = TYPE_NAMES.get(label.type[:3].upper(), len(MENTION_TYPES) - 1) if label.type else NO_TYPE
        if entity == UNKNOWN and label.type:
            entity = self.distant.entity(corpus.language, words, kind)
        known = self.types[entity] if entity >= 0 else UNTYPED
        if not any(map(str.isalpha, words)):
            return
        if corpus.has_concepts:
            yield start, end, self._role_by_entity(entity), entity, kind
        elif corpus.name == "gum":
            # GUM's spans are phrase heads, and its unlinked names were found by rule, so they are not NIL.
            yield start, end, Role.PHRASE, entity if entity != NIL else UNKNOWN, NO_TYPE
        elif not corpus.is_wiki:
            yield start, end, Role.NAME, entity, kind
        elif words.islower() or (
            known == TERM and words[1:].islower() and text[max(0, start - 2) : start] in ("", ". ")
        ):
            yield start, end, Role.CONCEPT, entity, NO_TYPE
        elif not _looks_like_name(words) or known == OFFICE:
            yield start, end, Role.PHRASE, entity, NO_TYPE
        else:
            yield from self._name_rows(words, start, entity)

    def _name_rows(self, words: str, start: int, entity: int) -> Iterator[Row]:
        """Splits a link such as "Athens, Georgia" into two names, as the other corpora label it."""
        town, comma, region = words.partition(", ")
        if not comma:
            yield start, start + len(words), Role.NAME, entity, self._mention_type(words, entity)
            return
        (row,) = self.store.entities.resolve([region]).tolist()
        is_place = row != NO_ENTITY and COARSE[self.types[row]] == PLACE
        if entity >= 0 and COARSE[self.types[entity]] in (PLACE, COARSE[UNTYPED]) and is_place:
            yield start, start + len(town), Role.NAME, entity, PLACE
            yield start + len(town) + 2, start + len(words), Role.NAME, row, PLACE
        else:
            is_town = entity >= 0 and COARSE[self.types[entity]] == PLACE
            name, role = (town, Role.NAME) if is_town else (words, Role.PHRASE)
            yield start, start + len(name), role, entity, NO_TYPE

    def _mention_type(self, words: str, entity: int) -> int:
        """The entity's coarse type, if the mention has it too. "German" links to a place but is none."""
        if entity < 0 or self.types[entity] == UNTYPED:
            return NO_TYPE
        kind = int(COARSE[self.types[entity]])
        is_its_name = bare_title(self.titles[entity]).partition(", ")[0] == words
        return kind if kind == PERSON or is_its_name else NO_TYPE

    def _role_by_entity(self, entity: int) -> Role:
        kind = self.types[entity] if entity >= 0 else UNTYPED
        if kind == UNTYPED:
            return Role.PHRASE
        return Role.CONCEPT if kind > ENTITY_TYPES.index("Language") else Role.NAME

    def _later_mentions(self, text: str, rows: list[Row], subject: int) -> Iterator[Row]:
        """Labels repeats of linked names and of the article's subject, which Wikipedia leaves unlinked."""
        named = [(text[start:end], entity) for start, end, role, entity, _ in rows if role == Role.NAME]
        if subject != NO_ENTITY and self.types[subject] <= ENTITY_TYPES.index("Language"):
            title = bare_title(self.titles[subject]).partition(", ")[0]
            named += [(title, subject)] if f" {title.lower()}" not in text else []
        entities_by_name: dict[str, set[int]] = defaultdict(set)
        for name, entity in named:
            entities_by_name[name].add(entity)
            is_person = entity >= 0 and ENTITY_TYPES[self.types[entity]] == "Person"
            words = name.split()
            has_surname = is_person and 2 <= len(words) <= 3 and len(words[-1]) > 2
            if has_surname and f" {words[-1].lower()}" not in text:
                entities_by_name[words[-1]].add(entity)
        is_taken = np.zeros(len(text), bool)
        for start, end, *_ in rows:
            is_taken[start:end] = True
        for run in CAPITALISED_RUN.finditer(text):
            entities = entities_by_name.get(run[0], ())
            if (len(entities) == 1 or subject in entities) and not is_taken[run.start() : run.end()].any():
                entity = subject if subject in entities else min(entities)
                yield run.start(), run.end(), Role.NAME, entity, self._mention_type(run[0], entity)


def _looks_like_name(words: str) -> bool:
    parts = words.split()
    ends_well = not parts[-1].islower() and words[-1] not in ",;:"
    return bool(NAME_LIKE.fullmatch(words)) and ends_well and len(parts) <= LONGEST_NAME_WORDS
