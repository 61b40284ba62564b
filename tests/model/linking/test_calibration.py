from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deixis.model.detection.mentions import ATTRIBUTES, DETECTED, Mentions
from deixis.model.linking.blocks import make_blocks
from deixis.model.linking.calibration import calibrated
from deixis.model.linking.candidates import Pairs, best_first
from deixis.model.linking.scorers import Scores


def test_a_score_that_rounded_to_one_stays_under_a_threshold_of_one():
    zero, one = np.zeros(1, int), np.ones(1, np.float32)
    mentions = Mentions(
        zero, zero + 5, zero + DETECTED, one, one[:, None], one[:, None], np.zeros(1, ATTRIBUTES)
    )
    aliases = SimpleNamespace(lookup=lambda names: (None, None))
    ((_, block),) = make_blocks("Paris", mentions, aliases, "hybrid", [None], one > 0)
    ((ranked,),) = calibrated(block, Pairs(zero, zero, None, None, None), Scores(one, one, one), 1, 1)
    assert 0.999 < ranked.scores[0] < 1


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(allow_nan=False, width=32) | st.just(1.0))))
def test_pairs_are_ordered_by_mention_and_falling_score_with_ties_as_they_come(pairs):
    mentions, scores = np.array(pairs).reshape(-1, 2).T
    assert best_first(mentions.astype(int), scores + 0).tolist() == np.lexsort((-scores, mentions)).tolist()
