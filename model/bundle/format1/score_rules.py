"""Two rules that adjust a format-1 ranker's scores for people, where its training data was misleading."""

import re
from dataclasses import replace

import numpy as np

from deixis._shared.arrays import Floats
from deixis.index.aliases import pair_codes
from deixis.index.entity_types import MENTION_TYPES
from deixis.index.store import Store
from deixis.model.linking.antecedents import NONE
from deixis.model.linking.blocks import Block
from deixis.model.linking.candidates import Pairs
from deixis.model.linking.scorers import Scorer, Scores

# Friends, colleagues and close kin are left out: public people speak so of each other.
ROLES = (
    "neighbou?r|flatmate|roommate|housemate|classmate|landlord|landlady|tenant|lodger|"
    "plumber|electrician|carpenter|builder|roofer|decorator|handyman|locksmith|mechanic|gardener|"
    "cleaner|janitor|caretaker|postman|mailman|courier|babysitter|nanny|childminder|carer|"
    "dentist|doctor|GP|nurse|midwife|pharmacist|optician|physio|therapist|vet|"
    "barber|hairdresser|butcher|baker|grocer|waiter|waitress|tutor|"
    "accountant|bookkeeper|receptionist|secretary|intern|apprentice|realtor|estate agent"
)
INTRODUCTION = rf"\b(?:my|our|your)\s+(?:[\w-]+\s+)?(?:{ROLES})\b"
BEFORE = re.compile(rf"{INTRODUCTION}(?:,|\s+is|\s+was)?\s+(?:(?:Dr|Mr|Mrs|Ms)\.?\s+)?\Z", re.I)
AFTER = re.compile(rf"(?:,|\s+is|\s+was)\s+{INTRODUCTION}(?!['’]s)", re.I)
REACH = 60
PRIVATE_PERSON_FACTOR = 0.1
FULL_NAME_WEIGHT = 0.9


def with_rules(scorer: Scorer, block: Block, pairs: Pairs, store: Store) -> Scores:
    scores = scorer(block, pairs, store)
    followed = follow_full_names(block, pairs, scores.pairs)
    return replace(scores, pairs=discount_private_people(block, pairs, store, followed))


def follow_full_names(block: Block, pairs: Pairs, probabilities: Floats) -> Floats:
    """Give a person's short name the entity of the one full name that came before it.

    Wikipedia links a surname only where it means someone new, so the ranker learns the opposite. A full name
    with no entity changes nothing, since the alias table may only lack its spelling.
    """
    full, second_full = block.antecedents.T
    is_person = block.types.argmax(axis=1) == MENTION_TYPES.index("PERSON")
    follows = (
        (full != NONE)
        & (second_full == NONE)
        & (block.starts[full] < block.starts)
        & is_person
        & is_person[full]
    )
    if not follows[pairs.mentions].any():
        return probabilities
    codes = pair_codes(pairs.mentions, pairs.entities)
    wanted = pair_codes(full[pairs.mentions], pairs.entities)
    indices = np.searchsorted(codes, wanted).clip(max=len(codes) - 1)
    passed = (
        FULL_NAME_WEIGHT * probabilities[indices] * (follows[pairs.mentions] & (codes[indices] == wanted))
    )
    mixed: Floats = passed + probabilities * (1 - np.bincount(pairs.mentions, passed)[pairs.mentions])
    return mixed.astype(np.float32)


def discount_private_people(block: Block, pairs: Pairs, store: Store, probabilities: Floats) -> Floats:
    """Lower the probability that "my neighbour" or "our dentist" is the famous bearer of their name.

    A caller's candidates and custom entities may well be private people, so they keep theirs.
    """
    text = block.texts[0]
    introduced = {
        block.names[i]
        for i in np.flatnonzero(block.types.argmax(axis=1) == MENTION_TYPES.index("PERSON"))
        if BEFORE.search(text, max(0, block.starts[i] - REACH), block.starts[i])
        or AFTER.match(text, block.ends[i], block.ends[i] + REACH)
    }
    if not introduced:
        return probabilities
    is_private = np.array(
        [
            allowed is None and (name in introduced or (full != NONE and block.names[full] in introduced))
            for name, full, allowed in zip(block.names, block.antecedents[:, 0], block.allowed, strict=True)
        ]
    )
    discounted = probabilities.copy()
    for pair in np.flatnonzero(is_private[pairs.mentions]):
        if not store.is_custom(int(pairs.entities[pair])):
            discounted[pair] *= PRIVATE_PERSON_FACTOR
    return discounted
