"""The pretrained BERT that a bundle builds on, fetched from Hugging Face or read from a folder."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from deixis._arrays import Floats
from deixis._errors import BundleError
from deixis._files import file_digest

FILES = ("config.json", "vocab.txt", "model.safetensors")
# From our names for a layer's parts to those in the file. `attend` is three matrices side by side.
LAYER_PARTS = {
    "attend": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "mix_norm": ("attention.output.LayerNorm",),
    "widen": ("intermediate.dense",),
    "narrow": ("output.dense",),
    "narrow_norm": ("output.LayerNorm",),
}


@dataclass(frozen=True)
class BaseEncoder:
    # A Hugging Face model's name, or a folder that holds its files.
    name: str
    revision: str | None
    sha256: dict[str, str]

    def in_folder(self, folder: Path | None) -> "BaseEncoder":
        """This encoder, read from a user's copy if they name one."""
        if folder and not folder.is_dir():
            raise BundleError(
                f"The encoder folder {folder} does not exist. It must hold {self.name}'s files."
            )
        return replace(self, name=str(folder or self.name))

    def fetch(self) -> Path:
        """A folder with the encoder's files, checked against those that the bundle was trained on."""
        folder = Path(self.name) if Path(self.name).is_dir() else self._download()
        for name in FILES:
            if not (folder / name).is_file():
                raise BundleError(f"The base encoder in {folder} has no {name}. It needs {', '.join(FILES)}.")
            if name in self.sha256 and file_digest(folder / name) != self.sha256[name]:
                raise BundleError(
                    f"{folder / name} is not the file that this model was trained on. "
                    f"Delete it, and download revision {self.revision} of the base encoder again."
                )
        return folder

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            paths = [hf_hub_download(self.name, name, revision=self.revision) for name in FILES]
        # The hub's client raises the errors of several HTTP libraries, with no common base.
        except Exception as error:
            raise BundleError(
                f"Cannot download the base encoder {self.name} from Hugging Face "
                f"({type(error).__name__}: {error}). "
                "Check the network, or copy its files to this machine and name their folder with --encoder."
            ) from error
        return Path(paths[0]).parent


def read_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config


def read_weights(folder: Path, updates: Path | None = None) -> dict[str, Floats]:
    """The weights under our names, with a fine-tuned model's updates merged in."""
    stored = {
        name.removeprefix("bert.").replace(".gamma", ".weight").replace(".beta", ".bias"): weight
        for name, weight in safetensors.numpy.load_file(folder / "model.safetensors").items()
    }
    weights = {name: weight for name, weight in stored.items() if name.startswith("classifier.")}
    weights["words.weight"] = stored["embeddings.word_embeddings.weight"]
    # Every piece is of the first segment.
    segment = stored["embeddings.token_type_embeddings.weight"][0]
    weights["positions.weight"] = stored["embeddings.position_embeddings.weight"] + segment
    for kind in ("weight", "bias"):
        weights[f"norm.{kind}"] = stored[f"embeddings.LayerNorm.{kind}"]
        for layer in range(read_config(folder)["num_hidden_layers"]):
            for ours, theirs in LAYER_PARTS.items():
                parts = [stored.pop(f"encoder.layer.{layer}.{name}.{kind}") for name in theirs]
                weights[f"layers.{layer}.{ours}.{kind}"] = np.concatenate(parts)
    changes = safetensors.numpy.load_file(updates) if updates else {}
    for name, change in changes.items():
        part, _, kind = name.rpartition(".")
        if kind == "up":
            weights[f"{part}.weight"] += change.astype(np.float32) @ changes[f"{part}.down"].astype(
                np.float32
            )
        elif kind != "down":
            weights[name] = change.astype(np.float32)
    return weights
