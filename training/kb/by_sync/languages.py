"""Chooses the languages of a sync, and writes the entities' names in them."""

from collections.abc import Sequence
from pathlib import Path

from deixis._shared.arrays import Ints
from deixis._shared.errors import InputError
from deixis._shared.languages import ENGLISH, known_code
from deixis.index import tables
from deixis.index.foreign_aliases import FOREIGN_ALIASES
from deixis.model.bundle.manifest import Bundle
from deixis.training.kb.carried_names import carry_foreign_aliases
from deixis.training.kb.foreign_names import write_foreign_aliases
from deixis.training.kb.wikipedia.langlinks import read_langlinks


def foreign_languages(base: Bundle, asked: Sequence[str] | None) -> list[str]:
    """Those besides English. The model must read each already, since names alone teach it no language."""
    read = base.manifest.languages
    for tag in asked or ():
        if known_code(tag) not in read:
            raise InputError(
                f"--languages: the model reads only {', '.join(read)}, and not {tag!r}. "
                "Leave that out, or name a model that reads it with --model."
            )
    chosen = read if asked is None else set(map(known_code, asked))
    return [language for language in read if language in chosen and language != ENGLISH]


def write_names(
    base: Bundle, langlinks: Path | None, old_to_new: Ints, languages: Sequence[str], folder: Path
) -> None:
    """Today's titles for the folder's entities, with the names and counts that the model has."""
    if langlinks:
        page_ids = tables.read_table(folder / tables.ENTITIES, ["page_id"])["page_id"].to_numpy()
        names = read_langlinks(langlinks, languages, page_ids)
        write_foreign_aliases(names, {}, folder / tables.ENTITIES, folder / FOREIGN_ALIASES)
    carry_foreign_aliases(base, old_to_new, languages, folder)
