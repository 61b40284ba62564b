"""Times the whole service against the baseline, on the same documents."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from tqdm import trange

from deixis._bench.baseline import Baseline
from deixis._bench.harness import Load, Request, Server, Timings, serving
from deixis._bench.tagger import Tagger
from deixis._evaluation.corpus import LabelledDocument
from deixis._evaluation.metrics import Annotation, compare, micro
from deixis._shared.errors import DeixisError

SENTENCE = "Marie Curie left Warsaw for Paris, where she studied physics at the Sorbonne."
SENTENCE_REPEATS = 30
ROUNDS = 3
STAGE_SECONDS = "deixis_stage_seconds_sum"

Report = dict[str, Any]


def compare_with_baseline(
    documents: Sequence[LabelledDocument],
    baseline: Baseline,
    variants: Mapping[str, Sequence[str]],
    clients: Sequence[int],
    tagger: Tagger | None = None,
) -> Report:
    """`variants` has the flags of each `deixis serve` to time, by name.

    The baseline and the servers take turns, so that other load on the host slows them alike. In each round,
    the baseline encodes a share of the documents. The servers and the tagger, being much faster, do them all.
    """
    texts, passes, sentences, tagged = (
        [document.text for document in documents],
        Timings(),
        Timings(),
        Timings(),
    )
    tokens = sum(len(baseline.tokens(text)) for text in texts) / len(texts)
    with ExitStack() as stack:
        runs = {name: _Run(_start(flags, stack), documents) for name, flags in variants.items()}
        baseline.run([SENTENCE] * SENTENCE_REPEATS, sentences)
        for number in trange(ROUNDS, desc="Timing", unit="round", leave=False, disable=None):
            baseline.run(texts[number::ROUNDS], passes)
            for run in runs.values():
                run.link_all(clients)
            if tagger:
                tagger.run(texts, tagged)
        spacy = {"pipeline": tagger.name, "cpu_ms": tagged.summary()["cpu_ms"]} if tagger else None
        return {
            "documents": len(texts),
            "tokens_per_document": round(tokens),
            "baseline": passes.summary() | {"sentence_p50_ms": sentences.summary()["p50_ms"]},
            "spacy": spacy,
            "variants": {name: run.report(passes.summary(), spacy, tokens) for name, run in runs.items()},
        }


def _start(flags: Sequence[str], stack: ExitStack) -> Server:
    # A first start also fills the cache, so the second is the one to time.
    with serving(*flags):
        pass
    # Every document must be answered, however long the queue.
    return stack.enter_context(serving(*flags, "--max-wait-seconds", 86400))


class _Run:
    """One server's measurements, summed over the rounds."""

    def __init__(self, server: Server, documents: Sequence[LabelledDocument]) -> None:
        self._server, self._documents = server, documents
        self._sentences = server.send([Request.of(SENTENCE)] * SENTENCE_REPEATS, 1)
        self._stages_before = server.metric(STAGE_SECONDS)
        self._requests = [Request.of(document.text) for document in documents]
        self._loads: dict[int, Load] = defaultdict(Load)

    def link_all(self, clients: Sequence[int]) -> None:
        for count in clients:
            load = self._server.send(self._requests, count, add_to=self._loads[count])
            if load.statuses.keys() != {200}:
                raise DeixisError(f"The server refused some documents: {dict(load.statuses)}.")

    def report(self, baseline: Report, spacy: Report | None, tokens: float) -> Report:
        loads, info = list(self._loads.values()), json.loads(self._server.get("/info")[1])
        sent = sum(len(load.latencies) for load in loads)
        return {
            **{name: info[name] for name in ("model", "runtime", "index", "threads")},
            "f1": self._f1(loads[0]),
            "clients": {count: _rates(load, baseline, spacy, tokens) for count, load in self._loads.items()},
            "sentence_p50_ms": self._sentences.summary()["p50_ms"],
            "stage_ms_per_document": {
                stage: round(1000 * (total - self._stages_before.get(stage, 0)) / sent, 1)
                for stage, total in self._server.metric(STAGE_SECONDS).items()
                if stage != "queue"
            },
            "peak_mb": max(load.peak_mb for load in loads),
            "seconds_to_ready": self._server.seconds_to_ready,
        }

    def _f1(self, load: Load) -> float | None:
        """The strong-match InKB micro F1 of the replies that were timed."""
        if not any(document.mentions for document in self._documents):
            return None
        comparisons = []
        for document, request in zip(self._documents, self._requests, strict=True):
            linked = (m for m in json.loads(load.replies[request])["mentions"] if m["entity"])
            predicted = [Annotation(m["start"], m["end"], frozenset([m["entity"]["title"]])) for m in linked]
            comparisons.append(compare(*document.gold_and_predicted(predicted)))
        return round(100 * micro(comparisons).f1, 1)


def _rates(load: Load, baseline: Report, spacy: Report | None, tokens: float) -> Report:
    rates = load.summary()
    return rates | {
        "tokens_per_second": round(rates["per_second"] * tokens),
        "times_baseline": round(rates["per_second"] / baseline["per_second"], 2),
        "times_baseline_by_cpu": _ratio(baseline["cpu_ms"], rates["cpu_ms"]),
        "cpu_against_spacy": spacy and _ratio(rates["cpu_ms"], spacy["cpu_ms"]),
    }


def _ratio(cpu_ms: float, other_cpu_ms: float) -> float | None:
    """None if a run was so short that the processor's clock did not tick."""
    return round(cpu_ms / other_cpu_ms, 2) if other_cpu_ms else None
