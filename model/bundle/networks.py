"""Reads a bundle's networks from its files."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from deixis._shared.arrays import Floats
from deixis.index.custom.entities import PSEUDO_COUNTS
from deixis.index.store import Store
from deixis.model.bundle.encoder_loading import EncoderPlan
from deixis.model.bundle.manifest import Bundle, preset_file
from deixis.model.detection.detectors import BertDetector
from deixis.model.encoder.packed import ENCODER_FILES, VOCABULARY, WEIGHTS, read_packed
from deixis.model.encoder.pretrained import read_config
from deixis.model.linking.heads import Heads, ReadsMentions, heads_spec
from deixis.model.linking.ranker import ranker_spec
from deixis.model.linking.scorers import ByRanker, Scorer, ranker_probabilities
from deixis.model.runtime.networks.in_onnx import onnx_runner
from deixis.model.runtime.networks.weights import load_weights, read_checked_weights
from deixis.model.text.casing import Recaser
from deixis.model.text.shapes import with_blends
from deixis.model.text.windows import WindowTokenizer


@dataclass
class Networks:
    """All that depends on the bundle's format. This class reads the current one."""

    bundle: Bundle
    recaser: Callable[[], Recaser]
    full_precision: bool
    encoder_folder: Path | None

    pseudo_counts = PSEUDO_COUNTS

    def encoder(self, preset: str) -> EncoderPlan:
        if self.encoder_folder:
            logging.getLogger("deixis").warning(
                "This model holds its own encoder, so the encoder folder is not used."
            )
        path, digests = self.bundle.path(WEIGHTS), self.bundle.digests(ENCODER_FILES)

        def read() -> tuple[Path, dict[str, Floats]]:
            weights = read_packed(path)
            return path.parent, weights | {"shapes.weight": with_blends(weights["shapes.weight"])}

        return EncoderPlan(read, digests, self.bundle.preset(preset).taps)

    def heads(self, preset: str, width: int, device: str) -> ReadsMentions:
        """They run in the same runtime as the encoder, so that its states need no copying."""
        path = self.bundle.path(preset_file(preset, "heads"))
        spec = heads_spec(width, self.bundle.manifest.sizes)
        if device == "cpu" and not self.full_precision:
            return Heads.run_by(partial(onnx_runner, read_checked_weights(path, spec.shapes)))
        from deixis.model.runtime.networks.in_torch import TorchNetwork

        return Heads.run_by(load_weights(TorchNetwork(spec), path, device).runner)

    def detector(self, preset: str, folder: Path, base: Store | None, joined: Store | None) -> BertDetector:
        """`folder` is the encoder's. The stores are the bundle's, without and with the custom entities."""
        lower_case, hides_paths = read_config(folder)["lower_case"], self.bundle.preset(preset).rules > 1
        return BertDetector(WindowTokenizer(folder / VOCABULARY, lower_case, hides_paths), joined)

    def scorer(self, preset: str) -> Scorer:
        path, features = self.bundle.path(preset_file(preset, "ranker")), self.bundle.preset(preset).features
        shapes = ranker_spec(features, self.bundle.manifest.sizes).shapes
        forward = partial(ranker_probabilities, features)
        return ByRanker(onnx_runner(read_checked_weights(path, shapes), forward), features)

    def scorer_on_device(self, preset: str, device: str) -> ByRanker | None:
        from deixis.model.linking.on_device import MappableNetwork, ranker_on_device

        path, features = self.bundle.path(preset_file(preset, "ranker")), self.bundle.preset(preset).features
        network = MappableNetwork(ranker_spec(features, self.bundle.manifest.sizes))
        return ranker_on_device(load_weights(network, path, device).runner, features)
