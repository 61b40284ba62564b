import shutil
from pathlib import Path

import numpy as np
import pytest
import tiny_world
import torch

from deixis.model.bundle.cache import Cache
from deixis.model.bundle.loading import Loader
from deixis.model.bundle.manifest import Bundle
from deixis.model.encoder.packed import read_packed
from deixis.model.linking.calibration import temperature_scaled
from deixis.training import loop
from deixis.training.data.augmentation import STATES, TEMPLATE_FILE
from deixis.training.data.contrasts import CONTRAST_FILES
from deixis.training.data.corpora import BY_NAME, CORPORA, UNWEIGHTED_CORPORA
from deixis.training.encoder.objective import Objective
from deixis.training.kb.from_data.type_labels import NOUNS
from deixis.training.kb.vector_files import import_vectors
from deixis.training.paper.recipe import PaperRecipe
from deixis.training.ranker import thresholds
from deixis.training.ranker.thresholds import fit_inverse_temperature
from deixis.training.recipe import ENTITIES_ONLY, NETWORKS_ONLY, STAGES
from deixis.training.settings import PaperSettings
from deixis.training.stages import DIGESTS


def test_training_learns_to_choose_by_context(tiny, tiny_linker):
    manifest = Bundle.open(tiny / "bundle").manifest
    assert manifest.encoder.name == "tiny-bert"
    assert all(manifest.presets[preset].scores["aida dev F1"] > 90 for preset in ("default", "fast"))
    for kind, deed in tiny_world.KINDS.items():
        (mention,) = tiny_linker.link(f"Then the {kind} Novik {deed}.").mentions
        assert mention.entity.title == f"Novik ({kind})"


def test_an_interrupted_stage_carries_on_to_the_very_same_weights(tiny, tmp_path, monkeypatch):
    saved_steps = []

    def save_or_die(state, path, real=torch.save):
        saved_steps.append(state[0])
        if len(saved_steps) == 4:
            raise KeyboardInterrupt
        real(state, path)

    def stage(folder):
        shutil.copytree(tiny / "work", folder, dirs_exist_ok=True)
        return tiny_world.runner(tiny, folder, pretraining_pieces=8 * 512).result("pretraining")

    unbroken = stage(tmp_path / "unbroken")
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(loop.torch, "save", save_or_die)
    with pytest.raises(KeyboardInterrupt):
        stage(tmp_path / "work")
    assert (stage(tmp_path / "work") / DIGESTS).read_text() == (unbroken / DIGESTS).read_text()
    # Only the step that was cut short was run twice.
    assert saved_steps == [1, 2, 3, 4, 4, 5, 6, 7, 8]


def test_a_longer_run_carries_on_from_a_shorter_one_to_the_weights_of_an_unbroken_one(
    tiny, tmp_path, monkeypatch
):
    def digests(folder, steps):
        shutil.copytree(
            tiny / "work", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.checkpoints")
        )
        stage = tiny_world.runner(tiny, folder, pretraining_pieces=steps * 512).result("pretraining")
        return (stage / DIGESTS).read_text()

    unbroken = digests(tmp_path / "unbroken", 20)
    digests(tmp_path / "work", 10)
    losses, real = [], Objective.loss
    monkeypatch.setattr(Objective, "loss", lambda *arguments: losses.append(1) or real(*arguments))
    assert digests(tmp_path / "work", 20) == unbroken
    # The shorter run's rates were steady for seven steps.
    assert len(losses) == 13


def test_a_stage_runs_again_only_if_what_it_reads_has_changed(tiny, tmp_path):
    world = shutil.copytree(tiny, tmp_path / "world", ignore=shutil.ignore_patterns("cache"))

    def folders(**changes):
        work = tiny_world.runner(world, world / "work", **changes)
        return np.array([work.result(name).name for name in ("kb", "examples", "initial-encoder")])

    before = folders()
    assert (folders(ranker_epochs=1) == before).all()
    assert (folders(synthetic_examples=0) == before).tolist() == [True, False, True]
    with (world / "data" / "corpora" / "gum.jsonl").open("a") as corpus:
        corpus.write('{"text": "Novik", "mentions": [{"start": 0, "end": 5, "title": "Novik (town)"}]}\n')
    assert (folders() == before).tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("table", "key", "value", "rerun"),
    [
        (TEMPLATE_FILE["words"], "role", "glazier", {"examples"}),
        (STATES, "Ohio", ["OH", "O."], {"examples", "pretraining"}),
        (NOUNS, "glazier", 0, {"kb"}),
        (vars(BY_NAME["news"]), "pretraining", 9, {"pretraining"}),
        (vars(UNWEIGHTED_CORPORA[0]), "by_line", True, {"links", "kb", "examples"}),
        (CONTRAST_FILES, "en-more", "Rain in [[Lima]].", {"examples"}),
    ],
    ids=["templates", "states", "type words", "sampling weights", "corpus list", "contrasts"],
)
def test_an_edit_of_a_declarative_file_reruns_the_stages_that_read_it(
    tiny, tmp_path, monkeypatch, table, key, value, rerun
):
    work = shutil.copytree(tiny / "work", tmp_path / "work")

    def folders():
        runner = tiny_world.runner(tiny, work, pretraining_pieces=512)
        return {name: runner.result(name) for name in ("links", "kb", "examples", "pretraining")}

    before = folders()
    monkeypatch.setitem(table, key, value)
    assert {name for name, folder in folders().items() if folder != before[name]} == rerun


def test_every_stage_that_reads_text_depends_on_the_corpus_list():
    stages = (*STAGES, *ENTITIES_ONLY, *NETWORKS_ONLY)
    readers = [stage for stage in stages if {"data", "examples"} & set(stage.inputs)]
    assert readers
    assert all(stage.declarations[0] in (CORPORA, UNWEIGHTED_CORPORA) for stage in readers)


def test_a_killed_threshold_stage_resumes(tiny, tmp_path, monkeypatch):
    def die(*arguments):
        raise KeyboardInterrupt

    work = shutil.copytree(tiny / "work", tmp_path / "work", ignore=shutil.ignore_patterns("thresholds-*"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(thresholds, "_outcomes", die)
        tiny_world.runner(tiny, work).result("thresholds-fast")
    resumed = tiny_world.runner(tiny, work).result("thresholds-fast")
    assert (resumed / DIGESTS).read_text() == (tiny / "work" / resumed.name / DIGESTS).read_text()


def test_a_prepared_work_folder_needs_no_data_but_for_the_stages_that_read_it(deixis, tiny, tmp_path):
    work = shutil.copytree(tiny / "work", tmp_path / "work")
    flags = ["--work", work, "--out", tmp_path / "bundle", "--device", "cpu"]
    assert "entity-features-" in deixis("train", *flags, "--until", "entity-features")
    with pytest.raises(SystemExit, match="needs the data"):
        deixis("train", *flags, "--until", "kb", "--seed", 1)
    with pytest.raises(SystemExit, match="The stages are: links, kb"):
        deixis("train", *flags, "--until", "finishing")


def test_training_starts_from_an_earlier_bundles_encoder_and_heads(deixis, tiny, tmp_path):
    flags = [
        "--data",
        tiny / "data",
        "--out",
        tmp_path / "new",
        "--model",
        tiny / "bundle",
        "--until",
        "initial-encoder",
    ]
    start = Path(deixis("train", *flags).split(" is in ")[1].strip())
    ours, theirs = (read_packed(folder / "encoder.safetensors") for folder in (start, tiny / "bundle"))
    assert all(np.allclose(ours[name], weight, atol=1e-3) for name, weight in theirs.items())
    assert (start / "fast.heads.safetensors").read_bytes() == (
        tiny / "bundle/fast.heads.safetensors"
    ).read_bytes()


def test_gradients_of_shared_rows_are_added_in_one_order(tmp_path):
    torch.manual_seed(0)
    rows, pulls = torch.randint(4, (20_000,)), torch.randn(20_000, 16)
    gradients = set()
    for attempt in range(10):
        table = torch.nn.Embedding(4, 16)
        loop.Trainer(0, "cpu", tmp_path).fit(
            str(attempt),
            {table: 0.1},
            1,
            lambda _, table=table: table.weight,
            lambda weight: (weight[rows] * pulls).sum(),
        )
        gradients.add(table.weight.grad.numpy().tobytes())
    assert len(gradients) == 1
    assert not torch.are_deterministic_algorithms_enabled()


@pytest.mark.parametrize(("right", "inverse_temperature"), [(99, 1), (91, 0.5)])
def test_the_temperature_fits_the_share_of_right_links(right, inverse_temperature):
    assert (
        fit_inverse_temperature(
            [np.array([(0.99, number < right) for number in range(100)]), np.zeros((0, 2))]
        )
        == inverse_temperature
    )
    assert temperature_scaled(np.array([0, 0.3, 0.5, 0.99, 1]), inverse_temperature).round(2).tolist() == [
        0,
        0.3,
        0.5,
        right / 100,
        1,
    ]


def test_the_command_never_overwrites_a_bundle_and_says_what_data_it_lacks(deixis, tiny, tmp_path):
    with pytest.raises(SystemExit, match="exists already"):
        deixis("train", "--data", tiny / "data", "--out", tiny / "bundle")
    with pytest.raises(SystemExit, match=r"entities\.tsv\.xz is missing"):
        deixis("train", "--data", tmp_path, "--out", tmp_path / "bundle")


@pytest.mark.parametrize(("frozen", "vectors"), [(False, "links"), (True, "titles")])
def test_the_papers_model_trains_and_is_served(tiny, load_tiny, tmp_path, frozen, vectors):
    settings = PaperSettings(steps=300, rate=5e-3, frozen=frozen, entity_vectors=vectors)
    loader = Loader(Bundle.open(tiny / "bundle"), Cache(tiny / "cache"))
    corpus = tiny / "data" / "corpora" / "aida-train.jsonl"
    PaperRecipe(corpus, loader, tmp_path / "work", settings, "cpu", tiny / "encoder").train(
        tmp_path / "paper"
    )
    assert (tmp_path / "paper" / "default.encoder.safetensors").exists() != frozen
    linker = load_tiny(tmp_path / "paper", encoder=tiny / "encoder")
    (mention,) = linker.link(tiny_world.SENTENCE, retrieval="dense").mentions
    # A title's vector knows the name without its qualifier. In this world, links show only the topic.
    assert ("Balan" if vectors == "titles" else "(band)") in mention.entity.title
    if vectors == "links":
        senses = [f"Balan ({kind})" for kind in tiny_world.KINDS]
        for kind, deed in tiny_world.KINDS.items():
            (chosen,) = linker.link(f"Then the {kind} Balan {deed}.", candidates=senses).mentions
            assert chosen.entity.title == f"Balan ({kind})"
    assert linker.link(tiny_world.SENTENCE, candidates=["Q9"]).mentions[0].entity.page_id == 9


@pytest.mark.parametrize(
    "content",
    [
        "the\t1 1\nENTITY/Balan (town)\t3 0\nENTITY/Nobody\t0 1\n",
        "\ufeff2 2\r\nthe 1 1\r\n\r\nENTITY/Balan_(town) 3 0\r\n",
        "2 2\nbalan 1 1 \ntown 1 -1 \n",
    ],
)
def test_entity_vectors_come_from_wikipedia2vec_or_fasttext_files(tiny_linker, tmp_path, content):
    (tmp_path / "vectors.txt").write_bytes(content.encode())
    entities = tiny_linker._engine.store.entities
    known, unknown = import_vectors(tmp_path / "vectors.txt", entities)[
        entities.resolve(["Balan (town)", "Novik (band)"])
    ]
    assert (known[:3].tolist(), unknown.any()) == ([1, 0, 0], False)


def test_the_command_trains_the_papers_model_on_imported_vectors(deixis, tiny, load_tiny, tmp_path):
    flags = [
        "--data",
        tiny / "data",
        "--model",
        tiny / "bundle",
        "--encoder",
        tiny / "encoder",
        "--cache-dir",
        tiny / "cache",
    ]
    flags += [
        "--preset",
        "paper",
        "--steps",
        2,
        "--entity-vectors",
        tmp_path / "vectors.txt",
        "--out",
        tmp_path / "paper",
    ]
    (tmp_path / "vectors.txt").write_text("ENTITY/Balan_(town) 3 0\nENTITY/Novik_(town) 1\n")
    with pytest.raises(SystemExit, match="line 2: expected a name and 2 numbers"):
        deixis("train", *flags)
    (tmp_path / "vectors.txt").write_text("ENTITY/Balan_(town) 3 0\n")
    deixis("train", *flags)
    store = load_tiny(tmp_path / "paper")._engine.store
    contexts = store.vectors[store.entities.resolve(["Balan (town)", "Novik (band)"])][:, :2] * 2**0.5
    assert contexts.round(2).tolist() == [[1, 0], [0, 0]]
