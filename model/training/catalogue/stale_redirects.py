"""Mends the links that the data resolved through a redirect whose title has since become an article."""

from collections.abc import Iterable, Sequence

from deixis.index.names import bare_title, name_key

REVIVED = "revived"


class StaleRedirects:
    def __init__(self, changes: Iterable[Sequence[str]]) -> None:
        """`changes` are the catalogue's."""
        self._titles = {
            (key, target): title
            for kind, title, target, _ in changes
            if kind == REVIVED
            for key in _own_names(title, target)
        }
        self._targets = {target for _, target in self._titles}

    def meant(self, name: str, target: str) -> str:
        return self._titles.get((name_key(name), target), target) if target in self._targets else target


def _own_names(title: str, target: str) -> set[str]:
    """The title, also without an honorific, unless that could name the old target too."""
    words = bare_title(title).split()
    names = [words, words[1:]] if len(words) > 2 else [words]
    return {key for name in names if (key := name_key(" ".join(name))) not in name_key(target)}
