"""Each small network gives the same in ONNX Runtime, which serves it, as in torch, which trains it."""

from functools import partial

import numpy as np
import pytest
import torch

from deixis.index.vectors import CONTEXT_DIMENSIONS
from deixis.model.detection.span_head import span_logits
from deixis.model.linking.description_encoder import BAGS, description_encoder_spec, encode_bags
from deixis.model.linking.entity_head import LONGEST_TOKENS, project
from deixis.model.linking.features.inputs import ALL_FEATURES
from deixis.model.linking.heads import heads_spec
from deixis.model.linking.ranker import RankerInput, rank, ranker_spec
from deixis.model.runtime.networks.in_onnx import onnx_runner
from deixis.model.runtime.networks.in_torch import TorchNetwork
from deixis.model.runtime.networks.operations import CURRENT_SIZES

pytestmark = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda:0", marks=pytest.mark.gpu)])
WIDTH, TOKENS, LONGEST_WORDS = 32, 3 * LONGEST_TOKENS, CURRENT_SIZES.longest_span_words


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def agreed(spec, forward, inputs, device):
    network = TorchNetwork(spec).eval()
    weights = {name: 0.1 * noise(*shape) for name, shape in spec.shapes.items()}
    network.load_state_dict({name: torch.from_numpy(weight) for name, weight in weights.items()})
    served, trained = onnx_runner(weights, forward)(*inputs), network.to(device).runner(forward)(*inputs)
    for one, other in zip(served, trained, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-4, strict=True)
    return served


@pytest.mark.parametrize("words", [0, 1, LONGEST_WORDS, 30])
def test_the_detection_head(device, words):
    inputs = noise(TOKENS, WIDTH), 2 * np.arange(words), 2 * np.arange(words) + 1
    (logits,) = agreed(heads_spec(WIDTH), lambda *given: [span_logits(*given)], inputs, device)
    assert logits.shape == (words, LONGEST_WORDS, 2)


@pytest.mark.parametrize("indices", [[], [(0, 1, 1), (0, 5, 9), (0, 2, TOKENS - 1)]])
def test_the_entity_head(device, indices):
    inputs = noise(TOKENS, WIDTH), np.array(indices, int).reshape(-1, 3), noise(len(indices), 128)
    queries, *_ = agreed(heads_spec(WIDTH), lambda *x: list(vars(project(*x)).values()), inputs, device)
    assert queries.shape == (len(indices), 256)


@pytest.mark.parametrize("segment_ids", [[], [3], np.arange(5).repeat(6)], ids=["no pair", "one", "many"])
def test_the_ranker_whose_probabilities_add_up(device, segment_ids):
    segment_ids = np.array(segment_ids, int)
    inputs = RankerInput(
        # One of them is a weight.
        mention_features=abs(noise(6, len(ALL_FEATURES.mention))),
        queries=noise(6, CONTEXT_DIMENSIONS),
        documents=np.array([0, 0, 0, 0, 0, 1]),
        same_name=np.array([0, 1, 2, 0, 3, 0]),
        antecedents=np.array([[-1, -1]] * 4 + [[1, 2], [-1, -1]]),
        proposals=np.array([[0, 4], [0, 9], [5, 9], [10, 12], [0, 0], [0, 5]]),
        span_features=noise(6, len(ALL_FEATURES.span)),
        pair_mentions=segment_ids,
        pair_entities=np.arange(len(segment_ids)) % 11,
        pair_features=noise(len(segment_ids), len(ALL_FEATURES.pair)),
        pair_vectors=noise(len(segment_ids), CONTEXT_DIMENSIONS) / 11,
    )

    def forward(net, *given):
        verdict = rank(net, ALL_FEATURES, RankerInput(*given))
        return [*verdict.second, verdict.spans]

    pairs, nil, _ = agreed(ranker_spec(ALL_FEATURES), forward, inputs, device)
    assert np.exp(nil) + np.bincount(segment_ids, np.exp(pairs), 6) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("predicts_types", [True, False])
@pytest.mark.parametrize("bags", [[], [0, 0, 2, 4]], ids=["no known word", "some"])
def test_the_description_encoder(device, bags, predicts_types):
    bags = np.array(bags, int)
    inputs = np.arange(len(bags)), bags, np.bincount(bags, minlength=2 * BAGS)
    forward = partial(encode_bags, predicts_types=predicts_types)
    contexts, *types = agreed(description_encoder_spec(9, predicts_types), forward, inputs, device)
    assert np.linalg.norm(contexts, axis=1) == pytest.approx([1, 1])
    assert len(types) == predicts_types
