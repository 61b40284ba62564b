from dataclasses import replace

import torch

from deixis.model.bundle.manifest import Bundle
from deixis.training.ranker.warm_start import continued_ranker


def test_each_feature_keeps_its_weights_and_a_new_one_starts_at_zero(tiny):
    earlier = Bundle.open(tiny / "bundle")
    old = earlier.preset("default").features
    new = replace(old, pair=("new", *old.pair[::-1]), mention=(*old.mention, "newer"))
    before, after = (continued_ranker(earlier, "default", names).state_dict() for names in (old, new))
    pairs, mentions = len(old.pair), len(old.mention)
    assert not after["alone.pair.weight"][:, 0].any() and not after["alone.nil.0.weight"][:, mentions].any()
    assert torch.equal(
        after["alone.pair.weight"][:, 1 : pairs + 1], before["alone.pair.weight"][:, :pairs].flip(1)
    )
    for layer in ("alone.pair", "together.mention", "judge.correct.0"):
        assert torch.equal(after[f"{layer}.weight"][:, -2:], before[f"{layer}.weight"][:, -2:])
