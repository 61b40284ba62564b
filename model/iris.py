"""The IRIs by which GERBIL and ELEVANT know entities."""

import re
from typing import Literal
from urllib.parse import quote, unquote

from deixis._results import Entity
from deixis.index.entities import normal_title

IriStyle = Literal["dbpedia", "wikipedia", "wikidata"]

DBPEDIA = "http://dbpedia.org/resource/"
WIKIPEDIA = "https://en.wikipedia.org/wiki/"
WIKIDATA = "http://www.wikidata.org/entity/"
NIL = "http://aksw.org/notInWiki/"
# GERBIL compares strings, and matches most gold spellings if only these are escaped.
ESCAPED_IN_TITLE = re.compile(r'["#%+/<>?\[\\\]^`{|}\s\x00-\x1f]')
ARTICLE = re.compile(r"https?://(?:dbpedia\.org/resource|en\.wikipedia\.org/wiki)/(.+)")
OTHER_KNOWLEDGE_BASES = (WIKIDATA, "http://dbpedia.org/ontology/", "http://d-nb.info/")
LONGEST_NIL_NAME = 100


def entity_iri(entity: Entity, style: IriStyle) -> str:
    if style == "wikidata" and entity.wikidata_id:
        return WIKIDATA + entity.wikidata_id
    name = ESCAPED_IN_TITLE.sub(lambda match: quote(match[0], safe=""), entity.id)
    return (WIKIPEDIA if style == "wikipedia" else DBPEDIA) + name


def nil_iri(name: str) -> str:
    return NIL + quote(name[:LONGEST_NIL_NAME].replace(" ", "_"), safe="")


def name_in_knowledge_base(iri: str) -> str | None:
    """An article's title, the IRI itself in another knowledge base that GERBIL knows, or None for a NIL."""
    if article := ARTICLE.fullmatch(iri):
        return normal_title(unquote(article[1]))
    return iri if iri.startswith(OTHER_KNOWLEDGE_BASES) else None
