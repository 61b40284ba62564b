"""The list of training corpora: their files, how completely they are labelled, and their sampling weights."""

import zlib
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

# "pretrain" text trains the entity vectors. "tune" text does not, and is divided into folds, so that the
# ranker learns on text that is as new to the model as a user's. "dev" text only tunes the thresholds.
Split = Literal["pretrain", "tune", "dev"]
FOLDS = 3


class Unlabelled(Enum):
    """Whether a corpus's unlabelled words can serve as negatives for mention detection."""

    NO_NAME = auto()
    NO_NAME_IN_LOWER_CASE = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Corpus:
    name: str
    # A glob pattern in the data folder. It is empty for text that comes with the code.
    files: str
    unlabelled: Unlabelled
    # Passes over each document: for each 40 million tokens of pretraining, and in all of tuning.
    pretraining: float
    tuning: float
    # How many documents in a thousand go to the tune and the dev split. The rest go to pretraining.
    tune: int = 1000
    dev: int = 0
    dev_file: str | None = None
    # How many copies of a tuning document the ranker sees. All but the first are augmented.
    ranker_copies: int = 2
    # Whether each line is a document.
    by_line: bool = False
    # Whether it is linked as Wikipedia is: first mentions only, common nouns too, with loose boundaries.
    is_wiki: bool = False
    # Whether it also links common nouns, without marking which mentions those are.
    has_concepts: bool = False
    language: str = "en"


def _wiki(
    name: str, files: str, pretraining: float, tuning: float, tune: int, dev: int = 0, by_line: bool = True
) -> Corpus:
    return Corpus(name, files, CAPITALS, pretraining, tuning, tune, dev, by_line=by_line, is_wiki=True)


def _linked(name: str, unlabelled: Unlabelled, tuning: float, copies: int, concepts: bool = False) -> Corpus:
    files, dev = f"genres/train/{name}.jsonl*", f"genres/dev/{name}.jsonl"
    return Corpus(
        name, files, unlabelled, 0, tuning, dev_file=dev, ranker_copies=copies, has_concepts=concepts
    )


def _spans(name: str, unlabelled: Unlabelled, tuning: float) -> Corpus:
    """A NER corpus. It has no links, so the ranker uses it only to train the span rescorer."""
    return Corpus(name, f"genres/spans/{name}.jsonl*", unlabelled, 1.2, tuning, tune=150, ranker_copies=1)


def _foreign(path: str, unlabelled: Unlabelled, passes: float) -> Corpus:
    """Text in another language. The rankers see it only if it has links."""
    folder, _, name = path.partition("/")
    corpus = Corpus(name, f"languages/{path}.jsonl*", unlabelled, 1, passes, tune=0, ranker_copies=1)
    if folder == "train":
        corpus = replace(corpus, pretraining=0, tune=1000, dev_file=f"languages/dev/{name}.jsonl")
    return replace(corpus, language=name[-2:])


ALL, CAPITALS, SOME = Unlabelled
LANGUAGES = ("de", "fr", "es")
# The ranker never sees templates: it would meet the same ones in every fold, and learn to trust them.
SYNTHETIC = Corpus("synthetic", "", ALL, 0.6, 1.6, tune=0)
# Model-written texts that contrast a name's senses. `contrasts.py` reads them.
CONTRASTS = tuple(
    Corpus(f"contrasts-{language}", "", ALL, 0, 20, ranker_copies=1, language=language)
    for language in ("en", *LANGUAGES)
)
CORPORA = (
    _wiki("wikipedia", "wikipedia/articles-*.jsonl.xz", 1, 0.15, tune=25, dev=4, by_line=False),
    _wiki("news", "wikipedia/current-events.jsonl.xz", 1.7, 1, tune=180, dev=40),
    _wiki("on-this-day", "genres/train/on-this-day.jsonl*", 1.3, 0.4, tune=100),
    _wiki("captions", "genres/train/captions.jsonl*", 1.3, 0.6, tune=150),
    Corpus("aida", "corpora/aida-train.jsonl", ALL, 0, 7, dev_file="corpora/aida-dev.jsonl", ranker_copies=3),
    Corpus("gum", "corpora/gum.jsonl", CAPITALS, 0, 1, tune=750, dev=250, ranker_copies=1),
    _linked("dwie", ALL, 4, 2),
    _linked("everyday", ALL, 8, 2),
    _linked("neel", ALL, 6, 3),
    _linked("qinc", ALL, 12, 5),
    _linked("mintaka", ALL, 4, 2),
    _linked("lcquad", ALL, 2, 1),
    _linked("locke", CAPITALS, 2, 1),
    _linked("geovirus", CAPITALS, 2, 1),
    _linked("webquestions", SOME, 2, 1),
    _linked("gerdaq", ALL, 8, 3, concepts=True),
    _linked("conel", SOME, 5, 2, concepts=True),
    _spans("worldwide", ALL, 1),
    _spans("crossner", ALL, 0.7),
    _spans("wnut17", ALL, 1),
    _spans("tweebank", CAPITALS, 0.7),
    _spans("btc", CAPITALS, 0.7),
    _spans("uner", CAPITALS, 1),
    _spans("multiconer", SOME, 0.4),
    *(_foreign(f"train/everyday-{language}", ALL, 14) for language in LANGUAGES),
    *(_foreign(f"train/mintaka-{language}", CAPITALS, 3) for language in LANGUAGES),
    *(_foreign(f"train/xc-translate-{language}", CAPITALS, 2) for language in LANGUAGES),
    _foreign("spans/germeval-de", ALL, 8),
    _foreign("spans/uner-de", CAPITALS, 4),
    _foreign("spans/winer-fr", ALL, 4),
    _foreign("spans/conll2002-es", ALL, 4),
    *CONTRASTS,
    SYNTHETIC,
)
# What the stages that only read the corpora depend on, so that a new sampling weight does not rerun them.
UNWEIGHTED_CORPORA = tuple(replace(one, pretraining=0, tuning=0, ranker_copies=0) for one in CORPORA)
BY_NAME = {corpus.name: corpus for corpus in CORPORA}
# The classical detectors rely on capitals, so their ranker is trained and tuned on edited text only.
EDITED_CORPORA = ("aida", "dwie", "news", "wikipedia", "gum", "mintaka")


def assign_split(corpus: Corpus, key: str) -> tuple[Split, int]:
    """Assigns a document's split and fold by a hash, so that they are the same for every seed."""
    fold, bucket = divmod(zlib.crc32(key.encode()) % (1000 * FOLDS), 1000)
    return "dev" if bucket < corpus.dev else "tune" if bucket < corpus.dev + corpus.tune else "pretrain", fold
