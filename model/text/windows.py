"""Tokenizes text into overlapping windows that keep each token's character offsets."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import regex
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from deixis._shared.arrays import Bools, Ints
from deixis.index.store import Store
from deixis.model.text.addresses import without_addresses, without_paths
from deixis.model.text.casing import Recaser
from deixis.model.text.shapes import SHAPE_STEP, blended, token_shapes

WINDOW_TOKENS = 254
OVERLAP_TOKENS = 32

PLAIN_PUNCTUATION = str.maketrans("’‘ʼ`´“”„«»‐‑", "'''''\"\"\"\"\"--")
# BERT's own cleaning would delete controls and so join the words on either side.
NOT_TEXT = regex.compile(r"(?![\r\n\t])[\p{Cc}\p{Co}\u200b\ufeff\ufffd\ufe0f]")
# BERT reads emoji as [UNK], which it takes for a name. They become tabs, which separate names.
EMOJI = regex.compile(r"[\p{Emoji_Presentation}\u2600-\u27bf\U0001f000-\U0001faff]")
COMBINING_MARKS = regex.compile(r"\p{M}+")


@dataclass(frozen=True)
class Window:
    """One encoder input. Its arrays have an item for each token, [CLS] and [SEP] included."""

    tokens: Ints
    starts: Ints
    ends: Ints
    is_word_start: Bools
    follows_break: Bools
    # Windows overlap. A mention belongs to the one whose core, a range of the text, holds its start.
    core_start: int
    core_end: int

    def __len__(self) -> int:
        return len(self.tokens)

    def in_core(self, starts: Ints) -> Bools:
        return (starts >= self.core_start) & (starts < self.core_end)

    def token_ranges(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """The range of tokens that each character range overlaps, or the next token if there is none."""
        firsts = 1 + np.searchsorted(self.ends[1:-1], starts, side="right")
        return firsts, np.maximum(firsts + 1, 1 + np.searchsorted(self.starts[1:-1], ends))

    def word_tokens(self) -> Ints:
        """Two rows: each word's first token, and its last."""
        firsts = self.is_word_start.nonzero()[0]
        return np.array([firsts, np.concatenate([firsts, [len(self) - 1]])[1:] - 1])

    def word_ranges(self) -> tuple[Ints, Ints]:
        firsts, lasts = self.word_tokens()
        return self.starts[firsts], self.ends[lasts]


NO_SPANS = np.zeros((0, 2), np.int64)


@dataclass(frozen=True)
class Passage:
    """The input of the encoder and the heads: a window, the caller's spans and the dictionary matches."""

    text: str
    window: Window
    spans: Ints = field(default_factory=lambda: NO_SPANS)
    dictionary_matches: Ints = field(default_factory=lambda: NO_SPANS)
    # For training: gold spans to add to the proposals.
    extra_spans: Ints = field(default_factory=lambda: NO_SPANS)
    # An unlikely span is still ranked if it is an alias in this store.
    store: Store | None = None
    # The minimum probability of a concept's span, if concepts are wanted.
    concept_threshold: float | None = None


class WindowTokenizer:
    # Later windows start with this much of the document's opening, which tells what it is about.
    lead_tokens = 24
    # No name runs over a tab or an empty line.
    hard_break = regex.compile(r"\t|[\u2028\u2029]|\n[ \r]*+\n")

    def __init__(self, vocabulary: Path, lower_case: bool, hides_paths: bool = False) -> None:
        self._hides_paths = hides_paths
        self._tokenizer = Tokenizer(models.WordPiece.from_file(str(vocabulary), unk_token="[UNK]"))
        cleaning = normalizers.BertNormalizer(lowercase=lower_case, strip_accents=lower_case)
        self._tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), cleaning])
        # Otherwise a symbol turns the name that it touches into [UNK].
        symbols = pre_tokenizers.Split(Regex(r"[\p{S}\p{Cn}]"), "isolated")
        self._tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.BertPreTokenizer(), symbols])
        self._open, self._close = (self._tokenizer.token_to_id(mark) for mark in ("[CLS]", "[SEP]"))
        self.mask: int = self._tokenizer.token_to_id("[MASK]") or self._tokenizer.token_to_id("[UNK]")

    def with_special_tokens(self, tokens: list[int]) -> list[int]:
        return [self._open, *tokens, self._close]

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self._tokenizer.encode_batch_fast(texts)]

    def is_word(self, word: str) -> bool:
        """Whether the word is a single token of the vocabulary."""
        return len(self._tokenizer.encode(word).ids) == 1

    def windows(self, text: str, recaser: Recaser | None = None) -> list[Window]:
        """Split the text into windows whose cores cover it exactly once. Blank text gives one window."""
        text = self._readable(text)
        # Unlike `encode`, the batch form lets other threads run.
        (encoding,) = self._tokenizer.encode_batch([text])
        tokens: Ints = np.array(encoding.ids, np.int64)
        starts, ends = np.fromiter(chain.from_iterable(encoding.offsets), np.int64).reshape(-1, 2).T
        # A composed letter's offsets leave out the marks that went into it.
        marks = {match.start(): match.end() for match in COMBINING_MARKS.finditer(text)}
        for token in np.flatnonzero(np.isin(ends, list(marks))) if marks else ():
            ends[token] = marks[ends[token]]
        ends = np.maximum.accumulate(ends)
        is_word_start = np.diff(np.array(encoding.word_ids, np.int64), prepend=-1) != 0
        follows_break = np.zeros(len(tokens) + 1, bool)
        break_ends = [match.end() for match in self.hard_break.finditer(text)]
        follows_break[np.searchsorted(starts, break_ends)] = True
        tokens = self._inputs(text, tokens, starts, ends)
        if recaser and (usual := recaser.with_capitals(text)) != text:
            # The usual case is only a guess. Taken for the writer's, it makes names of rare words.
            tokens = blended(tokens, token_shapes(usual, starts, ends))

        ranges = list(_token_ranges(is_word_start))
        boundaries = [int(starts[(low + high) // 2]) for (_, high), (low, _) in pairwise(ranges)]
        windows = []
        for (low, high), core_start, core_end in zip(
            ranges, [0, *boundaries], [*boundaries, len(text)], strict=True
        ):
            lead = [*tokens[: self.lead_tokens], self._close] if low and self.lead_tokens else []
            head = np.array([self._open, *lead], np.int64)
            window = Window(
                tokens=np.concatenate([head, tokens[low:high], [self._close]]),
                starts=_pad(starts[low:high], len(head)),
                ends=_pad(ends[low:high], len(head)),
                is_word_start=_pad(is_word_start[low:high], len(head)),
                follows_break=_pad(follows_break[low:high], len(head)),
                core_start=core_start,
                core_end=core_end,
            )
            windows.append(window)
        return windows

    def _readable(self, text: str) -> str:
        """Normalise the text without changing its length, so that every offset still holds."""
        text = without_paths(text) if self._hides_paths else text
        return EMOJI.sub("\t", NOT_TEXT.sub(" ", without_addresses(text).translate(PLAIN_PUNCTUATION)))

    def _inputs(self, text: str, tokens: Ints, starts: Ints, ends: Ints) -> Ints:
        return tokens + SHAPE_STEP * token_shapes(text, starts, ends)


def _pad(column: np.ndarray, before: int) -> np.ndarray:
    """Pad with zeros. `np.pad` is slow on small arrays."""
    padded = np.zeros(before + len(column) + 1, column.dtype)
    padded[before:-1] = column
    return padded


def _token_ranges(is_word_start: Bools) -> Iterator[tuple[int, int]]:
    """Token ranges of about equal length, so that no window has too little context."""
    low, total = 0, len(is_word_start)
    while total - low > WINDOW_TOKENS:
        windows_left = -(-(total - low - OVERLAP_TOKENS) // (WINDOW_TOKENS - OVERLAP_TOKENS))
        high = low + OVERLAP_TOKENS + -(-(total - low - OVERLAP_TOKENS) // windows_left)
        yield low, high
        low = high - OVERLAP_TOKENS
        # Start at a word boundary, if one is near.
        low += int(np.argmax(is_word_start[low : low + OVERLAP_TOKENS // 4]))
    yield low, total
