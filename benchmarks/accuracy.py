"""Scores the model over HTTP: python benchmarks/accuracy.py DATA [--dev] [--plot FILE] [SERVE FLAGS]"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from deixis import Client, Document, Mention
from deixis._bench.harness import serving
from deixis._cli.annotators import read_candidate_sets
from deixis._evaluation.corpus import Label, LabelledDocument, read_corpus
from deixis._evaluation.metrics import Annotation, GoldAndPredicted, compare, macro, micro
from deixis.model.text.casing import upper_case

BINS = 10
FOLDERS = ("corpora", "genres/dev", "languages/dev", "languages/test")
DEV_SETS = ("aida-dev", "dwie", "neel", "qinc", "mintaka", "everyday")
LANGUAGE_SETS = [f"{name}-{language}" for name in ("everyday", "mintaka") for language in ("de", "fr", "es")]


@dataclass(frozen=True)
class Run:
    corpus: list[LabelledDocument]
    answers: list[list[Mention]]

    def _sides(self) -> Iterator[GoldAndPredicted]:
        for document, mentions in zip(self.corpus, self.answers, strict=True):
            links = (m for m in mentions if m.entity)
            yield document.gold_and_predicted(
                Annotation(m.start, m.end, frozenset([m.entity.title]), m.score) for m in links
            )

    def scores(self) -> dict[str, float]:
        comparisons = [compare(*sides) for sides in self._sides()]
        overall = micro(comparisons)
        shares = {"P": overall.precision, "R": overall.recall, "F1": overall.f1}
        return {name: round(100 * v, 1) for name, v in (shares | {"macro": macro(comparisons).f1}).items()}

    def share_with_qid(self) -> float:
        entities = [item.entity for item in chain.from_iterable(self.answers) if item.entity]
        return round(100 * sum(bool(entity.wikidata_id) for entity in entities) / len(entities), 1)

    def partly_linked(self) -> str:
        """Of the names that a document repeats, how many are linked only some of the time."""
        is_linked = defaultdict(list)
        for number, mentions in enumerate(self.answers):
            for mention in mentions:
                is_linked[number, mention.text].append(bool(mention.entity))
        repeated = [set(links) for links in is_linked.values() if len(links) > 1]
        return f"{sum(len(links) > 1 for links in repeated)} of {len(repeated)}"

    def reliability(self) -> np.ndarray:
        """A row for each bin of scores that has links: their mean score, their precision and their count."""
        outcomes = []
        for gold, links in self._sides():
            wrong = compare(gold, links).spurious
            outcomes += ((link.confidence, link not in wrong) for link in links)
        table = np.array(outcomes)
        bins = np.minimum(table[:, 0] * BINS, BINS - 1).astype(int)
        return np.array([[*table[bins == i].mean(axis=0), (bins == i).sum()] for i in np.unique(bins)])

    def calibration_error(self) -> float:
        bins = self.reliability()
        return round(float(np.average(abs(bins[:, 0] - bins[:, 1]), weights=bins[:, 2])), 3)

    def following_renames(self, client: Client) -> "Run":
        """Also accepts, for each gold title, the title that the service resolves it to."""

        @cache
        def current(title: str) -> tuple[str, ...]:
            return (entity.title,) if (entity := client.entity(title)) else ()

        def renamed(label: Label) -> Label:
            return replace(label, also=(*label.also, *current(label.title))) if label.title else label

        return replace(
            self, corpus=[replace(d, mentions=list(map(renamed, d.mentions))) for d in self.corpus]
        )


@dataclass(frozen=True)
class Bench:
    client: Client
    data: Path

    def run(
        self, name: str, ask: Callable[[LabelledDocument], Document] | None = None, **options: Any
    ) -> Run:
        paths = (self.data / folder / f"{name}.jsonl" for folder in FOLDERS)
        corpus = list(read_corpus(next(filter(Path.exists, paths))))
        documents = map(ask or (lambda document: Document(document.text)), corpus)
        return Run(corpus, [result.mentions for result in self.client.link_many(documents, **options)])

    def end_to_end(self, name: str) -> dict[str, Any]:
        run = self.run(name)
        renamed = run.following_renames(self.client).scores()["F1"]
        more = {"links with a QID": run.share_with_qid(), "repeats partly linked": run.partly_linked()}
        return run.scores() | {"F1 following renames": renamed} | more

    def dev(self) -> Iterator[tuple[str, Any]]:
        for name in DEV_SETS:
            answered = self.run(name, threshold=0)
            errors = {
                "calibration error": answered.calibration_error(),
                "following renames": answered.following_renames(self.client).calibration_error(),
            }
            yield name, self.end_to_end(name) | errors
        concepts = self.client.info()["concepts"]
        for name in ("gerdaq", "conel"):
            label = f"{name}, {'with' if concepts else 'by a model that has no'} concepts"
            yield label, self.run(name, concepts=concepts).scores()
        for name in LANGUAGE_SETS:
            yield name, self.end_to_end(name)
        yield "aida-dev, dense", self.run("aida-dev", retrieval="dense").scores()

    def test(self, plot: Path | None) -> Iterator[tuple[str, Any]]:
        sets = read_candidate_sets(self.data / "corpora" / "aida-yago-candidates.jsonl")

        def with_spans(document: LabelledDocument) -> Document:
            return Document(document.text, sorted({(label.start, label.end) for label in document.mentions}))

        def with_sets(document: LabelledDocument) -> Document:
            return Document(document.text, candidates={n: c for n, c in sets.items() if n in document.text})

        for name in ("aida-test", "msnbc", "reuters-128", "oke-2016", "news100-de", "meantime-es"):
            yield name, self.end_to_end(name)
        # With every span answered, recall is the accuracy on the linked mentions.
        for name in ("aida-test", "tweeki"):
            yield f"{name}, given spans, accuracy", self.run(name, with_spans, threshold=0).scores()["R"]
        yield "aida-test, YAGO candidate sets", self.run("aida-test", with_sets).scores()
        yield "aida-test, dense", self.run("aida-test", retrieval="dense").scores()
        for case, change in (("upper", upper_case), ("lower", str.lower)):
            yield (
                f"aida-test, {case} case",
                self.run("aida-test", lambda d, f=change: Document(f(d.text))).scores(),
            )
        answered = self.run("aida-test", threshold=0)
        yield "aida-test, calibration error", answered.calibration_error()
        if plot:
            draw_reliability(answered.reliability(), plot)


def draw_reliability(bins: np.ndarray, path: Path) -> None:
    figure = Figure(figsize=(4.4, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.plot(bins[:, 0], bins[:, 1], "o-")
    for score, share, count in bins:
        axes.annotate(int(count), (score, share), xytext=(3, -11), textcoords="offset points", fontsize=8)
    axes.set(xlabel="Score", ylabel="Share that is right", title="aida-test, with each bin's count")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, help="the folder with corpora/, genres/ and languages/")
    parser.add_argument("--dev", action="store_true", help="score the dev sets only")
    parser.add_argument("--plot", type=Path, help="for the reliability plot")
    arguments, flags = parser.parse_known_args()
    with serving(*flags) as server, Client(server.url, timeout=None) as client:
        bench = Bench(client, arguments.data)
        for name, value in chain(bench.dev(), () if arguments.dev else bench.test(arguments.plot)):
            print(json.dumps({name: value}), flush=True)


if __name__ == "__main__":
    main()
