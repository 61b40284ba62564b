"""The ranking step gives a block the same answer alone, joined with others, and in the GPU's form."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from fake_cuda import FakeCuda

from deixis import CustomEntity, Document, Span
from deixis._bench.documents import sample_documents
from deixis._shared.options import Options
from deixis.model.bundle.manifest import Bundle
from deixis.model.bundle.networks import Networks
from deixis.model.linking import ranking
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import find_candidates
from deixis.model.linking.features.inputs import ALL_FEATURES, ranker_input
from deixis.model.linking.ranking import BlockStep, rank_blocks
from deixis.model.pipeline import link_document
from deixis.model.request import checked_request
from deixis.model.runtime.steps import finish

TEXTS = [document.text for document in sample_documents(5)]
DOCUMENTS = [
    *(Document(text[:length]) for text, length in zip(TEXTS, (60, 200, 500, 900, 2000), strict=True)),
    Document(TEXTS[0] + " ".join(TEXTS)),
    Document("The European Space Agency (ESA) met in Salem, Ore. in 1999. ESA left."),
    Document("ESA, Salem and the 1999 Tour de France."),
    Document("Paris met Texas in Paris.", candidates=["Paris,_Texas", "Paris_Hilton", "Texas"]),
    Document("Paris met Texas.", spans=[Span(0, 5, ["Paris"]), Span(10, 15, [])]),
    Document("Paris met Texas.", candidates=[]),
]


def block_steps(engine, documents, **options):
    steps = []

    def answer(step):
        steps.append(step)
        return engine.backend.answer(step)

    for document in documents:
        finish(link_document(engine, checked_request(engine, document, Options(**options))), answer)
    return [step for step in steps if isinstance(step, BlockStep)]


@pytest.fixture(scope="module")
def steps(linker):
    return block_steps(linker._engine, DOCUMENTS)


def assert_same(ones, others):
    assert list(map(len, ones)) == list(map(len, others))
    for one, other in zip(
        *([item for block in side for item in block] for side in (ones, others)), strict=True
    ):
        assert (one.start, one.end, one.given, one.is_name) == (
            other.start,
            other.end,
            other.given,
            other.is_name,
        )
        assert one.rows[:1].tolist() == other.rows[:1].tolist()
        assert sorted(one.rows) == sorted(other.rows)
        np.testing.assert_allclose(one.scores, other.scores, atol=1e-4)


def test_no_feature_depends_on_the_other_blocks(linker, steps):
    def inputs(block, neighbours):
        store = linker._engine.store
        return ranker_input(block, find_candidates(block, neighbours, store), store, ALL_FEATURES)

    blocks, neighbours = [step.block for step in steps], linker._engine.backend.neighbours(steps)
    alone, joined = (
        list(map(inputs, blocks, neighbours)),
        inputs(Block.join(blocks), np.concatenate(neighbours)),
    )
    assert len(blocks) > len(DOCUMENTS)
    for kind, names in vars(ALL_FEATURES).items():
        expected = np.concatenate([getattr(one, f"{kind}_features") for one in alone])
        is_same = np.isclose(getattr(joined, f"{kind}_features"), expected, atol=1e-5).all(axis=0)
        assert [name for name, same in zip(names, is_same, strict=True) if not same] == []


@pytest.mark.filterwarnings("error:There is a performance drop")
@pytest.mark.parametrize("device", ["cpu", "fake cuda", pytest.param("cuda:0", marks=pytest.mark.gpu)])
def test_the_gpus_form_gives_the_cpus_links(linker, steps, monkeypatch, device):
    engine, joined = linker._engine, []
    custom = Document("Quorvane met Texas.", candidates=[CustomEntity("q", "Quorvane"), "Texas"])
    others = block_steps(engine, [custom]) + block_steps(engine, DOCUMENTS[-1:], retrieval="aliases")
    steps = [*steps, *others, *others]
    neighbours = engine.backend.neighbours(steps)
    expected = rank_blocks(steps, neighbours)

    monkeypatch.setattr(ranking, "MIN_BLOCKS_ON_DEVICE", 2)
    monkeypatch.setattr(
        Block, "join", lambda blocks, join=Block.join: joined.append(len(blocks)) or join(blocks)
    )
    with FakeCuda() if device == "fake cuda" else nullcontext():
        networks = Networks(Bundle.open(None), None, False, None)
        scorer = networks.scorer_on_device("default", device.replace("fake cuda", "cuda:0"))
        on_device = replace(engine.components().ranking, on_device=scorer)
        assert_same(rank_blocks([replace(step, ranking=on_device) for step in steps], neighbours), expected)
    # The custom entities' store, the other retrieval mode, and at least two sizes.
    assert sum(count > 1 for count in joined) >= 4
