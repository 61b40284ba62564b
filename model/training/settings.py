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
    wikipedia_characters: int = 7_000_000
    pretraining_epochs: int = 4
    detector_epochs: int = 3
    # Further article text, which is read once while the layers between the taps learn.
    adapting_characters: int = 2_500_000
    rank: int = 32
    # Those layers learn once more, against the finished vectors, from short sentences and yet more text.
    short_sentences: int = 24_000
    refining_characters: int = 1_500_000
    tuning_epochs: int = 2
    ranker_epochs: int = 4
    fast_taps: tuple[int, ...] = (3, 4)
    fast_characters: int = 1_000_000
    describer_epochs: int = 4


@dataclass(frozen=True)
class PaperSettings:
    """The defaults are the published ones, but for λ, which is not published and was chosen on aida-dev."""

    name: str = "deixis-paper"
    seed: int = 0
    encoder: str = "google-bert/bert-base-cased"
    revision: str | None = None
    steps: int = 50_000
    rate: float = 2e-5
    tagging_weight: float = 0.5
    frozen: bool = False
    # "links", "titles", or the path of a wikipedia2vec or fastText text file.
    entity_vectors: str = "links"
