"""Measures the processor time of each step of linking, on one core: python benchmarks/steps.py CORPUS

With --gpu it measures what is left for the host when a GPU does the rest, and needs no GPU. A first pass
computes the device's answers on the CPU, and the timed pass replays them. So it leaves out the launching of
kernels and the copies to and from the device. Neither form includes HTTP.
"""

import argparse
import gc
import json
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import pydantic_core

from deixis import Document
from deixis._bench.documents import read_documents
from deixis._dispatcher import CPU_BATCH_TOKENS, GPU_BATCH_TOKENS, Dispatcher
from deixis._shared.options import Options
from deixis.model.bundle.cache import Cache
from deixis.model.bundle.loading import Loader
from deixis.model.bundle.manifest import Bundle
from deixis.model.encoder.pretrained import read_config
from deixis.model.engine import Backend, Engine
from deixis.model.linking import name_variants
from deixis.model.runtime.devices import claim_thread
from deixis.model.runtime.scheduler import Scheduler


class TimedScheduler(Scheduler):
    def __init__(self, backend: Backend, batch_tokens: int) -> None:
        super().__init__(backend, batch_tokens, workers=0)
        self.seconds: Counter[str] = Counter()

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.process_time()
        yield
        self.seconds[stage] += time.process_time() - began


class Recording:
    """A device's answers, in the order of the calls. The same documents make the same calls again."""

    def __init__(self) -> None:
        self.answers: deque[Any] = deque()
        self.is_replayed = False

    def of(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*inputs: Any) -> Any:
            if self.is_replayed:
                return self.answers.popleft()
            self.answers.append(function(*inputs))
            return self.answers[-1]

        return call


def as_on_a_gpu(loader: Loader, engine: Engine, recording: Recording) -> Engine:
    """The engine with the GPU's forms of the heads and the ranking step, and the device's work recorded."""
    from deixis.model.runtime.networks.in_torch import TorchNetwork

    networks, runner = replace(loader._networks, full_precision=True), TorchNetwork.runner
    with patch.object(TorchNetwork, "runner", lambda *given: recording.of(runner(*given))):
        heads = networks.heads(loader.preset, read_config(loader.bundle.folder)["hidden_size"], "cpu")
        on_device = networks.scorer_on_device(loader.preset, "cpu")
    encoder, search, components = engine.backend.encoder, engine.backend.search, engine.components()
    components = replace(components, ranking=replace(components.ranking, on_device=on_device))
    backend = Backend(
        SimpleNamespace(encode=recording.of(lambda windows: np.concatenate(encoder.encode(windows)))),
        SimpleNamespace(read=heads.read_together),
        SimpleNamespace(search=recording.of(search.search)),
    )
    return replace(engine, backend=backend, components_by_detector={"bert": lambda: components})


def time_steps(engine: Engine, texts: Sequence[str], batch_tokens: int) -> dict[str, float]:
    """Milliseconds for a document. `other` is the scheduler's own work."""
    dispatcher, scheduler = Dispatcher(engine), TimedScheduler(engine.backend, batch_tokens)
    # As in the server, but with no name remembered from the pass before.
    gc.freeze()
    name_variants._parse.cache_clear()
    began = time.process_time()
    with scheduler._timed("prepare"):
        jobs = [dispatcher.job(Document(text), Options()) for text in texts]
    scheduler.add(jobs)
    while scheduler.run_round():
        pass
    with scheduler._timed("reply"):
        for job in jobs:
            pydantic_core.to_json(job.future.result().mentions)
    whole, stages = time.process_time() - began, scheduler.seconds
    sums = {"other": whole - stages.total(), "all but the encoder": whole - stages["encode"], "all": whole}
    return {name: round(1000 * seconds / len(texts), 2) for name, seconds in {**stages, **sums}.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help='JSON Lines, each with a "text"')
    parser.add_argument("--documents", type=int, help="Use this many.")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--gpu", action="store_true", help="Time the host's share beside a GPU.")
    arguments = parser.parse_args()
    texts = [document.text for document in read_documents(arguments.corpus)[: arguments.documents]]
    loader = Loader(Bundle.open(arguments.model), Cache(None), arguments.preset, device="cpu")
    engine, recording, batch_tokens = loader.engine(), Recording(), CPU_BATCH_TOKENS
    if arguments.gpu:
        engine, batch_tokens = as_on_a_gpu(loader, engine, recording), GPU_BATCH_TOKENS
    claim_thread()
    # The first pass also pages the tables in.
    time_steps(engine, texts, batch_tokens)
    recording.is_replayed = True
    print(json.dumps(time_steps(engine, texts, batch_tokens), indent=2))


if __name__ == "__main__":
    main()
