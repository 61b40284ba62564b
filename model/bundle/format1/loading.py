"""Loads the networks of a format-1 bundle."""

from functools import partial
from pathlib import Path

import regex

from deixis._shared.arrays import Floats, Ints
from deixis._shared.files import file_digest
from deixis.index.custom.entities import PseudoCounts
from deixis.index.store import Store
from deixis.model.bundle.base_encoder import BaseEncoder
from deixis.model.bundle.encoder_loading import EncoderPlan
from deixis.model.bundle.format1.score_rules import with_rules
from deixis.model.bundle.manifest import preset_file
from deixis.model.bundle.networks import Networks
from deixis.model.detection.detectors import BertDetector
from deixis.model.encoder.packed import VOCABULARY
from deixis.model.encoder.pretrained import read_weights
from deixis.model.linking.heads import ReadsMentions
from deixis.model.linking.scorers import Scorer, by_cosine
from deixis.model.runtime.devices import require_torch
from deixis.model.runtime.networks.weights import load_weights
from deixis.model.text.casing import Recaser
from deixis.model.text.windows import WindowTokenizer


def load(networks: Networks) -> Networks:
    """The same bundle's networks, read as format 1."""
    return _Format1Networks(**vars(networks))


class _Format1Networks(Networks):
    pseudo_counts = PseudoCounts(100, 30, 2)

    def encoder(self, preset: str) -> EncoderPlan:
        require_torch(f"The model in {self.bundle.base_folder} has format 1, so it")
        base = self.bundle.manifest.encoder.in_folder(self.encoder_folder)
        updates = self.bundle.files.get(preset_file(preset, "encoder"))
        return pretrained_encoder(base, self.bundle.preset(preset).taps, updates)

    def heads(self, preset: str, width: int, device: str) -> ReadsMentions:
        from deixis.model.bundle.format1.heads import DefaultHeads, PaperHeads

        half, layers = self.bundle.preset(preset).paper_half, len(self.bundle.preset(preset).taps)
        untrained = PaperHeads(width, half) if half else DefaultHeads(width, layers)
        return load_weights(untrained, self.bundle.path(preset_file(preset, "heads")), device)

    def detector(self, preset: str, folder: Path, base: Store | None, joined: Store | None) -> BertDetector:
        titles = None if self.bundle.preset(preset).paper_half else base
        return BertDetector(RecasingTokenizer(folder / VOCABULARY, self.recaser()), titles)

    def scorer(self, preset: str) -> Scorer:
        if self.bundle.preset(preset).paper_half:
            return by_cosine
        return partial(with_rules, super().scorer(preset))

    def scorer_on_device(self, preset: str, device: str) -> None:
        """Its rules read one block at a time."""


def pretrained_encoder(
    base: BaseEncoder, output_layers: tuple[int, ...], updates: Path | None = None
) -> EncoderPlan:
    """A published BERT, with the `updates` of its fine-tuning."""

    def read() -> tuple[Path, dict[str, Floats]]:
        folder = base.fetch()
        return folder, read_weights(folder, updates)

    return EncoderPlan(read, [base.sha256, updates and file_digest(updates)], output_layers)


class RecasingTokenizer(WindowTokenizer):
    """For a cased BERT that has no input for line breaks, and misreads text that is all in one case."""

    lead_tokens = 0
    # No name runs over the end of a line too short to have been wrapped, either.
    hard_break = regex.compile(rf"{WindowTokenizer.hard_break.pattern}|(?<=(?:^|\n)[^\r\n]{{0,55}}\r?)\n")

    def __init__(self, vocabulary: Path, recaser: Recaser) -> None:
        super().__init__(vocabulary, lower_case=False)
        self._recaser = recaser

    def _readable(self, text: str) -> str:
        return self._recaser.recase(super()._readable(text))

    def _inputs(self, text: str, tokens: Ints, starts: Ints, ends: Ints) -> Ints:
        return tokens
