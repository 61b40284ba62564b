"""The features that have a value for each mention."""

import numpy as np

from deixis._shared.languages import ENGLISH
from deixis.index.entity_types import MENTION_TYPES
from deixis.index.title_tokens import shared_words
from deixis.model.linking.antecedents import NONE
from deixis.model.linking.features.context import FeatureContext, is_among
from deixis.model.linking.features.registry import Columns, Registry, log_count

MENTION_FEATURES = Registry()


@MENTION_FEATURES.group(
    characters="The name's length in characters.",
    is_upper="The name is all in capitals.",
    is_lower="The name is all in lower case.",
    is_capitalised="The name starts with a capital.",
    has_digit="The name has a digit.",
    is_restricted="The caller gave the mention a candidate list.",
    is_dense_only="Candidates come from the index alone.",
    is_aliases_only="Candidates come from the alias table alone.",
    words="The name's length in words.",
)
def _form(ctx: FeatureContext) -> Columns:
    block, names = ctx.block, ctx.block.names
    return {
        "characters": np.array([min(len(name), 30) / 15 for name in names]),
        "is_upper": np.array([name.isupper() for name in names]),
        "is_lower": np.array([name.islower() for name in names]),
        "is_capitalised": np.array([name[:1].isupper() for name in names]),
        "has_digit": np.array([any(map(str.isdigit, name)) for name in names]),
        "is_restricted": block.is_restricted,
        "is_dense_only": np.full(len(names), block.retrieval == "dense"),
        "is_aliases_only": np.full(len(names), block.retrieval == "aliases"),
        "words": np.minimum(ctx.names["length"], 6) / 3,
    }


@MENTION_FEATURES.group(
    ends_antecedent="The name and its nearest antecedent have the same last word.",
    starts_antecedent="The name and that antecedent have the same first word.",
    abbreviates_antecedent="The name has a word that the antecedent lacks, as an acronym does.",
    **{f"type_{kind.lower()}": f"The probability that the mention is a {kind}." for kind in MENTION_TYPES},
    **{f"antecedent_{kind.lower()}": "The same for its antecedent." for kind in MENTION_TYPES},
    has_antecedent="The document has a longer name that the mention may be short for.",
    has_second_antecedent="The document has two different such names.",
)
def _types_and_antecedents(ctx: FeatureContext) -> Columns:
    block, names = ctx.block, ctx.names
    nearest, second = block.antecedents.T
    has_longer, longer = nearest != NONE, names.take(nearest)
    name_ids, slots = names["content"].nonzero()
    is_shared = shared_words(names["content"][name_ids, slots], longer, name_ids)
    shared = np.bincount(name_ids, is_shared, len(block))
    return {
        "ends_antecedent": has_longer & (longer["last"] == names["last"]),
        "starts_antecedent": has_longer & (longer["first"] == names["first"]),
        "abbreviates_antecedent": has_longer & (shared < names["bare_count"]),
        **{f"type_{kind.lower()}": block.types[:, i] for i, kind in enumerate(MENTION_TYPES)},
        **{
            f"antecedent_{k.lower()}": block.types[nearest, i] * has_longer
            for i, k in enumerate(MENTION_TYPES)
        },
        "has_antecedent": has_longer,
        "has_second_antecedent": second != NONE,
    }


@MENTION_FEATURES.group(
    context_norm="The norm of the query's context half: how confident the entity head is.",
    name_norm="The norm of the query's name half: how much the spelling should count.",
)
def _query(ctx: FeatureContext) -> Columns:
    norms = np.linalg.norm(ctx.block.queries.reshape(len(ctx.names), 2, -1), axis=2) / 20
    return {"context_norm": norms[:, 0], "name_norm": norms[:, 1]}


@MENTION_FEATURES.group(
    name_links="How often the name is a link in Wikipedia.",
    name_news="How often the name is labelled in news.",
    outside_links_share="The share of those links that lead outside the store.",
    outside_news_share="The share of those labels that do.",
    lower_case_share="The share of those links that are in lower case.",
)
def _usage(ctx: FeatureContext) -> Columns:
    totals, outside = ctx.pairs.totals, ctx.pairs.outside
    return {
        **{f"name_{count}": log_count(totals[count]) for count in ("links", "news")},
        **{f"outside_{count}_share": outside[count] / (totals[count] + 0.5) for count in ("links", "news")},
        "lower_case_share": totals["lower_case"] / (totals["links"] + 0.5),
    }


@MENTION_FEATURES.group(
    text_length="The length of the document.",
    is_defined="The name appears somewhere in brackets right after its antecedent.",
    follows_antecedent="The nearest antecedent comes before the mention.",
)
def _document(ctx: FeatureContext) -> Columns:
    block, nearest = ctx.block, ctx.block.antecedents[:, 0]
    gaps = block.starts - block.ends[nearest]
    adjacent = np.flatnonzero((nearest != NONE) & (gaps > 0) & (gaps <= 4)).tolist()
    defined = [i for i in adjacent if "(" in block.texts[i][block.ends[nearest[i]] : block.starts[i]]]
    return {
        "text_length": log_count(np.minimum(list(map(len, block.texts)), 4000) / 20),
        "is_defined": is_among(ctx.name_codes, ctx.name_codes[defined]),
        "follows_antecedent": (nearest != NONE) & (block.starts[nearest] < block.starts),
    }


@MENTION_FEATURES.group(
    is_foreign="The text is in another language that the model reads.",
    is_german="That language is German, where every noun has a capital.",
    vote_weight="The mention's weight in the others' coherence: low for an unlikely or outscored span.",
)
def _language_and_weight(ctx: FeatureContext) -> Columns:
    block, language = ctx.block, ctx.store.language
    return {
        "is_foreign": np.full(len(block.names), language != ENGLISH),
        "is_german": np.full(len(block.names), language == "de"),
        "vote_weight": block.span_probability * np.where(block.attributes["is_outscored"], 0.25, 1),
    }
