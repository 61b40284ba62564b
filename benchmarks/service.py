"""Measures the service over HTTP: python benchmarks/service.py CORPUS [MEASURE...]"""

import argparse
import asyncio
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Call, Server, drive, for_seconds, send, serving

Report = dict[str, Any]
SOAK_SECONDS = 300
BAD_CALLS = [
    Call(b'{"text": ', expected=400),
    Call(b"[" * 100_000, expected=400),
    Call(b'{"text": "\\ud800"}', expected=422),
    Call(b'{"text": "a", "spans": [{"start": 0, "end": 9}]}', expected=422),
    Call(b'{"text": "a", "colour": 1}', expected=422),
    Call(json.dumps({"text": "a " * 150_000}).encode(), expected=413),
    Call(b"not Turtle", "/gerbil", expected=400),
]


def sentences(texts: list[str]) -> list[str]:
    lines = [line for text in texts for line in text.split("\n") if 20 <= len(line) <= 160]
    return random.Random(0).sample(lines, min(600, len(lines)))


def long_text(texts: list[str], characters: int) -> str:
    joined = "\n\n".join(texts)
    return (joined * (1 + characters // len(joined)))[:characters]


def throughput(texts: list[str]) -> Report:
    """The whole corpus from 8 clients, then single sentences on the idle server."""
    with serving() as server:
        documents = send(server, list(map(Call.of, texts)), clients=8)
        stages = server.metrics("deixis_stage_seconds_sum")
        return {
            "seconds_to_ready": server.seconds_to_ready,
            "documents": documents.summary(),
            "stage_ms_per_document": {
                stage: round(1000 * total / len(texts), 1) for stage, total in stages.items()
            },
            "sentences": send(server, list(map(Call.of, sentences(texts)[:100])), clients=1).summary(),
            "peak_mb": server.memory("VmHWM"),
        }


def batching(texts: list[str]) -> Report:
    report = {}
    for name, flags in {"on": [], "off": ["--batch-tokens", "1"]}.items():
        with serving(*flags) as server:
            report[name] = send(server, list(map(Call.of, sentences(texts))), clients=32).summary()
    return report | {"ratio": round(report["on"]["per_second"] / report["off"]["per_second"], 2)}


def scaling(texts: list[str]) -> Report:
    """Each length has a fresh server, since a peak cannot be reset."""
    report = {}
    for characters in (20_000, 200_000):
        with serving() as server:
            send(server, [Call.of(text) for text in texts[:3]], clients=1)
            seconds, added = asyncio.run(_time_and_memory(server, Call.of(long_text(texts, characters))))
            report[str(characters)] = {"seconds": round(seconds, 2), "added_mb": added}
    return report


async def _time_and_memory(server: Server, call: Call) -> tuple[float, int]:
    before = peak = server.memory("RssAnon")
    linking = asyncio.create_task(drive(server, iter([call]), clients=1))
    while not linking.done():
        peak = max(peak, server.memory("RssAnon"))
        await asyncio.sleep(0.02)
    return linking.result().seconds, peak - before


def fairness(texts: list[str]) -> Report:
    """Sentences, one after another, for as long as a long document takes."""

    async def run(server: Server) -> Report:
        long = asyncio.create_task(drive(server, iter([Call.of(long_text(texts, 100_000))]), clients=1))
        pool, lots = sentences(texts), random.Random(0)

        def meanwhile() -> Iterator[Call]:
            while not long.done():
                yield Call.of(lots.choice(pool))

        short = await drive(server, meanwhile(), clients=1)
        return {"sentences": short.summary(), "long_seconds": round((await long).seconds, 1)}

    with serving() as server:
        return asyncio.run(run(server))


def soak(texts: list[str]) -> Report:
    """64 clients send sentences, documents, batches, long documents and bad input."""
    lots, short = random.Random(0), sentences(texts)
    batches = ({"documents": [{"text": text} for text in lots.sample(short, 8)]} for _ in range(20))
    kinds = [
        [Call.of(text, top_k=3) for text in short],
        list(map(Call.of, texts)),
        [Call(json.dumps(batch).encode(), "/link/batch") for batch in batches],
        [Call.of(long_text(texts, 30_000))],
        BAD_CALLS,
    ]

    def draw() -> Call:
        return lots.choice(lots.choices(kinds, [700, 150, 45, 5, 100])[0])

    async def run(server: Server) -> Report:
        load = asyncio.create_task(drive(server, for_seconds(SOAK_SECONDS, draw), clients=64))
        memory = []
        while not (await asyncio.wait([load], timeout=SOAK_SECONDS / 10))[0]:
            memory.append([server.memory(), server.memory("RssAnon")])
        return load.result().summary() | {"resident_and_private_mb": memory}

    with serving() as server:
        return asyncio.run(run(server))


def main() -> None:
    measures = {measure.__name__: measure for measure in (throughput, batching, scaling, fairness, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help='JSON Lines, each with a "text"')
    parser.add_argument("measures", nargs="*", help=f"{', '.join(measures)}; by default, all")
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - measures.keys():
        parser.error(f"there is no measure {min(unknown)}")
    with arguments.corpus.open(encoding="utf-8-sig") as lines:
        texts = [json.loads(line)["text"] for line in lines if line.strip()]
    for name in arguments.measures or measures:
        print(json.dumps({name: measures[name](texts)}), flush=True)


if __name__ == "__main__":
    main()
