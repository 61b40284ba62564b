"""The detection head: how likely each run of words is to be a name, or a concept."""

import numpy as np
import torch
from torch import Tensor, nn

from deixis._shared.arrays import Bools, Floats
from deixis.model.text.windows import Window

LONGEST_WORDS = 14
HIDDEN = 96
NAME, CONCEPT = range(2)
# Nearly every run of words is neither.
PRIOR_LOGIT = -6.0


class SpanHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.from_first, self.from_last = nn.Linear(width, 2 * HIDDEN), nn.Linear(width, HIDDEN)
        self.lengths = nn.Parameter(torch.zeros(LONGEST_WORDS, HIDDEN))
        self.score = nn.Linear(HIDDEN, 2)
        nn.init.constant_(self.score.bias, PRIOR_LOGIT)

    def forward(self, states: Tensor, firsts: Tensor, lasts: Tensor) -> Tensor:
        """At [w, n], the logits of word w with the n words after it. A word is a first and a last piece."""
        opening, inner = self.from_first(states[firsts]).chunk(2, dim=1)
        closing, inside = (_ahead(rows) for rows in (self.from_last(states[lasts]), inner))
        sizes = torch.arange(1, LONGEST_WORDS + 1, dtype=inner.dtype, device=states.device)[:, None]
        hidden = opening[:, None] + closing + self.lengths.to(inner.dtype)
        hidden = hidden.addcdiv(inside.cumsum(dim=1, dtype=inner.dtype), sizes)
        logits: Tensor = self.score(hidden.relu())
        return logits.float()


def _ahead(rows: Tensor) -> Tensor:
    padded = nn.functional.pad(rows, (0, 0, 0, LONGEST_WORDS))
    return torch.stack([padded[extra : extra + len(rows)] for extra in range(LONGEST_WORDS)], dim=1)


def possible_spans(follows_break: Bools) -> Bools:
    """In the head's shape: the runs that lie within these words and cross no break."""
    stretch = np.cumsum(follows_break)
    ahead = np.arange(len(stretch))[:, None] + np.arange(LONGEST_WORDS)
    is_possible: Bools = np.append(stretch, np.full(LONGEST_WORDS, -1))[ahead] == stretch[:, None]
    return is_possible


def likely_spans(window: Window, probabilities: Floats, least: float) -> Floats:
    """Rows of (start, end, probability), the likeliest first. They may overlap."""
    is_possible = possible_spans(window.follows_break[window.opens_word])
    firsts, extras = np.nonzero((probabilities > least) & is_possible)
    starts, ends = window.word_ranges()
    spans = np.column_stack([starts[firsts], ends[firsts + extras], probabilities[firsts, extras]])
    return spans[np.argsort(-spans[:, 2], kind="stable")]
