"""Decides which titles are articles, which lead to another, and which are dropped."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import scipy.sparse

from deixis.index.build.alias_counts import LONGEST_ALIAS
from deixis.index.names import bare_title, name_key
from deixis.model.training.catalogue.links import Links
from deixis.model.training.catalogue.merging import Pair, find_merges
from deixis.model.training.catalogue.name_lists import find_name_lists
from deixis.model.training.catalogue.signs import Signs, read_signs
from deixis.model.training.catalogue.stale_redirects import REVIVED
from deixis.model.training.data import table_rows

# A title that the sample never links is added if this many editions had it, or on a recent sign.
LEAST_LANGUAGES = 5
LEAST_LIKENESS = 0.75


@dataclass(frozen=True)
class Articles:
    signs: dict[str, Signs]
    redirects: dict[str, str]
    # (A name's key, a title), for the other names whose letter case is unknown or that are no page.
    aliases: set[Pair]
    # (What happened, the title, the one that it leads or led to, the evidence), for people to check.
    changes: list[tuple[str, str, str, str]]


def choose_articles(data: Path, links: Links) -> Articles:
    signs = read_signs(data, links)
    redirects, aliases = _read_names(data)
    anchors = list(zip(links.pairs, links.pair_counts(), strict=True))
    lists = find_name_lists(signs, redirects, anchors)
    changes = [("removed", title, "", why) for title, why in lists.items() if signs[title].is_article]

    sure = {title: own for title, own in signs.items() if own.is_article and title not in lists}
    doubtful = [title for title in signs if title not in sure and title not in lists]
    redirects = _guess_redirects(doubtful, signs, sure, aliases, anchors) | redirects
    for title in doubtful:
        own, target = signs[title], signs.get(redirects.get(title, ""))
        # A redirect is stale where its title has become an article, or is the article's new title.
        has_own_page = target and own.recency and (own.qid or (own.page_id and own.contradicts(target)))
        if has_own_page or (redirects.get(title) not in sure and _is_worth_adding(own)):
            sure[title] = own

    merges = find_merges(sure, redirects, set(links.pairs), _Neighbourhoods(links).likeness)
    for title, (winner, why) in merges.items():
        if signs[title].is_article:
            changes.append(("merged", title, winner, why))
        sure[winner].absorb(sure.pop(title))
    # A QID alone proves no page: Wikidata also has items for redirects.
    paged = (title for title in doubtful if signs[title].page_id and signs[title].status != "redirect")
    changes += (
        (REVIVED, title, redirects[title], "its own page id")
        for title in paged
        if title in sure and redirects.get(title) in sure and sure[title].contradicts(sure[redirects[title]])
    )
    by_qid = {own.qid: title for title, own in sure.items() if own.qid}
    redirects |= {t: by_qid[signs[t].qid] for t in doubtful if t not in redirects and signs[t].qid in by_qid}
    redirects |= {title: winner for title, (winner, _) in merges.items()}

    def end_of(title: str) -> str:
        for _ in range(4):
            title = title if title in sure else redirects.get(title, title)
        return title

    ends = {title: end_of(title) for title in redirects if title not in sure and title not in lists}
    ends = {title: end for title, end in ends.items() if end in sure}
    for title, end in ends.items():
        if title in signs and title not in merges:
            sure[end].news += signs[title].news
    aliases |= {(key, end) for title, end in ends.items() if sure[end].news for key in _respelt(title, end)}
    _keep_ids_unique(sure)
    return Articles(
        sure, ends, {(key, end) for key, title in aliases if (end := end_of(title)) in sure}, changes
    )


def _read_names(data: Path) -> tuple[dict[str, str], set[Pair]]:
    redirects, aliases = {}, set()
    for table in ("redirects", "names"):
        for title, alias, kind in table_rows(data, table):
            if kind == "redirect":
                redirects[alias] = title
            elif kind != "same-qid" and 0 < len(key := name_key(alias)) <= LONGEST_ALIAS:
                aliases.add((key, title))
    return redirects, aliases


def _respelt(title: str, end: str) -> list[str]:
    """The surname of a redirect that spells it another way. Only a title's own is an alias by itself."""
    (*given, surname), (*own_given, own) = (bare_title(name).split() or [""] for name in (title, end))
    key, own_key = name_key(surname), name_key(own)
    is_twin = key != own_key and SequenceMatcher(None, key, own_key).ratio() >= LEAST_LIKENESS
    return [key] if len(given) == 1 and given == own_given and surname.istitle() and is_twin else []


def _is_worth_adding(own: Signs) -> bool:
    if own.status == "redirect":
        return own.is_vital or own.news >= 2 or bool(own.recency and (own.qid or own.page_id))
    # A link in the sample, a fact from elsewhere and a label in a corpus confirm each other.
    has_facts = bool(own.languages or own.qid or own.description)
    is_confirmed = (own.status == "unconfirmed") + has_facts + own.labelled >= 2
    return bool(own.recency) or own.languages >= LEAST_LANGUAGES or own.is_film or is_confirmed


def _guess_redirects(
    doubtful: list[str],
    signs: Mapping[str, Signs],
    sure: Mapping[str, Signs],
    aliases: set[Pair],
    anchors: list[tuple[Pair, int]],
) -> dict[str, str]:
    """Targets for the redirects that came without one, where the spelling or the anchors point to it."""
    # News and corpora link through redirects, so a title that is known from there alone may be one too.
    is_bare = (title for title in doubtful if not (signs[title].qid or signs[title].is_vital))
    votes: dict[str, Counter[str]] = {
        title: Counter()
        for title in is_bare
        if signs[title].status == "redirect" or signs[title].news or signs[title].labelled
    }
    for (target, anchor), count in anchors:
        if (title := anchor[:1].upper() + anchor[1:]) in votes and target in sure:
            votes[title][target] += count
    by_alias = {key: title for key, title in sorted(aliases) if title in sure}
    by_key = {name_key(title): title for title in sorted(sure, key=lambda title: sure[title].inlinks)}
    guessed = {}
    for title, counter in votes.items():
        key = name_key(title)
        best, count = next(iter(counter.most_common(1)), ("", 0))
        if key in by_alias:
            guessed[title] = by_alias[key]
        elif count >= max(3, 0.75 * counter.total()):
            guessed[title] = best
        elif len(key) > 6 and (twin := by_key.get(key) or by_key.get(key.removesuffix("s"))):
            guessed[title] = twin
    return {title: target for title, target in guessed.items() if not signs[title].contradicts(sure[target])}


def _keep_ids_unique(articles: Mapping[str, Signs]) -> None:
    """Where two articles still share an id, it stays with the better known."""
    for field in ("qid", "page_id"):
        holders: dict[int, Signs] = {}
        for own in articles.values():
            if (number := getattr(own, field)) and (other := holders.setdefault(number, own)) is not own:
                loser, holders[number] = sorted((own, other), key=lambda signs: signs.fame + signs.inlinks)
                setattr(loser, field, 0)


class _Neighbourhoods:
    """Compares two titles by what else the pages that link to them link."""

    def __init__(self, links: Links) -> None:
        self._columns: dict[str, int] = {}
        columns = np.array(
            [self._columns.setdefault(target, len(self._columns)) for target, _ in links.pairs]
        )
        uses = links.uses[np.flatnonzero(links.is_used)].tocoo()
        pages = scipy.sparse.csr_array(
            (uses.data, (uses.row, columns[uses.col])), shape=(uses.shape[0], len(self._columns))
        ).sign()
        rarity = np.log(pages.shape[0] / np.maximum(pages.sum(axis=0), 1)).astype(np.float32)
        self._pages, self._linkers = (pages * rarity).tocsr(), pages.T.tocsr()

    def likeness(self, pairs: list[Pair]) -> list[float]:
        cosines = np.zeros(len(pairs))
        known = [i for i, pair in enumerate(pairs) if all(title in self._columns for title in pair)]
        for part in np.array_split(np.array(known, np.int64), 1 + len(known) // 500):
            ours, theirs = (
                self._linkers[np.array([self._columns[pairs[i][side]] for i in part], np.int64)] @ self._pages
                for side in (0, 1)
            )
            lengths = np.sqrt((ours * ours).sum(axis=1)) * np.sqrt((theirs * theirs).sum(axis=1))
            cosines[part] = (ours * theirs).sum(axis=1) / np.maximum(lengths, 1e-9)
        return list(cosines)
