"""A loaded model: its entity store, the networks that documents share, and each detector's components."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from deixis._shared.arrays import Ints
from deixis._shared.errors import InputError
from deixis._shared.languages import ENGLISH
from deixis._shared.options import Options
from deixis._shared.types import CustomEntity, DetectorName
from deixis.index.custom.clashes import is_number, shared_same_as, taken_id_problem, taken_ids
from deixis.index.custom.corrections import Corrections
from deixis.index.custom.entities import PseudoCounts, custom_store
from deixis.index.custom.joining import join_stores, joined_rows
from deixis.index.custom.phrase_matcher import PhraseMatcher
from deixis.index.entity_types import check_types
from deixis.index.search.exact import Search
from deixis.index.store import Store
from deixis.model.detection.detectors import Detector
from deixis.model.detection.mentions import Mentions
from deixis.model.encoder import Encoder
from deixis.model.linking.adapter import Adapter
from deixis.model.linking.agreement import Agreement, Allowed
from deixis.model.linking.calibration import Ranked
from deixis.model.linking.description_encoder import DescriptionEncoder
from deixis.model.linking.heads import ReadsMentions
from deixis.model.linking.ranking import BlockStep, Ranking, rank_blocks, search_blocks
from deixis.model.runtime.networks.operations import Value
from deixis.model.runtime.steps import EncodeStep, Step
from deixis.model.text.cleaning import CleanText
from deixis.model.text.windows import Passage


@dataclass(frozen=True)
class Backend:
    """Runs the steps that documents share. A model with only classical detectors needs none of its parts."""

    encoder: Encoder | None = None
    heads: ReadsMentions | None = None
    search: Search | None = None

    def encode(self, windows: Sequence[Ints]) -> list[Value]:
        assert self.encoder
        return self.encoder.encode(windows)

    def read(self, passages: Sequence[Passage], states: Sequence[Value]) -> list[Mentions]:
        assert self.heads
        return self.heads.read(passages, states)

    def neighbours(self, steps: Sequence[BlockStep]) -> list[Ints]:
        return search_blocks(self.search, [step.block for step in steps])

    def rank(self, steps: Sequence[BlockStep], neighbours: Sequence[Ints]) -> list[list[Ranked]]:
        return rank_blocks(steps, neighbours)

    def answer(self, step: Step) -> object:
        """Run one step without the scheduler."""
        if isinstance(step, EncodeStep):
            alone = ([passage] for passage in step.passages)
            return [self.read(one, self.encode([one[0].window.tokens]))[0] for one in alone]
        return self.rank([step], self.neighbours([step]))[0] if isinstance(step, BlockStep) else None


@dataclass(frozen=True)
class Components:
    """The parts that differ from one detector to the next."""

    detector: Detector
    ranking: Ranking
    threshold: float
    # It takes a text, the spans of the user's own names in it, and the caller's spans.
    clean: Callable[[str, Ints, Ints], CleanText] = lambda text, *_: CleanText(text)
    # The same detector, but finding concepts too.
    concept_detector: Detector | None = None
    # Whether the user trained the detector or gave it names, so that it may suit any language.
    is_customised: bool = False
    # None for a model from before the rules that make a document agree with itself.
    agreement: Callable[[str, Sequence[Ranked], Store, float, Allowed], Agreement] | None = None


@dataclass(frozen=True)
class Engine:
    model: str
    device: str
    threads: int
    store: Store
    # They find the names of custom entities, and those that the user labelled.
    matchers: tuple[PhraseMatcher, ...]
    backend: Backend
    # By detector, the default first. What the default does not need is loaded at its first use.
    components_by_detector: dict[DetectorName, Callable[[], Components]]
    description_encoder: Callable[[], DescriptionEncoder] | None
    pseudo_counts: PseudoCounts
    # The rows of the layer's custom entities, by id.
    custom_rows: Mapping[str, int] = field(default_factory=dict)
    dump_date: date | None = None
    corrections: Corrections = field(default_factory=Corrections)
    has_types: bool = True
    # Fitted to the default detector's scores.
    adapter: Adapter | None = None
    # Those that the bert detector reads.
    languages: tuple[str, ...] = (ENGLISH,)

    @property
    def detector(self) -> DetectorName:
        return next(iter(self.components_by_detector))

    def components(self, detector: DetectorName | None = None) -> Components:
        return self.components_by_detector[detector or self.detector]()

    def languages_of(self, detector: DetectorName | None) -> tuple[str, ...]:
        return self.languages if (detector or self.detector) == "bert" else (ENGLISH,)

    @property
    def has_concepts(self) -> bool:
        return "bert" in self.components_by_detector and self.components("bert").concept_detector is not None

    def resolve_options(self, options: Options) -> Options:
        """Check the options against this model, and fill in the detector and its retrieval mode."""
        detector = options.detector or self.detector
        if detector not in self.components_by_detector:
            raise InputError(
                f"detector: as loaded, this model has only {' and '.join(self.components_by_detector)}"
            )
        check_types(options.types or ())
        if options.types and not self.has_types:
            raise InputError("types: this model's entities have none. The packaged model's have")
        if options.concepts and detector != "bert":
            raise InputError("concepts: need the bert detector")
        if options.concepts and not self.has_concepts:
            raise InputError(
                "concepts: this model was not trained to find them. `deixis train` makes one that is"
            )
        if detector == "bert":
            return replace(options, detector=detector)
        if options.retrieval == "dense":
            raise InputError(f"retrieval: dense needs BERT's vectors, which the {detector} detector lacks")
        return replace(options, detector=detector, retrieval="aliases")

    def check_custom(self, entities: Sequence[CustomEntity]) -> None:
        """Refuse a request's custom entities if a reply could not tell them from the others."""
        if not entities:
            return
        if self.description_encoder is None:
            raise InputError(
                "candidates: this model has no description encoder, so it takes no custom entities"
            )
        entities = self._matched_to_layer(entities)
        for entity, holder in taken_ids(entities, self.store.entities):
            if entity.id in self.custom_rows or not is_number(entity.id):
                raise InputError(f"candidates: {taken_id_problem(entity, holder)}")
        for _, _, problem in shared_same_as(entities, self.store.entities):
            raise InputError(f"candidates: {problem}")

    def store_with(self, entities: Sequence[CustomEntity]) -> Store:
        if not (entities and self.description_encoder):
            return self.store
        entities = self._matched_to_layer(entities)
        custom = custom_store(
            entities, *self.description_encoder().encode_custom(entities), self.pseudo_counts
        )
        return join_stores(self.store, custom, entities, joined_rows(self.store, entities))

    def _matched_to_layer(self, entities: Sequence[CustomEntity]) -> list[CustomEntity]:
        """A request's entity with the id and name of a layer's entity is taken to be that entity."""

        def is_in_layer(item: CustomEntity) -> bool:
            row = self.custom_rows.get(item.id)
            return row is not None and not item.same_as and self.store.entities.entity(row).title == item.name

        return [replace(item, same_as=item.id) if is_in_layer(item) else item for item in entities]
