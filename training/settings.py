"""The hyperparameters of a training run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    name: str = "deixis-en"
    seed: int = 0
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    revision: str | None = None
    # The encoder layers that each preset runs. They share one encoder, and `fast` exits early.
    layers: int = 6
    fast_layers: int = 3
    # Pretraining's tokens (word pieces), in all and in one step. The Wikipedia text has about 36 million.
    pretraining_pieces: int = 90_000_000
    step_pieces: int = 4096
    encoder_rate: float = 3e-4
    dropout: float = 0.1
    # Multiplies each corpus's passes in tuning.
    tuning_passes: float = 1
    # How many examples to make from `data/templates.toml`.
    synthetic_examples: int = 40_000
    ranker_epochs: int = 4
    # When fine-tuning, a ranker sees this many characters of a corpus for each of its passes in tuning.
    ranker_characters: int = 40_000
    description_epochs: int = 6
    type_epochs: int = 4


@dataclass(frozen=True)
class PaperSettings:
    """The published hyperparameters. λ (`tagging_weight`) is not published, and was chosen on aida-dev."""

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
