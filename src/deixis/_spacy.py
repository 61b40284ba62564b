"""The spaCy component `deixis`, which spaCy finds through an entry point."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import filter_spans, minibatch

import deixis
from deixis._shared.languages import ENGLISH, known_code

NIL = "NIL"
NOT_NAMES = ["CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"]
DEFAULTS: dict[str, Any] = {
    "url": None,
    "load": {},
    "options": {},
    "link_ents": False,
    "labels_discard": NOT_NAMES,
}


class Component:
    def __init__(
        self,
        url: str | None,
        load: dict[str, Any],
        options: dict[str, Any],
        link_ents: bool,
        labels_discard: list[str],
    ) -> None:
        # The key is not a setting, since spaCy saves those with the pipeline.
        self._linker = (
            deixis.Client(url, api_key=os.environ.get("DEIXIS_API_KEY"))
            if url
            else deixis.Linker.load(**load)
        )
        self._options: dict[str, Any] = options | {"offsets": "codepoint"}
        self._link_ents, self._discarded = link_ents, labels_discard
        Span.set_extension("link_score", default=None, force=True)
        for name in ("link_language", "link_warnings"):
            Doc.set_extension(name, default=None, force=True)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 64) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            results = self._linker.link_many(map(self._request, batch), **self._options)
            for doc, result in zip(batch, results, strict=True):
                yield self._annotate(doc, result)

    def _given(self, doc: Doc) -> list[Span]:
        return [ent for ent in doc.ents if ent.label_ not in self._discarded]

    def _request(self, doc: Doc) -> deixis.Document:
        spans = [(ent.start_char, ent.end_char) for ent in self._given(doc)] if self._link_ents else None
        return deixis.Document(doc.text, spans)

    def _annotate(self, doc: Doc, result: deixis.Result) -> Doc:
        labels = (
            [ent.label_ for ent in self._given(doc)] if self._link_ents else [m.type for m in result.mentions]
        )
        spans = [ent for ent in doc.ents if ent.label_ in self._discarded]
        for mention, label in zip(result.mentions, labels, strict=True):
            kb_id = mention.entity.id if mention.entity else NIL
            span = doc.char_span(mention.start, mention.end, label, kb_id, alignment_mode="expand")
            if span is not None:
                span._.link_score = mention.score
                spans.append(span)
        doc.ents = filter_spans(spans)  # type: ignore[assignment,unused-ignore]
        doc._.link_language, doc._.link_warnings = result.language, result.warnings
        return doc


@Language.factory("deixis", default_config=DEFAULTS, assigns=["doc.ents", "token.ent_kb_id"])
def make_component(
    nlp: Language,
    name: str,
    url: str | None,
    load: dict[str, Any],
    options: dict[str, Any],
    link_ents: bool,
    labels_discard: list[str],
) -> Component:
    # English is the usual pipeline whatever the text, so only another language counts as given.
    if (language := known_code(nlp.lang)) and language != ENGLISH:
        options = {"language": language} | options
    return Component(url, load, options, link_ents, labels_discard)
