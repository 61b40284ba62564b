"""The `foreign-aliases` stage: other Wikipedias' titles, and the names in their languages' corpora."""

import json
from collections import Counter

from deixis._shared.languages import ENGLISH
from deixis.index import tables
from deixis.index.foreign_aliases import FOREIGN_ALIASES
from deixis.training.data.corpora import CORPORA
from deixis.training.data.files import FOREIGN_NAMES, file_rows, read_samples
from deixis.training.data.kb_files import LANGUAGES_READ, counted_uses
from deixis.training.encoder.store import unpacked
from deixis.training.kb.foreign_names import write_foreign_aliases
from deixis.training.stages import StageContext

FILES = (FOREIGN_ALIASES, LANGUAGES_READ)


def count_foreign_aliases(ctx: StageContext) -> None:
    data, entities = ctx.inputs["data"], unpacked(ctx).store.entities
    uses: Counter[tuple[str, int]] = Counter()
    for corpus in CORPORA:
        for sample in read_samples(data, corpus) if corpus.language != ENGLISH and corpus.tune else ():
            text, labels = sample.document.text, sample.document.mentions
            labels = [label for label in labels if label.is_annotated and sample.split != "dev"]
            rows = entities.resolve([label.title or "" for label in labels]).tolist()
            spelt = (text[label.start : label.end] for label in labels)
            uses.update(counted_uses(zip(spelt, rows, strict=True), corpus.language))
    listed = list(file_rows(data / FOREIGN_NAMES))
    rows = entities.resolve([title for title, _, _ in listed]).tolist()
    names = ((language, name, row) for (_, language, name), row in zip(listed, rows, strict=True))
    write_foreign_aliases(names, uses, ctx.inputs["store"] / tables.ENTITIES, ctx.out / FOREIGN_ALIASES)
    # The model reads the languages that have linked text to train on.
    languages = sorted({key.partition(":")[0] for key, _ in uses})
    (ctx.out / LANGUAGES_READ).write_text(json.dumps([ENGLISH, *languages]))
