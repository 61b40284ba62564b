"""`deixis train`: the stages in order. A finished stage is a folder, so a second run carries on."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import safetensors.torch
import scipy.sparse
import torch

from deixis._arrays import Floats, Ints
from deixis._errors import InputError
from deixis._files import build_once
from deixis.index import tables
from deixis.index.aliases import AliasTable
from deixis.index.entities import EntityTable
from deixis.index.search import Search
from deixis.index.store import Store
from deixis.index.vectors import CONTEXT_CODES, VectorTable
from deixis.model import bundle
from deixis.model.base_encoder import FILES, BaseEncoder, file_digest, read_config, read_weights
from deixis.model.cache import Cache
from deixis.model.casing import Recaser, count_forms
from deixis.model.devices import usable_cores
from deixis.model.engine import SearchLibrary, load_encoder, load_search, load_weights
from deixis.model.pipeline import Pipeline
from deixis.model.ranker import Ranker
from deixis.model.reading import Heads
from deixis.model.training.calibration import calibrate
from deixis.model.training.catalogue import build_catalogue
from deixis.model.training.data import FOLDS, TrainingData
from deixis.model.training.entity_tower import gather_evidence
from deixis.model.training.examples import Examples, collect_examples
from deixis.model.training.loop import Run
from deixis.model.training.page_vectors import page_vectors
from deixis.model.training.pretraining import pretrain
from deixis.model.training.problems import Exercise, pose_fold
from deixis.model.training.quantising import write_codes
from deixis.model.training.ranking import train_ranker
from deixis.model.training.selection import select_samples
from deixis.model.training.settings import Settings
from deixis.model.training.states import Encoded, encode_samples
from deixis.model.training.tagging import train_detector
from deixis.model.training.teacher import Teacher, base_tagger, split_off_tags
from deixis.model.training.tuning import Tuner
from deixis.model.windows import WindowCutter

PAGE_DIMENSIONS = 256
CASING_WEIGHTS = {"wikipedia": 1, "news": 1, "gum": 4}
WEIGHTS = "weights.safetensors"


@dataclass
class Recipe:
    data: TrainingData
    work: Path
    settings: Settings
    device: str
    # A copy of the base encoder's files, in place of a download.
    encoder_folder: Path | None = None

    def train(self, out: Path) -> bundle.Manifest:
        if out.exists():
            raise InputError(f"{out} exists already. Name a new folder for the bundle.")
        self._claim_work_folder()
        ranker = self.ranker()
        heads = self.heads("all")
        pipeline = Pipeline(self.cutter, heads, ranker, self.store, certainty_power=0)
        calibration = calibrate(self.part("dev"), pipeline, self.search, self.device)

        def assemble(folder: Path) -> None:
            for name in (tables.ENTITIES, tables.REDIRECTS, tables.ALIASES):
                shutil.copyfile(self.catalogue / name, folder / name)
            shutil.copyfile(self.pretrained / CONTEXT_CODES, folder / CONTEXT_CODES)
            shutil.copyfile(self.casing / bundle.CASING, folder / bundle.CASING)
            save_weights(heads, folder / bundle.HEADS)
            save_weights(ranker, folder / bundle.RANKER)
            manifest = bundle.Manifest(
                name=self.settings.name,
                encoder=replace(self.base, name=self.settings.encoder),
                threshold=calibration.threshold,
                certainty_power=calibration.certainty_power,
                sha256={name: file_digest(folder / name) for name in bundle.FILES},
                training=asdict(self.settings),
                scores={f"{genre} dev F1": score for genre, score in calibration.scores.items()},
            )
            bundle.write_manifest(folder, manifest)

        finished = self.work / "bundle"
        shutil.rmtree(finished, ignore_errors=True)
        shutil.move(build_once(finished, assemble), out)
        return bundle.Bundle.open(out).manifest

    def _claim_work_folder(self) -> None:
        record, wanted = self.work / "settings.json", json.dumps(asdict(self.settings))
        if record.exists() and record.read_text() != wanted:
            raise InputError(f"{self.work} holds a run with other settings. Name another --work folder.")
        self.work.mkdir(parents=True, exist_ok=True)
        record.write_text(wanted)

    @cached_property
    def run(self) -> Run:
        return Run(self.settings.seed, self.device, self.work / "checkpoints")

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.work / "cache")

    @cached_property
    def base_folder(self) -> Path:
        named = BaseEncoder(self.settings.encoder, self.settings.revision, self.settings.taps, {})
        return named.in_folder(self.encoder_folder).fetch()

    @cached_property
    def base(self) -> BaseEncoder:
        digests = {name: file_digest(self.base_folder / name) for name in FILES}
        return BaseEncoder(str(self.base_folder), self.settings.revision, self.settings.taps, digests)

    @cached_property
    def catalogue(self) -> Path:
        return build_once(self.work / "catalogue", partial(build_catalogue, self.data))

    @cached_property
    def names(self) -> tuple[EntityTable, AliasTable]:
        def derive(folder: Path) -> None:
            EntityTable.derive(self.catalogue, folder)
            AliasTable.derive(self.catalogue, folder)

        folder = build_once(self.work / "tables", derive)
        return EntityTable(folder), AliasTable(folder)

    @cached_property
    def casing(self) -> Path:
        def count(folder: Path) -> None:
            samples = [*self.data.articles[::2], *self.data.news, *self.data.annotated]
            texts = (
                (s.document.text, CASING_WEIGHTS[s.genre])
                for s in samples
                if s.part != "dev" and s.genre in CASING_WEIGHTS
            )
            tables.write_table({"form": count_forms(texts)}, folder / bundle.CASING, sorted_by="form")

        return build_once(self.work / "casing", count)

    @cached_property
    def cutter(self) -> WindowCutter:
        forms = tables.read_table(self.casing / bundle.CASING)["form"].to_pylist()
        return WindowCutter(self.base_folder / "vocab.txt", Recaser(forms))

    @cached_property
    def encoded(self) -> list[Encoded]:
        # On a CPU, a pass for each core is faster than one pass on all cores.
        workers = usable_cores() if self.device == "cpu" else 1
        samples = select_samples(self.data, self.settings.wikipedia_characters)
        taught = [sample for sample in samples if sample.needs_teacher]
        teacher = Teacher(self.base, self.device, self.cache)
        encoded = encode_samples(taught, self.cutter, teacher, self.work / "taught-states", workers)
        others = [sample for sample in samples if not sample.needs_teacher]
        encoder, _ = load_encoder(self.base, self.device, self.cache, threads=1)
        return [
            *map(split_off_tags, encoded),
            *encode_samples(others, self.cutter, encoder, self.work / "states", workers),
        ]

    def part(self, part: str) -> list[Encoded]:
        return [item for item in self.encoded if item.sample.part == part]

    @cached_property
    def examples(self) -> Examples:
        return collect_examples(self.encoded, *self.names, read_config(self.base_folder)["hidden_size"])

    def examples_where(self, is_wanted: Callable[[Encoded], bool]) -> Ints:
        return np.flatnonzero(np.array(list(map(is_wanted, self.encoded)))[self.examples.samples])

    @cached_property
    def pretrained(self) -> Path:
        def factor(folder: Path) -> None:
            graph = scipy.sparse.load_npz(self.catalogue / "graph.npz")
            np.save(folder / "pages.npy", page_vectors(graph, PAGE_DIMENSIONS, self.settings.seed))

        def train(folder: Path) -> None:
            pages: Floats = np.load(build_once(self.work / "pages", factor) / "pages.npy")
            entities, _ = self.names
            titles = entities.titles(np.arange(len(entities)))
            descriptions = {row[0]: row[1] for row in self.data.rows("descriptions")}
            evidence = gather_evidence(
                scipy.sparse.load_npz(self.catalogue / "graph.npz"), pages, titles, descriptions, self.cutter
            )
            page_of = np.append(np.load(self.catalogue / "source_pages.npy"), -1)
            sample_pages = page_of[[item.sample.source for item in self.encoded]]
            embeddings = read_weights(self.base_folder)["embeddings.word_embeddings.weight"]
            example_pages = sample_pages[self.examples.samples]
            projector, contexts = pretrain(
                self.examples,
                example_pages,
                evidence,
                titles,
                embeddings,
                self.settings.pretraining_epochs,
                self.run,
            )
            save_weights(projector, folder / WEIGHTS)
            tuned_on = self.examples.entities[self.examples_where(lambda item: item.sample.part != "dev")]
            popularity = entities.inlinks + 5 * np.bincount(tuned_on, minlength=len(entities))
            write_codes(contexts, popularity, folder / CONTEXT_CODES, self.settings.seed)
            shutil.copyfile(self.catalogue / tables.ENTITIES, folder / tables.ENTITIES)

        return build_once(self.work / "pretrained", train)

    @cached_property
    def store(self) -> Store:
        vectors = build_once(self.work / "vectors", partial(VectorTable.derive, self.pretrained))
        return Store(*self.names, VectorTable.open(vectors))

    @cached_property
    def search(self) -> Search:
        # The torch search serves a GPU without asking for the faiss-gpu wheel.
        sources = file_digest(self.pretrained / CONTEXT_CODES)
        library: SearchLibrary = "faiss" if self.device == "cpu" else "torch"
        return load_search(library, self.store.vectors, self.device, self.cache, sources)

    def heads(self, tuned_for: str) -> Heads:
        """The detector, with the entity head tuned on "all" folds or on all but the one with this number."""
        heads = self._untrained_heads()
        load_weights(
            heads.detector, build_once(self.work / "detector", self._train_detector) / WEIGHTS, self.device
        )
        tuned = build_once(self.work / "tuned", self._tune)
        load_weights(heads.projector, tuned / f"{tuned_for}.safetensors", self.device)
        return heads.eval()

    def _untrained_heads(self) -> Heads:
        return Heads(read_config(self.base_folder)["hidden_size"], len(self.settings.taps))

    def _train_detector(self, folder: Path) -> None:
        detector = train_detector(
            self.part("tune"), base_tagger(self.base_folder), self.settings.detector_epochs, self.run
        )
        save_weights(detector, folder / WEIGHTS)

    def _tune(self, folder: Path) -> None:
        pretrained = load_weights(self._untrained_heads().projector, self.pretrained / WEIGHTS, self.device)
        tuned_on = self.examples_where(lambda item: item.sample.part == "tune")
        replayed = self.examples_where(lambda item: item.sample.part == "pretrain")
        tuner = Tuner(pretrained, self.examples, self.store.vectors, self.search, tuned_on, self.run)
        folds = np.array([item.sample.fold for item in self.encoded])[self.examples.samples[tuned_on]]
        for name, rows in {
            "all": tuned_on,
            **{str(fold): tuned_on[folds != fold] for fold in range(FOLDS)},
        }.items():
            tuned = tuner.tune(f"tuning-{name}", rows, replayed, self.settings.tuning_epochs)
            save_weights(tuned, folder / f"{name}.safetensors")

    def exercises(self) -> list[Exercise]:
        exercises = []
        for number in range(FOLDS):
            fold = [item for item in self.part("tune") if item.sample.fold == number]
            others = [item for item in self.part("tune") if item.sample.fold != number]
            exercises += pose_fold(
                fold, others, self.heads(str(number)), self.store, self.search, self.settings.seed
            )
        return exercises

    def ranker(self) -> Ranker:
        def train(folder: Path) -> None:
            save_weights(
                train_ranker(self.exercises(), self.settings.ranker_epochs, self.run), folder / WEIGHTS
            )

        return load_weights(Ranker(), build_once(self.work / "ranker", train) / WEIGHTS, self.device)


def save_weights(module: torch.nn.Module, path: Path) -> None:
    safetensors.torch.save_file(
        {name: tensor.half().cpu() for name, tensor in module.state_dict().items()}, path
    )
