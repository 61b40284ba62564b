"""A second yardstick: a spaCy pipeline that only tags names, and links none."""

import time
from collections.abc import Sequence

from deixis._bench.harness import Timings
from deixis._shared.errors import InputError


class Tagger:
    def __init__(self, pipeline: str) -> None:
        """`pipeline` is an installed pipeline's name, or its folder."""
        try:
            import spacy

            self._nlp = spacy.load(pipeline, enable=["ner"])
        except (ImportError, OSError, ValueError) as error:
            raise InputError(
                f"--spacy needs the 'spacy' extra and a pipeline with a component named ner. {error}"
            ) from error
        self.name = "{lang}_{name}-{version}".format_map(self._nlp.meta)
        self.run(["Warm up."] * 3, Timings())

    def run(self, texts: Sequence[str], timings: Timings) -> None:
        """Tags the texts one by one on one core, and adds the time that it took to `timings`."""
        used = time.process_time()
        for text in texts:
            began = time.perf_counter()
            self._nlp(text)
            timings.latencies.append(time.perf_counter() - began)
            timings.seconds += timings.latencies[-1]
        timings.cpu_seconds += time.process_time() - used
