"""The `given-names` stage: learns which given names are men's and which women's, from the pronouns after."""

import json
import re
from collections import Counter, defaultdict

from deixis.index.names import name_key
from deixis.model.bundle.manifest import GIVEN_NAMES
from deixis.model.linking.honorifics import FEMALE, MALE
from deixis.training.data.augmentation import PERSON
from deixis.training.data.examples import ENTITY, TYPE, read_examples
from deixis.training.stages import StageContext

PRONOUN = re.compile(r"\b(?:(?P<female>[Ss]he|[Hh]er)|[Hh]e|[Hh]is)\b")
PRONOUN_CHARACTERS = 200
MIN_BEARERS = 3
# The share of a name's bearers that "she" follows. Texts are mostly about men, so stray pronouns mostly are.
MAX_SHARE_IF_MALE, MIN_SHARE_IF_FEMALE = 0.2, 0.5


def count_given_names(ctx: StageContext) -> None:
    votes: dict[str, dict[int, int]] = defaultdict(Counter)
    for example in read_examples(ctx.inputs["examples"]):
        if example.split == "dev" or example.corpus.language != "en" or not example.corpus.files:
            continue
        people = example.labels[
            (example.labels[:, TYPE] == PERSON) & (example.labels[:, ENTITY] >= 0)
        ].tolist()
        for i, (start, end, _, entity, _) in enumerate(people):
            words = example.text[start:end].split()
            # A pronoun after the next person's name may be theirs.
            limit = min([end + PRONOUN_CHARACTERS, *(other[0] for other in people[i + 1 : i + 2])])
            if (
                len(words) > 1
                and words[0].isalpha()
                and (pronoun := PRONOUN.search(example.text, end, limit))
            ):
                votes[name_key(words[0])][entity] += 1 if pronoun["female"] else -1
    shares = {
        name: sum(vote > 0 for vote in bearers.values()) / len(bearers)
        for name, bearers in sorted(votes.items())
        if len(bearers) >= MIN_BEARERS and len(name) > 1
    }
    names = {
        MALE: [name for name, share in shares.items() if share <= MAX_SHARE_IF_MALE],
        FEMALE: [name for name, share in shares.items() if share > MIN_SHARE_IF_FEMALE],
    }
    (ctx.out / GIVEN_NAMES).write_text(json.dumps(names))
