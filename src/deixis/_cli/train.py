"""`deixis train`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Option

from deixis._cli import options
from deixis._errors import InputError
from deixis.model.training.settings import Settings


def train(
    data: Annotated[Path, Option(help="The folder that holds wikipedia/ and corpora/.")],
    out: Annotated[Path, Option(help="A new folder for the bundle.")],
    work: Annotated[
        Path | None,
        Option(help="For checkpoints. The same command carries on from them.", show_default="OUT.work"),
    ] = None,
    name: Annotated[str, Option(help="The model's name in replies.")] = Settings.name,
    seed: Annotated[int, Option(min=0)] = Settings.seed,
    device: options.Device = "auto",
    encoder: options.Encoder = None,
    wikipedia_characters: Annotated[
        int, Option(min=1, help="How much article text to encode and learn from.")
    ] = Settings.wikipedia_characters,
) -> None:
    """Build the entity store and train a model over it."""
    if not find_spec("scipy"):
        raise InputError("Training needs the 'train' extra. Install Deixis with it.")
    from deixis.model.devices import resolve_device
    from deixis.model.training.data import TrainingData
    from deixis.model.training.recipe import Recipe

    settings = Settings(name=name, seed=seed, wikipedia_characters=wikipedia_characters)
    work = work or out.with_name(f"{out.name}.work")
    manifest = Recipe(TrainingData(data), work, settings, resolve_device(device), encoder).train(out)
    for measure, score in manifest.scores.items():
        print(f"{measure}: {score}")
    print(f"Serve it with: deixis serve --model {out}")
