"""The choices of a training run. The defaults made the default model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    name: str = "deixis-en"
    seed: int = 0
    encoder: str = "dslim/bert-base-NER"
    revision: str | None = "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"
    # Layers above the last tap are never run. Stopping at 9 of 12 costs 0.2 F1 in finding aida-dev's names.
    taps: tuple[int, ...] = (7, 9)
    wikipedia_characters: int = 12_000_000
    pretraining_epochs: int = 5
    detector_epochs: int = 3
    tuning_epochs: int = 2
    ranker_epochs: int = 4
