"""What the features are computed from. Whatever several groups need is worked out once, at its first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from deixis._shared.arrays import Bools, Floats, Ints
from deixis.index.aliases import pair_codes
from deixis.index.store import Store
from deixis.index.title_tokens import CONTENT_WORDS, Hashes, TitleTokens, shared_words, title_tokens
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import Pairs
from deixis.model.linking.pair_vectors import PairVectors


class TitleWords(NamedTuple):
    """The content words of all the candidates' titles."""

    pair_ids: Ints
    mention_ids: Ints
    hashes: Hashes
    # Whether the word comes before the title's qualifier, and whether the mention's name has it too.
    is_bare: Bools
    is_shared: Bools


@dataclass(frozen=True)
class FeatureContext:
    block: Block
    pairs: Pairs
    store: Store
    vectors: PairVectors

    @cached_property
    def names(self) -> TitleTokens:
        return title_tokens(self.block.names)

    @cached_property
    def name_codes(self) -> Ints:
        """Equal for the mentions of one block that have the same words."""
        return pair_codes(self.block.block_ids, self.names["words"])

    @cached_property
    def titles(self) -> TitleTokens:
        return self.store.title_tokens[self.pairs.entities]

    @cached_property
    def title_words(self) -> TitleWords:
        content = self.titles["content"].ravel()
        indices = np.flatnonzero(content > 0)
        pair_ids = indices // CONTENT_WORDS
        mention_ids, hashes = self.pairs.mentions[pair_ids], content[indices]
        is_bare = indices - pair_ids * CONTENT_WORDS < self.titles["bare_count"][pair_ids]
        return TitleWords(
            pair_ids, mention_ids, hashes, is_bare, shared_words(hashes, self.names, mention_ids)
        )

    def count_words(self, chosen: Bools | Ints) -> Ints:
        """For each pair, how many of the chosen `title_words` it has."""
        return np.bincount(self.title_words.pair_ids[chosen], minlength=len(self.titles))

    @cached_property
    def topic_weights(self) -> Floats:
        """Each mention's weight in its block's topic."""
        block = self.block
        weights = block.span_probability * ~block.attributes["is_outscored"]
        shares: Floats = weights / np.maximum(block.block_sums(weights), 1e-6)[block.block_ids]
        return shares


def is_among(values: Ints, known: Ints) -> Bools:
    """As `np.isin`, which is slow on small arrays."""
    ordered = np.append(np.sort(known), np.iinfo(np.int64).max)
    found: Bools = ordered[ordered.searchsorted(values)] == values
    return found
