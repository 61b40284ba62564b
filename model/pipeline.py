"""One document, from text to reply: the place to start reading.

Each `yield` hands the scheduler work that documents can share, and comes back with its answer.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from deixis._shared.arrays import Ints
from deixis._shared.languages import ENGLISH
from deixis._shared.result import Result
from deixis._shared.types import Retrieval
from deixis.index.custom.phrase_matcher import PhraseMatcher
from deixis.index.store import Store
from deixis.model.detection.mentions import DETECTED, Mentions
from deixis.model.engine import Components, Engine
from deixis.model.language_warnings import language_warnings
from deixis.model.linking.blocks import make_blocks
from deixis.model.linking.calibration import Ranked, resolve_overlaps
from deixis.model.linking.concepts import as_concept, concepts_with_context
from deixis.model.linking.correcting import Corrector
from deixis.model.linking.ranking import BlockStep, Ranking
from deixis.model.linking.unread_languages import with_known_aliases, without_unlinked
from deixis.model.reply import as_result, linked_mentions, with_clusters
from deixis.model.request import Request, allowed_at, allowed_entities
from deixis.model.runtime.steps import Task
from deixis.model.text.addresses import without_addresses
from deixis.model.text.cleaning import CleanText


def link_document(engine: Engine, request: Request) -> Task[Result]:
    text, options, sets = request.text, request.options, request.candidates
    components = engine.components(options.detector)
    is_english, is_read = (
        request.language == ENGLISH,
        request.language in engine.languages_of(options.detector),
    )
    if not is_english:
        options = replace(options, expressions=False, concepts=False)

    # 1. The entities: the bundle's, the request's custom entities, and the user's corrections.
    store = engine.store_with(sets.custom_entities)
    if request.language in engine.languages:
        store = store.in_language(request.language)
    unknown = sets.resolve(store.entities)
    active = engine.corrections.within(f"{request.context}\n\n{request.callers_text}")

    # 2. Dictionary matches: custom, labelled and pinned names, and the places within expressions.
    matchers = [*engine.matchers, PhraseMatcher(sets.custom_entities), *active.matchers]
    dictionary_matches, expressions = PhraseMatcher.find_all(without_addresses(text), matchers), []
    if options.expressions:
        from deixis.model.expressions.finding import find_expressions

        expressions = yield from find_expressions(text, options.reference_date)
        places = [expression.place for expression in expressions if expression.place]
        dictionary_matches = np.concatenate([dictionary_matches, np.array(places, np.int64).reshape(-1, 2)])

    # 3. Mentions. For BERT: clean text and its windows (text/), the encoder, spans and queries (heads.py).
    clean = components.clean(text, dictionary_matches, request.spans)
    detector = (options.concepts and components.concept_detector) or components.detector
    detector = detector.in_language(store.language)
    matches = np.concatenate([clean.spans_within(dictionary_matches), clean.phrases()])
    found = yield from detector.detect(clean.text, clean.spans_within(request.spans), matches)

    # 4. Each mention's candidates, best first. Then, of spans that overlap, the likeliest.
    allowed = allowed_entities(request, clean, found)
    ranked = yield from rank_mentions(
        clean.text, found, store, components.ranking, options.retrieval, allowed, not request.has_spans
    )
    if engine.adapter and options.detector == engine.detector:
        ranked = engine.adapter.adjusted(clean.text, ranked)
    if not is_read:
        ranked = list(with_known_aliases(clean.text, ranked, store))
    # With the model's threshold, so that a caller's threshold changes the entities and never the spans.
    ranked = resolve_overlaps(ranked, components.threshold)
    if components.agreement:
        limits = partial(allowed_at, request, clean)
        ranked = components.agreement(clean.text, ranked, store, components.threshold, limits).agreed()
    corrector = Corrector(text, clean, active, components.threshold, options.detector == "bert")
    if not request.has_spans:
        ranked = corrector.with_pinned_spans(ranked)
    if options.concepts:
        ranked = yield from _with_concepts(
            request, clean, concepts_with_context(found, ranked), ranked, store, components
        )
    ranked = list(map(corrector.corrected, ranked))
    if not (is_read or components.is_customised):
        ranked = without_unlinked(ranked, components.threshold)

    # 5. The reply: an entity or NIL for each mention, the expressions among them, and the names' clusters.
    mentions = list(linked_mentions(request, clean, found, ranked, store, components.threshold))
    if is_english and (options.expressions or found.quantities):
        from deixis.model.expressions.merging import with_expressions

        mentions = with_expressions(text, mentions, expressions, found.quantities, options)
    warnings = language_warnings(engine, request, bool(found.quantities))
    return as_result(engine.model, request, with_clusters(request, mentions), unknown, store, warnings)


def rank_mentions(
    text: str,
    mentions: Mentions,
    store: Store,
    ranking: Ranking,
    retrieval: Retrieval,
    allowed: Sequence[Ints | None],
    wants_all: bool = True,
) -> Task[list[Ranked]]:
    """Step 4. Unless all are wanted, only given spans come back, and the other names are their context."""
    is_wanted = (mentions.given != DETECTED) | wants_all
    ranked: list[Ranked] = []
    for _, block in make_blocks(text, mentions, store.aliases, retrieval, allowed, is_wanted):
        # The search, the candidates, their features and the ranker: linking/ranking.py.
        ranked += yield BlockStep(block, store, ranking)
    return sorted(ranked, key=lambda mention: mention.given)


def _with_concepts(
    request: Request,
    clean: CleanText,
    both: Mentions,
    names: list[Ranked],
    store: Store,
    components: Components,
) -> Task[list[Ranked]]:
    allowed = allowed_entities(request, clean, replace(both, given=np.full(len(both), DETECTED)))
    concepts = yield from rank_mentions(
        clean.text, both, store, components.ranking, request.options.retrieval, allowed, wants_all=False
    )
    return sorted([*names, *map(as_concept, concepts)], key=lambda mention: mention.start)
