"""How words are usually capitalised, memory-mapped. Reading the table into a dict takes over 30 MB."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from deixis.index import tables
from deixis.index.names import hash_keys


def by_lower_case(forms: Iterable[str]) -> dict[str, str]:
    return {form.lower(): form for form in forms}


def read_word_forms(path: Path) -> dict[str, str]:
    return by_lower_case(tables.read_table(path)["form"].to_pylist())


class MappedWordForms(Mapping[str, str]):
    """From words in lower case to their usual forms."""

    def __init__(self, cache: Path) -> None:
        self._keys, self._forms = (tables.mapped_array(cache / f"{name}.npy") for name in ("keys", "forms"))

    @staticmethod
    def derive(path: Path, cache: Path) -> None:
        forms = read_word_forms(path)
        keys = hash_keys(forms)
        order = keys.argsort()
        np.save(cache / "keys.npy", keys[order])
        np.save(cache / "forms.npy", np.array([form.encode() for form in forms.values()], "S")[order])

    def __getitem__(self, word: str) -> str:
        (key,) = hash_keys([word])
        index = self._keys.searchsorted(key)
        if index == len(self._keys) or self._keys[index] != key:
            raise KeyError(word)
        form: str = self._forms[index].decode()
        return form

    def __iter__(self) -> Iterator[str]:
        return (form.decode().lower() for form in self._forms)

    def __len__(self) -> int:
        return len(self._keys)
