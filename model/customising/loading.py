"""Loads a bundle with its layer applied: custom entities, corrections, and the adapter fitted to labels."""

import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from deixis._shared.arrays import Floats, Ints
from deixis._shared.types import CustomEntity
from deixis.index.custom.clashes import shared_same_as
from deixis.index.custom.corrections import Corrections
from deixis.index.custom.entities import custom_store, custom_vectors
from deixis.index.custom.joining import JoinedSearch, join_stores, joined_rows, without_base
from deixis.index.custom.phrase_matcher import PhraseMatcher
from deixis.index.entities import NO_ENTITY
from deixis.index.search.exact import Search
from deixis.index.store import Store
from deixis.model.bundle.loading import Loader
from deixis.model.bundle.manifest import CUSTOM_ENTITIES, DESCRIPTION_ENCODER
from deixis.model.bundle.search_index import exact_search
from deixis.model.customising.adapting.examples import ResolvedDocument
from deixis.model.customising.adapting.fitting import AdapterFit, adapted, fit_adapter
from deixis.model.customising.layers import corrections, custom_entities, labelled_documents
from deixis.model.engine import Engine


class LayerLoader(Loader):
    """Loads any bundle, with or without a layer.

    Vectors and the adapter are derived into the cache, so that a layer suits whichever model lies under it.
    """

    def engine(self) -> Engine:
        engine = self.unadapted_engine()
        examples = [
            ResolvedDocument.of(document, engine.store) for document in labelled_documents(self.bundle)
        ]
        if not examples:
            return engine

        def derive(folder: Path) -> None:
            (folder / "fit.json").write_text(fit_adapter(engine, examples).model_dump_json(), "utf-8")

        folder = self.cache.part(
            "adapter", [engine.model, self.detector, list(AdapterFit.model_fields)], derive, self.bundle
        )
        return adapted(engine, examples, AdapterFit.model_validate_json((folder / "fit.json").read_bytes()))

    def unadapted_engine(self) -> Engine:
        engine, ids = super().engine(), [entity.id for entity in self._custom_entities]
        return replace(
            engine,
            corrections=self._corrections(engine.store),
            matchers=(PhraseMatcher(self._custom_entities, self._is_ordinary),),
            custom_rows=dict(zip(ids, self._custom_rows(), strict=True)),
        )

    def _custom_rows(self) -> list[int]:
        is_alone = self.bundle.is_custom_only
        return list(range(len(self._custom_entities))) if is_alone else self._joined_rows.tolist()

    def _is_ordinary(self, word: str) -> bool:
        return self._recaser.is_ordinary(word)

    def _corrections(self, store: Store) -> Corrections:
        listed = list(corrections(self.bundle))
        rows = store.entities.resolve([item.entity or "" for item in listed]).tolist()
        usable = []
        for item, row in zip(listed, rows, strict=True):
            # The layer must still open when the model under it has changed.
            if item.entity and row == NO_ENTITY:
                logging.getLogger("deixis").warning(
                    "A correction is skipped: there is no entity %s.", item.entity
                )
            else:
                usable.append((item, row))
        return Corrections(usable, self._is_ordinary)

    @cached_property
    def _joined_rows(self) -> Ints:
        return joined_rows(self.base_store, self._custom_entities)

    def store(self) -> Store:
        return self._store

    @cached_property
    def _store(self) -> Store:
        if not self._custom_entities:
            return self.base_store
        # A newer model may have merged two articles that the layer tells apart.
        for _, _, problem in shared_same_as(self._custom_entities, self.base_store.entities):
            logging.getLogger("deixis").warning("In this model, %s. Remove or change one of them.", problem)
        custom = custom_store(self._custom_entities, *self._custom_encodings, self._networks.pseudo_counts)
        combine = without_base if self.bundle.is_custom_only else join_stores
        return combine(self.base_store, custom, self._custom_entities, self._joined_rows)

    def _search(self, device: str) -> Search:
        if not self._custom_entities:
            return self.unpacked.search(self.search, device)
        custom = custom_vectors(self._custom_entities, self._custom_encodings[0])
        # A second FAISS index on a GPU would reserve working memory of its own.
        exact = exact_search(self.search if device == "cpu" else "torch", custom, device)
        if self.bundle.is_custom_only:
            return exact
        base = self.unpacked.search(self.search, device)
        return JoinedSearch(base, self.unpacked.vectors, exact, custom, self._joined_rows)

    @cached_property
    def _custom_entities(self) -> list[CustomEntity]:
        return list(custom_entities(self.bundle))

    @cached_property
    def _custom_encodings(self) -> tuple[Floats, Ints]:
        """Each custom entity's context vector and type."""

        def derive(folder: Path) -> None:
            np.savez(
                folder / "described.npz", *self._description_encoder().encode_custom(self._custom_entities)
            )

        sources = self.bundle.digests([CUSTOM_ENTITIES, DESCRIPTION_ENCODER])
        with np.load(self.cache.part("described", sources, derive, self.bundle) / "described.npz") as saved:
            contexts, types = saved.values()
        return contexts, types
