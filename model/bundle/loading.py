"""Loads a bundle into an engine, deriving into the cache whatever is not there yet."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from deixis._shared.errors import BundleError
from deixis._shared.types import DetectorName
from deixis.index.foreign_aliases import FOREIGN_ALIASES
from deixis.index.search.exact import Search
from deixis.index.search.unknown_names import UnknownNamesSearch
from deixis.index.store import STORE_FILES, Store
from deixis.index.word_forms import MappedWordForms
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.format1 import loading as format1
from deixis.model.bundle.manifest import CASING, CLASSICAL, DESCRIPTION_ENCODER, GIVEN_NAMES, RULES, Bundle
from deixis.model.bundle.networks import Networks
from deixis.model.bundle.search_index import check_library
from deixis.model.bundle.unpacking import Unpacked
from deixis.model.encoder.pretrained import read_config
from deixis.model.engine import Backend, Components, Engine
from deixis.model.linking.agreement import Agreement
from deixis.model.linking.description_encoder import DescriptionEncoder
from deixis.model.linking.features.inputs import ALL_FEATURES
from deixis.model.linking.honorifics import Genders
from deixis.model.linking.ranking import Ranking
from deixis.model.runtime.devices import resolve_device, usable_cores
from deixis.model.text.casing import Recaser
from deixis.model.text.cleaning import clean_text
from deixis.model.text.known_names import KnownNames
from deixis.model.text.repairs import repaired


@dataclass
class Loader:
    """For a whole bundle. `customising.loading.LayerLoader` also applies a layer."""

    bundle: Bundle
    cache: Cache
    preset: str = "default"
    detector: DetectorName = "bert"
    gazetteer: Path | None = None
    device: str = "auto"
    search: str = "faiss"
    full_precision: bool = False
    threads: int | None = None
    encoder_folder: Path | None = None

    def engine(self) -> Engine:
        components_by_detector: dict[DetectorName, Callable[[], Components]] = {}
        device, backend = "cpu", Backend()
        if self.detector == "bert":
            device = resolve_device(self.device)
            check_library(self.search, device)
            backend, components = self._neural(device)
            components_by_detector["bert"] = lambda: components
        if self.detector != "bert" or CLASSICAL in self.bundle.manifest.presets:
            for name in (self.detector, "hmm", "rules"):
                components_by_detector.setdefault(name, cache(partial(self._classical, name)))
        # A fault in the default detector or in a user's file must stop the start.
        components_by_detector[self.detector]()
        if self.gazetteer:
            components_by_detector["rules"]()
        suffix = f"-{self.preset}" if self.detector == "bert" and self.preset != "default" else ""
        return Engine(
            model=f"{self.bundle.manifest.name}{suffix}-{self.bundle.version}",
            dump_date=self.bundle.manifest.dump_date,
            languages=self.bundle.manifest.languages,
            device=device,
            threads=self.threads or usable_cores(),
            store=self.store(),
            has_types=bool(self.base_store.types[np.arange(len(self.base_store.entities))].any()),
            matchers=(),
            backend=backend,
            components_by_detector=components_by_detector,
            description_encoder=cache(self._description_encoder)
            if DESCRIPTION_ENCODER in self.bundle.files
            else None,
            pseudo_counts=self._networks.pseudo_counts,
        )

    def store(self) -> Store:
        return self.base_store

    @property
    def base_store(self) -> Store:
        return self.unpacked.store

    @cached_property
    def unpacked(self) -> Unpacked:
        foreign = self.bundle.manifest.sha256.get(FOREIGN_ALIASES)
        return Unpacked(self.bundle.files, self.bundle.digests(STORE_FILES), self.cache, foreign)

    def _search(self, device: str) -> Search:
        return self.unpacked.search(self.search, device)

    def _custom_rows(self) -> list[int]:
        return []

    @cached_property
    def _networks(self) -> Networks:
        networks = Networks(self.bundle, lambda: self._recaser, self.full_precision, self.encoder_folder)
        return format1.load(networks) if self.bundle.manifest.format == 1 else networks

    def _neural(self, device: str) -> tuple[Backend, Components]:
        preset = self.bundle.preset(self.preset)
        if not preset.taps:
            raise BundleError(f"The preset {self.preset!r} has no encoder. Choose it with --detector.")
        plan = self._networks.encoder(self.preset)
        encoder, folder = plan.load(device, self.cache, full_precision=self.full_precision)
        heads = self._networks.heads(self.preset, read_config(folder)["hidden_size"], device)
        search = self._search(device)
        stores = (None, None) if self.bundle.is_custom_only else (self.base_store, self.store())
        detector = self._networks.detector(self.preset, folder, *stores)
        is_word = detector.tokenizer.is_word
        ranking = self._ranking(self.preset, device)
        components = Components(
            detector, ranking, preset.threshold, lambda text, *_: clean_text(text, is_word)
        )
        if preset.rules > 1:
            search = UnknownNamesSearch(search, self._custom_rows())
            genders, recaser = Genders.parse(self.bundle.read(GIVEN_NAMES)), self._mapped_recaser()
            names = KnownNames(self.base_store, is_word, recaser.is_ordinary, genders.by_given_name)
            detector = replace(detector, recaser=recaser)
            components = replace(
                components,
                detector=detector,
                clean=partial(repaired, names),
                ranking=replace(ranking, tries_other_forms=True),
                agreement=partial(Agreement, genders),
            )
        least = preset.concept_threshold
        concepts = replace(detector, concept_threshold=least) if least else None
        return Backend(encoder, heads, search), replace(components, concept_detector=concepts)

    def _classical(self, name: DetectorName) -> Components:
        from deixis.model.detection.classical import detector

        threshold, path = self.bundle.preset(CLASSICAL).threshold, self.bundle.path
        finder = (
            detector.load_hmm(self.bundle.read(detector.HMM), self._recaser)
            if name == "hmm"
            else detector.load_rules(
                path(detector.GAZETTEER), path(detector.PARTIAL_MATCH), self._recaser, self.gazetteer
            )
        )
        is_customised = detector.HMM in self.bundle.layer_contents if name == "hmm" else bool(self.gazetteer)
        return Components(
            detector.ClassicalDetector(finder),
            self._ranking(CLASSICAL),
            threshold,
            is_customised=is_customised,
        )

    def _ranking(self, name: str, device: str = "cpu") -> Ranking:
        preset = self.bundle.preset(name)
        if unknown := preset.features.beyond(ALL_FEATURES):
            raise BundleError(f"This release lacks the ranker feature {unknown[0]!r}. Upgrade Deixis.")
        if preset.rules > RULES:
            raise BundleError(f"This release lacks version {preset.rules} of the rules. Upgrade Deixis.")
        on_device = None if device == "cpu" else self._networks.scorer_on_device(name, device)
        return Ranking(self._networks.scorer(name), preset.certainty_power, preset.trust, on_device)

    def _description_encoder(self) -> DescriptionEncoder:
        return DescriptionEncoder(self.bundle.path(DESCRIPTION_ENCODER), self.bundle.manifest.sizes)

    def _mapped_recaser(self) -> Recaser:
        """Smaller and slower than `_recaser`, which the classical detectors ask about every word."""
        derive = partial(MappedWordForms.derive, self.bundle.path(CASING))
        return Recaser(MappedWordForms(self.unpacked.part("casing", self.bundle.digests([CASING]), derive)))

    @cached_property
    def _recaser(self) -> Recaser:
        return Recaser.open(self.bundle.path(CASING))
