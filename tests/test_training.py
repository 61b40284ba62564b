import pytest
import tiny_world
import torch

from deixis import InputError
from deixis.model.bundle import Bundle
from deixis.model.training import loop


def test_training_learns_to_choose_by_context(tiny, tiny_linker):
    assert Bundle.open(tiny / "bundle").manifest.scores["aida dev F1"] > 90
    for kind, deed in tiny_world.KINDS.items():
        (mention,) = tiny_linker.link(f"Then the {kind} Novik {deed}.").mentions
        assert mention.entity.title == f"Novik ({kind})"


def test_an_interrupted_run_carries_on_to_the_very_same_bundle(tiny, tmp_path, monkeypatch):
    saves = []

    def save_or_die(*arguments, real=torch.save):
        saves.append(1)
        if len(saves) == 4:
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(loop.torch, "save", save_or_die)
    with pytest.raises(KeyboardInterrupt):
        tiny_world.recipe(tiny, tmp_path / "work").train(tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()
    resumed = tiny_world.recipe(tiny, tmp_path / "work").train(tmp_path / "bundle")
    assert resumed == Bundle.open(tiny / "bundle").manifest
    settings = resumed.training
    epochs = sum(settings[f"{stage}_epochs"] for stage in ("pretraining", "detector", "ranker"))
    assert len(saves) == 1 + epochs + 5 * settings["tuning_epochs"]


def test_a_work_folder_is_not_reused_with_other_settings(tiny, tmp_path):
    with pytest.raises(InputError, match="other settings"):
        tiny_world.recipe(tiny, tiny / "work", seed=1).train(tmp_path / "bundle")


def test_the_command_never_overwrites_a_bundle_and_says_what_data_it_lacks(deixis, tiny, tmp_path):
    with pytest.raises(SystemExit, match="exists already"):
        deixis("train", "--data", tiny / "data", "--out", tiny / "bundle")
    with pytest.raises(SystemExit, match=r"entities\.tsv\.xz is missing"):
        deixis("train", "--data", tmp_path, "--out", tmp_path / "bundle")
