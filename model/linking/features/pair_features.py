"""The features that have a value for each (mention, candidate) pair."""

from collections.abc import Iterable

import numpy as np
import regex

from deixis._shared.arrays import Floats, Ints
from deixis.index.aliases import AliasSource, pair_codes
from deixis.index.names import name_key
from deixis.index.title_tokens import TitleFlag, hashed_words
from deixis.model.linking.features.context import FeatureContext, is_among
from deixis.model.linking.features.registry import Columns, Registry, log_count
from deixis.model.linking.pair_vectors import in_halves

NEARBY_CHARACTERS = 25
# A title's words are looked for in the mention's chunk of the text, and in the two beside it.
CHUNK_CHARACTERS = 2000
BLOCK_CONTEXT_CHARACTERS = 3000
# A capitalised word, or two letters that end a query.
NEXT_NAME = regex.compile(r",? \p{Lu}[\p{L}.]{1,20}|,? \p{Ll}{2}$")
PAIR_FEATURES = Registry()


@PAIR_FEATURES.group(
    context_cosine="The cosine of the query's and the entity's context halves.",
    name_cosine="The cosine of their name halves.",
    context_logit="The inner product of the context halves.",
    logit="The inner product of the whole vectors.",
    logit_behind_best="`logit` minus the mention's best.",
    logit_share="The softmax of that logit over the mention's candidates.",
)
def _similarity(ctx: FeatureContext) -> Columns:
    block, mention_ids = ctx.block, ctx.pairs.mentions
    products = ctx.vectors.products(block.queries, mention_ids)
    norms = np.maximum(np.linalg.norm(in_halves(block.queries), axis=2), 1e-6)
    cosines = products * 2**0.5 / norms.take(mention_ids, axis=0)
    logits = products[:, 0] + products[:, 1]
    best = np.full(len(block), -np.inf, logits.dtype)
    np.maximum.at(best, mention_ids, logits)
    behind = logits - best[mention_ids]
    return {
        "context_cosine": cosines[:, 0] * 3,
        "name_cosine": cosines[:, 1] * 3,
        "context_logit": products[:, 0] / 8,
        "logit": logits / 8,
        "logit_behind_best": np.maximum(behind, -20) / 4,
        "logit_share": np.exp(behind) / np.bincount(mention_ids, np.exp(behind))[mention_ids],
    }


@PAIR_FEATURES.group(
    inlinks="How many pages link to the entity. Zero in dense retrieval.",
    links="How often the name links to the entity in Wikipedia.",
    links_prior="`links` as a share of the name's links.",
    same_case_links="The same count, for links in the mention's letter case.",
    same_case_links_prior="`same_case_links` as a share of the name's links in that case.",
    news="How often the name refers to the entity in news.",
    news_prior="`news` as a share of the name's uses in news.",
    alias_title="The name is the entity's title.",
    alias_bare_title="The name is the title without a qualifier or a legal form.",
    alias_redirect="The name redirects to the entity.",
    alias_first_word="The name is the title's first word.",
    alias_last_word="The name is the title's last word.",
    alias_initials="The name is the title's initials.",
    alias_trimmed="The name matched only without its article, possessive or legal form.",
    alias_foreign="The name is the entity's in the text's language, which is not English.",
)
def _priors(ctx: FeatureContext) -> Columns:
    block, pairs = ctx.block, ctx.pairs
    entries, totals = pairs.entries, pairs.totals.take(pairs.mentions)
    is_lower = np.array([name.islower() for name in block.names])[pairs.mentions]
    same_case, same_case_total = (
        np.where(is_lower, counts["lower_case"], counts["links"] - counts["lower_case"])
        for counts in (entries, totals)
    )
    columns = {"inlinks": log_count(ctx.store.inlinks[pairs.entities]) * (block.retrieval != "dense")}
    for name, count, total in (
        ("links", entries["links"], totals["links"]),
        ("same_case_links", same_case, same_case_total),
        ("news", entries["news"], totals["news"]),
    ):
        columns |= {name: log_count(count), f"{name}_prior": count / (total + 0.5)}
    return columns | _flags("alias", AliasSource, entries["sources"])


@PAIR_FEATURES.group(
    same_text="The title, without its qualifier, is spelled exactly as the name.",
    same_words="The title and the name have the same words.",
    same_last_word="The title and the name have the same last word.",
    same_first_word="The title and the name have the same first word.",
    same_initials="The title's initials are the name.",
    name_covered="The share of the name's content words that the title has.",
    title_covered="The share of the title's content words that the name has.",
    extra_words="How many words the title has beyond the name's.",
    extra_nearby="One of those extra words is close to the mention.",
    title_is_mentioned="Another mention of the block spells the title out.",
    title_qualified="The title has a qualifier in brackets.",
    title_has_comma="The title has a comma.",
    title_has_year="The title has a year.",
    title_is_phrase="The title has a content word in lower case.",
    title_words="The title's length in words.",
)
def _title_overlap(ctx: FeatureContext) -> Columns:
    block, titles, words = ctx.block, ctx.titles, ctx.title_words
    names, extra = ctx.names.take(ctx.pairs.mentions), np.flatnonzero(~words.is_shared)
    nearby = hashed_words(
        f"{text[max(0, start - NEARBY_CHARACTERS) : start]} {text[end : end + NEARBY_CHARACTERS]}"
        for text, start, end in zip(block.texts, block.starts.tolist(), block.ends.tolist(), strict=True)
    )
    is_nearby = is_among(pair_codes(words.mention_ids[extra], words.hashes[extra]), pair_codes(*nearby))
    is_mentioned = is_among(pair_codes(block.block_ids[ctx.pairs.mentions], titles["words"]), ctx.name_codes)
    is_same = titles["words"] == names["words"]
    return {
        "same_text": titles["text"] == names["text"],
        "same_words": is_same,
        "same_last_word": titles["last"] == names["last"],
        "same_first_word": titles["first"] == names["first"],
        "same_initials": titles["initials"] == names["words"],
        "name_covered": ctx.count_words(words.is_shared) / np.maximum(names["bare_count"], 1),
        "title_covered": ctx.count_words(words.is_shared & words.is_bare)
        / np.maximum(titles["bare_count"], 1),
        "extra_words": ctx.count_words(extra) / 3,
        "extra_nearby": ctx.count_words(extra[is_nearby]) > 0,
        "title_is_mentioned": ~is_same & is_mentioned,
        **_flags("title", TitleFlag, titles["shape"]),
        "title_words": np.minimum(titles["length"], 6) / 3,
    }


@PAIR_FEATURES.group(
    extra_around_share="The share of the title's extra words that are in the text around the mention.",
    extra_around="The number of those words.",
    year_around="The title has a year that is in that text.",
)
def _text_around(ctx: FeatureContext) -> Columns:
    block, chunks = ctx.block, ctx.block.starts // CHUNK_CHARACTERS
    _, firsts, text_ids = np.unique(
        pair_codes(block.block_ids, chunks), return_index=True, return_inverse=True
    )
    texts = (
        block.texts[i][max(0, chunk - 1) * CHUNK_CHARACTERS : (chunk + 2) * CHUNK_CHARACTERS]
        for i, chunk in zip(firsts.tolist(), chunks[firsts].tolist(), strict=True)
    )
    columns = _words_found(ctx, texts, text_ids)
    return dict(zip(("extra_around_share", "extra_around", "year_around"), columns, strict=True))


@PAIR_FEATURES.group(
    extra_in_text_share="As `extra_around_share`, but for the text around the middle of the block.",
    extra_in_text="As `extra_around`, for that text.",
    year_in_text="As `year_around`, for that text.",
)
def _text_around_block(ctx: FeatureContext) -> Columns:
    block, reach = ctx.block, BLOCK_CONTEXT_CHARACTERS
    middles = block.firsts + np.bincount(block.block_ids) // 2
    lows = np.maximum(block.starts[middles] - reach, 0)
    texts = (block.texts[i][low : low + 2 * reach] for i, low in zip(middles, lows, strict=True))
    columns = _words_found(ctx, texts, block.block_ids)
    return dict(zip(("extra_in_text_share", "extra_in_text", "year_in_text"), columns, strict=True))


PAIR_FEATURES.retired |= {"extra_in_text_share", "extra_in_text", "year_in_text"}


@PAIR_FEATURES.group(
    popularity="The entity's popularity. Zero in dense retrieval.",
    popularity_share="The entity's share of the popularity of the candidates that have the name as an alias.",
    is_unlinked="No counted page links to the entity, so its counts say nothing.",
)
def _popularity(ctx: FeatureContext) -> Columns:
    pairs, is_shown = ctx.pairs, ctx.block.retrieval != "dense"
    popularity = ctx.store.popularity[pairs.entities] * is_shown
    weights = (popularity + 0.5) * (pairs.entries["sources"] > 0)
    return {
        "popularity": log_count(popularity),
        "popularity_share": weights / (np.bincount(pairs.mentions, weights)[pairs.mentions] + 0.1),
        "is_unlinked": (ctx.store.inlinks[pairs.entities] == 0) & is_shown,
    }


@PAIR_FEATURES.group(
    region_follows="The next word spells or abbreviates what the title has after its comma: Salem, Ore.",
    other_region_follows="The next word does so for another candidate, and not for this one.",
)
def _region(ctx: FeatureContext) -> Columns:
    block, pairs = ctx.block, ctx.pairs
    following = list(map(NEXT_NAME.match, block.texts, block.ends.tolist()))
    is_followed = np.array(list(map(bool, following)))[pairs.mentions]
    fits = np.zeros(len(is_followed), bool)
    for pair in np.flatnonzero(is_followed & (ctx.titles["shape"] & TitleFlag.HAS_COMMA.value > 0)).tolist():
        title = ctx.store.entities.title(int(pairs.entities[pair]))
        word = following[pairs.mentions[pair]]
        fits[pair] = bool(word and _abbreviates(name_key(word[0]), name_key(title.rpartition(", ")[2])))
    return {
        "region_follows": fits,
        "other_region_follows": ~fits & (np.bincount(pairs.mentions, fits) > 0)[pairs.mentions],
    }


def _abbreviates(letters: str, name: str) -> bool:
    """Whether `letters` are a subsequence of the name that starts with its first letter."""
    rest = iter(name)
    return len(letters) > 1 and letters[0] == name[:1] and all(letter in rest for letter in letters)


def _words_found(ctx: FeatureContext, texts: Iterable[str], text_ids: Ints) -> tuple[Floats | Ints, ...]:
    """The share and the number of a title's extra words in a text or the block's names, and if a year is."""
    block, words, content = ctx.block, ctx.title_words, ctx.names["content"]
    is_year = words.hashes & 1 > 0
    sought = np.flatnonzero(~words.is_shared | is_year)
    mention_ids, hashes = words.mention_ids[sought], words.hashes[sought]
    in_text = is_among(pair_codes(text_ids[mention_ids], hashes), pair_codes(*hashed_words(texts)))
    names_words = pair_codes(block.block_ids[:, None], content)[content > 0]
    found = sought[in_text | is_among(pair_codes(block.block_ids[mention_ids], hashes), names_words)]
    extra = ctx.count_words(found[~words.is_shared[found]])
    has_year = np.minimum(ctx.count_words(found[is_year[found]]), 1)
    return extra / np.maximum(ctx.count_words(~words.is_shared), 1), np.minimum(extra, 3), has_year


def _flags(prefix: str, flags: type[AliasSource | TitleFlag], bits: np.ndarray) -> Columns:
    bits = np.ascontiguousarray(bits)
    return {f"{prefix}_{name.lower()}": bits & flag.value > 0 for name, flag in flags.__members__.items()}
