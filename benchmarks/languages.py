"""Measures what depends on a text's language: python benchmarks/languages.py DATA [--model DIR] [--half dev]

First, how often detection is right and what it costs. Then precision against score, in languages that the
model does not read. `unread_languages.jsonl` is model-written and model-labelled, with each link as
[words|title]. Settings were chosen on its dev half, and its test half is for reporting only.
"""

import argparse
import json
import re
import time
from pathlib import Path

import numpy as np

from deixis import Document, Linker
from deixis._evaluation.corpus import read_corpus
from deixis.model.text.language import detect_language

LONG = 100
LINK = re.compile(r"\[([^]|]+)\|?([^]]*)\]")
SCORE_BINS = (0.6, 0.8)
TIMED_DOCUMENTS = 40
# A text, and the entity's id for each (start, end).
Labelled = tuple[str, dict[tuple[int, int], str | None]]


def texts_of(path: Path) -> list[str]:
    return [document.text for document in read_corpus(path)]


def report_detection(data: Path) -> None:
    english = [data / "corpora" / "aida-dev.jsonl", *sorted(data.glob("genres/dev/*.jsonl"))]
    others = sorted([*data.glob("languages/dev/*.jsonl"), *data.glob("languages/test/*.jsonl")])
    rows: dict[str, list[tuple[bool, bool]]] = {}
    for path, language in [*((path, "en") for path in english), *((path, path.stem[-2:]) for path in others)]:
        rows[path.stem] = [(detect_language(text) == language, len(text) > LONG) for text in texts_of(path)]
    for name, paths in (("English", english), ("The others", others), ("All", english + others)):
        rows[name] = [outcome for path in paths for outcome in rows[path.stem]]
    print(f"| Language right | Any length | Over {LONG} characters |\n|---|---|---|")
    for name, outcomes in rows.items():
        sides = [right for right, _ in outcomes], [right for right, is_long in outcomes if is_long]
        cells = (f"{np.mean(side):.1%} of {len(side)}" if side else "" for side in sides)
        print(f"| {name} | {' | '.join(cells)} |")


def report_time(data: Path, linker: Linker) -> None:
    print("\n| Processor time | Detection | Linking | Share |\n|---|---|---|---|")
    for name in ("corpora/aida-dev", "genres/dev/everyday", "genres/dev/qinc"):
        texts = texts_of(data / f"{name}.jsonl")[:TIMED_DOCUMENTS]
        linker.link_many(texts, language="en")
        detecting = linking = 0.0
        # By turns, so that neither finds the processor's caches as it left them.
        for text in texts:
            began = time.process_time()
            linker.link(text, language="en")
            linked = time.process_time()
            detect_language(text)
            linking, detecting = linking + linked - began, detecting + time.process_time() - linked
        cells = (f"{1000 * seconds / len(texts):.2f} ms" for seconds in (detecting, linking))
        print(f"| {Path(name).name} | {' | '.join(cells)} | {detecting / linking:.1%} |")


def unmarked(marked: str, linker: Linker) -> Labelled:
    text, links, done = "", {}, 0
    for link in LINK.finditer(marked):
        text += marked[done : link.start()]
        entity = linker.entity(link[2] or link[1])
        links[len(text), len(text) + len(link[1])] = entity and entity.id
        text, done = text + link[1], link.end()
    return text + marked[done:], links


def report_unread(linker: Linker, half: str) -> None:
    lines = Path(__file__).with_name("unread_languages.jsonl").read_bytes().splitlines()
    cases = [case for case in map(json.loads, lines) if case["half"] == half]
    labelled = [unmarked(case["text"], linker) for case in cases]
    right = sum(
        detect_language(text) == case["language"] for (text, _), case in zip(labelled, cases, strict=True)
    )
    names = sum(len(links) for _, links in labelled)
    print(f"\nUnread languages, {half} half: {len(cases)} texts with {names} names. Language right: {right}.")
    print("Each cell has the links' mean score, their precision and their number.\n")
    print("| Detector | language | All links | Below 0.6 | To 0.8 | Above | Recall |\n" + "|---" * 7 + "|")
    for detector in ("bert", "hmm", "rules"):
        for language in ("auto", "en"):
            documents = [Document(text, language=language) for text, _ in labelled]
            results = linker.link_many(documents, detector=detector)
            links = np.array(
                [
                    (mention.score, gold.get((mention.start, mention.end)) == mention.entity.id)
                    for (_, gold), result in zip(labelled, results, strict=True)
                    for mention in result.mentions
                    if mention.entity
                ]
            )
            bins = np.digitize(links[:, 0], SCORE_BINS)
            parts = [links, *(links[bins == i] for i in range(len(SCORE_BINS) + 1))]
            cells = (
                "{:.2f}, {:.2f}, {}".format(*part.mean(0), len(part)) if len(part) else "" for part in parts
            )
            print(f"| {detector} | {language} | {' | '.join(cells)} | {links[:, 1].sum() / names:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--half", choices=("dev", "test"), default="test")
    arguments = parser.parse_args()
    report_detection(arguments.data)
    linker = Linker.load(arguments.model, device="cpu", threads=1)
    report_time(arguments.data, linker)
    report_unread(linker, arguments.half)


if __name__ == "__main__":
    main()
