"""A batch of reconciliation queries, and each one's candidates."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from deixis._shared.errors import TooLargeError
from deixis._shared.types import Document, Entity, Mention, Span
from deixis.app.errors import Refusal, explained
from deixis.index.entities import ARTICLE_URL, QID
from deixis.index.entity_types import PARENTS, check_types

# Every entity is one.
ANY_TYPE = "Thing"
MOST_VALUES = 50
CONTEXT_CHARACTERS = 600
QUERY_BYTES = 20_000
# A client takes a match without asking its user. Chosen on `benchmarks/reconciling.py`.
LEAST_FOR_MATCH = 0.95


class _Reconciled(BaseModel):
    id: str
    name: str | None = None


_Value = str | bool | int | float | _Reconciled


class _Property(BaseModel):
    pid: str
    v: Annotated[list[_Value], Field(max_length=MOST_VALUES, fail_fast=True)] | _Value

    def texts(self) -> list[str]:
        values = self.v if isinstance(self.v, list) else [self.v]
        return [(v.name or v.id) if isinstance(v, _Reconciled) else str(v) for v in values]


class Query(BaseModel):
    query: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    type: Annotated[list[str], Field(fail_fast=True)] | str = []
    type_strict: Literal["any", "should", "all"] = "any"
    limit: Annotated[int, Field(ge=0)] = 5
    properties: Annotated[list[_Property], Field(max_length=MOST_VALUES, fail_fast=True)] = []

    @property
    def types(self) -> set[str]:
        return set([self.type] if isinstance(self.type, str) else self.type) - {ANY_TYPE, ""}

    @property
    def is_identifier(self) -> bool:
        return bool(QID.fullmatch(self.query) or ARTICLE_URL.fullmatch(self.query))

    def document(self) -> Document:
        """The other columns follow the name, as in a line of an index."""
        others = ", ".join(text.strip() for item in self.properties for text in item.texts() if text.strip())
        text = f"{self.query}, {others[:CONTEXT_CHARACTERS]}" if others else self.query
        return Document(text, [Span(0, len(self.query))] if self.query else [])

    def candidates(self, mentions: list[Mention], identified: Entity | None) -> list[dict[str, Any]]:
        """Those of other types drop out, and the rest and NIL keep their odds among themselves."""
        ranked = [(best.entity, best.score) for best in mentions if best.entity]
        ranked += [(other.entity, other.score) for best in mentions for other in best.alternatives]
        ranked = [(identified, 1.0)] if identified else ranked
        kept = [(entity, score) for entity, score in ranked if self._allows(entity)]
        left = max(1 - sum(score for entity, score in ranked if not self._allows(entity)), 1e-6)
        return [
            described(entity, "type") | {"score": round(100 * share, 2), "match": share >= LEAST_FOR_MATCH}
            for entity, score in kept[: self.limit]
            for share in [min(1, score / left)]
        ]

    def _allows(self, entity: Entity) -> bool:
        if self.type_strict == "all":
            return self.types.issubset(entity.types)
        return not self.types or not self.types.isdisjoint(entity.types)


_BATCH = TypeAdapter(Annotated[dict[str, Query], Field(fail_fast=True)])


def read_batch(queries: str, most: int) -> dict[str, Query]:
    if len(queries) > most * QUERY_BYTES:
        raise TooLargeError(f"queries: {len(queries)} characters are over the limit of {most * QUERY_BYTES}")
    try:
        batch: dict[str, Query] = _BATCH.validate_json(queries)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid":
            raise Refusal("invalid_json", f"queries: {problem['msg']}") from error
        raise explained({**problem, "loc": ["queries", *problem["loc"][:2]]}) from error
    if len(batch) > most:
        raise TooLargeError(f"queries: {len(batch)} queries are over the limit of {most}")
    check_types(name for query in batch.values() for name in query.types)
    return batch


def described(entity: Entity, types_field: str) -> dict[str, Any]:
    fields = {"id": entity.id, "name": entity.title, types_field: list(map(as_type, entity.types))}
    return fields | ({"description": entity.description} if entity.description else {})


def as_type(name: str) -> dict[str, Any]:
    wider = PARENTS[name]
    return {"id": name, "name": name} | ({"broader": [{"id": wider, "name": wider}]} if wider else {})
