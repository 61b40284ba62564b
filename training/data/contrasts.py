"""Reads the model-written texts in `contrast_texts/`, which contrast the senses of names and words.

A file has one text a line. A name is `[[Title]]`, `[[Title|words]]`, `[[:TYPE|words]]` if it has no article,
or `[[?|words]]` if its title is not known.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from deixis._evaluation.corpus import Label, LabelledDocument
from deixis.training.data.corpora import Corpus, assign_split
from deixis.training.data.files import Sample

LINK = re.compile(r"\[\[(?:([^][|]+)\|)?([^][|]+)\]\]")
# By name, which starts with the language's code.
CONTRAST_FILES = {
    path.stem: path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("contrast_texts/*.txt"))
}


def read_contrasts(corpus: Corpus) -> Iterator[Sample]:
    for name, content in CONTRAST_FILES.items():
        for line in content.splitlines() if name.startswith(corpus.language) else ():
            yield Sample(corpus, *assign_split(corpus, line), parse_links(line.replace("\\n", "\n")))


def parse_links(markup: str) -> LabelledDocument:
    text, labels, done = "", [], 0
    for link in LINK.finditer(markup):
        text += markup[done : link.start()]
        target, words, done = link[1] or link[2], link[2], link.end()
        span = len(text), len(text) + len(words)
        if target.startswith(":"):
            labels.append(Label(*span, None, type=target[1:]))
        else:
            labels.append(Label(*span) if target == "?" else Label(*span, target))
        text += words
    return LabelledDocument(text + markup[done:], labels)
