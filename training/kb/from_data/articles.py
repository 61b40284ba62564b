"""Decides which titles are articles, which are redirects, and which are dropped."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

import numpy as np
import scipy.sparse

from deixis.index.aliases import LONGEST_ALIAS
from deixis.index.names import bare_title, name_key
from deixis.training.data.files import table_rows
from deixis.training.data.kb_files import REVIVED
from deixis.training.kb.from_data.disambiguation import find_disambiguation_pages
from deixis.training.kb.from_data.links import Links
from deixis.training.kb.from_data.merging import Pair, find_merges
from deixis.training.kb.from_data.metadata import EntityMetadata, Metadata, items, read_metadata

# A title that the sample never links is added if this many language editions have it, or if it is recent.
MIN_LANGUAGES = 5
# Or if this many recent pages link to it.
MIN_RECENT_INLINKS = 3
TICKER = re.compile(r"(?:\w+: ?)?([A-Z]{2,6})(?:\.[A-Z]+)?")
MIN_SIMILARITY = 0.75


@dataclass(frozen=True)
class Articles:
    metadata: dict[str, EntityMetadata]
    redirects: dict[str, str]
    # (alias key, title) for the names that are no page, or whose letter case is unknown.
    aliases: set[Pair]
    # (kind of change, title, its target, reason), written out so that people can check them.
    changes: list[tuple[str, str, str, str]]


def choose_articles(
    data: Path, links: Links, released: Collection[str] = (), released_redirects: Mapping[str, str] = {}
) -> Articles:
    """The titles and redirects of a `released` model still resolve, since users have stored those ids."""
    metadata = read_metadata(data, links)
    redirects, aliases = _read_names(data)
    redirects = {**released_redirects, **redirects, **links.redirects}
    anchors = list(zip(links.pairs, links.pair_counts(), strict=True))
    aliases |= set(_listed_aliases(metadata, anchors))
    for title in released:
        metadata.setdefault(title, EntityMetadata())
    removed = find_disambiguation_pages(metadata, redirects, anchors)
    removed = {title: why for title, why in removed.items() if title not in released}
    changes = [("removed", title, "", why) for title, why in removed.items() if metadata[title].is_article]

    articles = {title: meta for title, meta in metadata.items() if meta.is_article or title in released}
    articles = {title: meta for title, meta in articles.items() if title not in removed}
    unsure = [title for title in metadata if title not in articles and title not in removed]
    redirects = _guess_redirects(unsure, metadata, articles, aliases, anchors) | redirects
    for title in unsure:
        meta, target = metadata[title], metadata.get(redirects.get(title, ""))
        # A redirect is stale where its title has become an article, or is the article's new title.
        has_page = target and meta.recency and (meta.qid or (meta.page_id and meta.contradicts(target)))
        is_redirect = title in released_redirects or redirects.get(title) in articles
        if has_page or meta.fame or (not is_redirect and _is_worth_adding(meta)):
            articles[title] = meta

    merges = find_merges(articles, redirects, set(links.pairs), _LinkContexts(links).similarity, released)
    for title, (winner, why) in merges.items():
        if metadata[title].is_article:
            changes.append(("merged", title, winner, why))
        articles[winner].merge(articles.pop(title))
    # A QID alone does not prove that a page exists: Wikidata also has items for redirects.
    paged = (title for title in unsure if _has_own_page(metadata[title]))
    changes += (
        (REVIVED, title, redirects[title], "well known" if articles[title].fame else "its own page id")
        for title in paged
        if title in articles
        and redirects.get(title) in articles
        and articles[title].contradicts(articles[redirects[title]])
    )
    by_qid = {meta.qid: title for title, meta in articles.items() if meta.qid}
    qids = {title: metadata[title].qid for title in unsure if title not in redirects}
    redirects |= {title: by_qid[qid] for title, qid in qids.items() if qid in by_qid}
    former = {old: title for title, meta in metadata.items() for old in items(meta.former_titles)}
    redirects = former | redirects | {title: winner for title, (winner, _) in merges.items()}

    def end_of(title: str) -> str:
        for _ in range(4):
            title = title if title in articles else redirects.get(title, title)
        return title

    ends = {title: end_of(title) for title in redirects if title not in articles and title not in removed}
    ends = {title: end for title, end in ends.items() if end in articles}
    lost = released_redirects.keys() - ends.keys() - articles.keys()
    ends |= {title: end_of(released_redirects[title]) for title in sorted(lost)}
    for title, end in ends.items():
        if title in metadata and title not in merges:
            article, meta = articles[end], metadata[title]
            article.news += meta.news
            # The data may list an article's ids under another spelling of its title.
            if title in released_redirects and not article.contradicts(meta):
                article.page_id, article.qid = article.page_id or meta.page_id, article.qid or meta.qid
    in_news = ((title, end) for title, end in ends.items() if articles[end].news)
    aliases |= {(key, end) for title, end in in_news for key in _surname_variants(title, end)}
    _keep_ids_unique(articles)
    aliases = {(key, end) for key, title in aliases if (end := end_of(title)) in articles}
    return Articles(articles, ends, aliases, changes)


def keep_articles(
    data: Path, links: Links, released: Collection[str], released_redirects: Mapping[str, str]
) -> Articles:
    """Returns exactly a released model's articles and redirects, with the data's metadata."""
    metadata = read_metadata(data, links)
    articles = {title: metadata.get(title) or EntityMetadata() for title in released}
    for title, target in released_redirects.items():
        if title in metadata:
            articles[target].merge(metadata[title])
    return Articles(articles, dict(released_redirects), set(), [])


def _read_names(data: Path) -> tuple[dict[str, str], set[Pair]]:
    redirects, aliases = {}, set()
    for table in ("redirects", "names"):
        for title, alias, kind in table_rows(data, table):
            if kind == "redirect":
                redirects[alias] = title
            elif kind != "same-qid" and 0 < len(key := name_key(alias)) <= LONGEST_ALIAS:
                aliases.add((key, title))
    return redirects, aliases


def _listed_aliases(metadata: Metadata, anchors: list[tuple[Pair, int]]) -> Iterator[Pair]:
    """Aliases and tickers. Keys have no letter case, so a ticker that spells a common word is left out."""
    words = {anchor for (_, anchor), count in anchors if count and anchor.islower()}
    for title, meta in metadata.items():
        symbols = (ticker[1] for ticker in map(TICKER.fullmatch, items(meta.tickers)) if ticker)
        names = (*items(meta.aliases), *(symbol for symbol in symbols if symbol.lower() not in words))
        yield from ((key, title) for name in names if 0 < len(key := name_key(name)) <= LONGEST_ALIAS)


def _surname_variants(title: str, end: str) -> list[str]:
    """Returns a redirect's variant spelling of a surname as an alias. By default only the title's is one."""
    *given, surname = bare_title(title).split() or [""]
    *target_given, target_surname = bare_title(end).split() or [""]
    key, target_key = name_key(surname), name_key(target_surname)
    is_variant = key != target_key and SequenceMatcher(None, key, target_key).ratio() >= MIN_SIMILARITY
    return [key] if len(given) == 1 and given == target_given and surname.istitle() and is_variant else []


def _is_worth_adding(meta: EntityMetadata) -> bool:
    if meta.status == "redirect":
        return meta.is_vital or meta.news >= 2 or bool(meta.recency and (meta.qid or meta.page_id))
    # Any two of these confirm a title: a link in the sample, metadata, a label in a corpus.
    has_facts = bool(meta.languages or meta.qid or meta.description)
    is_linked = meta.status == "unconfirmed" or meta.recent_inlinks > 0
    is_confirmed = is_linked + has_facts + meta.labelled >= 2 or meta.recent_inlinks >= MIN_RECENT_INLINKS
    is_listed = meta.recency or meta.has_recent_facts or meta.is_film
    return bool(is_listed) or meta.languages >= MIN_LANGUAGES or is_confirmed


def _has_own_page(meta: EntityMetadata) -> bool:
    return bool(meta.fame or (meta.page_id and meta.status != "redirect"))


def _is_linked_today(meta: EntityMetadata) -> bool:
    return bool(meta.news or meta.labelled or meta.fame or meta.recent_inlinks >= MIN_RECENT_INLINKS)


def _guess_redirects(
    unsure: list[str],
    metadata: Metadata,
    articles: Metadata,
    aliases: set[Pair],
    anchors: list[tuple[Pair, int]],
) -> dict[str, str]:
    """Guesses the targets of redirects that came without one, from aliases, anchors or spelling."""
    # News and corpora link through redirects, so a title that is known from there alone may be one too.
    is_bare = (title for title in unsure if not (metadata[title].qid or metadata[title].is_vital))
    votes: dict[str, Counter[str]] = {
        title: Counter()
        for title in is_bare
        if metadata[title].status == "redirect" or _is_linked_today(metadata[title])
    }
    for (target, anchor), count in anchors:
        if (title := anchor[:1].upper() + anchor[1:]) in votes and target in articles:
            votes[title][target] += count
    by_alias = {key: title for key, title in sorted(aliases) if title in articles}
    by_key = {name_key(title): title for title in sorted(articles, key=lambda name: articles[name].inlinks)}
    guessed = {}
    for title, counter in votes.items():
        key = name_key(title)
        best, count = next(iter(counter.most_common(1)), ("", 0))
        if key in by_alias:
            guessed[title] = by_alias[key]
        elif count >= max(3, 0.75 * counter.total()):
            guessed[title] = best
        elif len(key) > 6 and (variant := by_key.get(key) or by_key.get(key.removesuffix("s"))):
            guessed[title] = variant
    return {title: end for title, end in guessed.items() if not metadata[title].contradicts(articles[end])}


def _keep_ids_unique(articles: Metadata) -> None:
    """Where two articles still share an id, keeps it for the more popular one."""
    for field in ("qid", "page_id"):
        holders: dict[int, EntityMetadata] = {}
        for meta in articles.values():
            if (number := getattr(meta, field)) and (other := holders.setdefault(number, meta)) is not meta:
                loser, holders[number] = sorted((meta, other), key=lambda one: one.prominence + one.inlinks)
                setattr(loser, field, 0)


class _LinkContexts:
    """Compares two titles by the other links on the pages that link to them."""

    def __init__(self, links: Links) -> None:
        self._columns: dict[str, int] = {}
        columns = np.array([self._columns.setdefault(title, len(self._columns)) for title, _ in links.pairs])
        uses = links.uses[np.flatnonzero(links.is_used)].tocoo()
        shape = (uses.shape[0], len(self._columns))
        pages = scipy.sparse.csr_array((uses.data, (uses.row, columns[uses.col])), shape=shape).sign()
        rarity = np.log(pages.shape[0] / np.maximum(pages.sum(axis=0), 1)).astype(np.float32)
        self._pages, self._linkers = (pages * rarity).tocsr(), pages.T.tocsr()

    def similarity(self, pairs: list[Pair]) -> list[float]:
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
