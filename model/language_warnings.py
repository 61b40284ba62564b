"""Tells the caller what a text's language has cost its reply."""

from babel import Locale

from deixis._shared.languages import ENGLISH
from deixis.model.engine import Engine
from deixis.model.request import Request


def language_warnings(engine: Engine, request: Request, has_quantities: bool) -> list[str]:
    """`has_quantities` is whether a user's HMM found dates or amounts."""
    options, warnings = request.options, []
    if request.language == ENGLISH:
        return []
    if request.language not in (read := engine.languages_of(options.detector)):
        reader = "this model" if options.detector == "bert" else f"the {options.detector} detector"
        warnings.append(
            f"language: the text is in {_named(request.language)}, and {reader} reads only "
            f"{', '.join(map(_named, read))}. Only names with a spelling that it knows well are linked."
        )
    if options.expressions or has_quantities:
        warnings.append("expressions: dates and amounts are left out, since they are read only in English.")
    if options.concepts:
        warnings.append("concepts: concepts are left out, since they are found only in English.")
    return warnings


def _named(code: str) -> str:
    name = Locale(ENGLISH).languages.get(code)
    return f"{name} ({code})" if name else code
