"""Starts a ranker from an earlier model's, which may have read other features."""

import safetensors.torch
import torch

from deixis.model.bundle.manifest import Bundle, preset_file
from deixis.model.linking.ranker import FeatureNames, ranker_spec
from deixis.model.runtime.networks.in_torch import TorchNetwork

# The layers that read features, and the kinds that their inputs start with. Other columns follow those.
FEATURE_INPUTS = {
    "alone.pair": ("pair",),
    **{f"{name}.{part}": ("mention",) for name in ("alone", "together") for part in ("mention", "nil.0")},
    "judge.correct.0": ("span", "mention", "pair"),
}


def continued_ranker(earlier: Bundle, preset: str, features: FeatureNames) -> TorchNetwork:
    """A new feature starts with weights of zero."""
    weights = safetensors.torch.load_file(earlier.path(preset_file(preset, "ranker")))
    for layer, kinds in FEATURE_INPUTS.items():
        old, new = (
            [(kind, name) for kind in kinds for name in getattr(names, kind)]
            for names in (earlier.preset(preset).features, features)
        )
        weight = weights[f"{layer}.weight"]
        by_feature = dict(zip(old, weight.T, strict=False))
        columns = [by_feature.get(feature, torch.zeros_like(weight[:, 0])) for feature in new]
        weights[f"{layer}.weight"] = torch.column_stack([*columns, weight[:, len(old) :]])
    ranker = TorchNetwork(ranker_spec(features))
    ranker.load_state_dict(weights)
    return ranker
