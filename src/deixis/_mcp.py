"""The tools that `deixis mcp` offers to language-model agents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

import deixis
from deixis._shared.errors import DeixisError, TooLargeError
from deixis._shared.languages import AUTO
from deixis._shared.limits import Limits
from deixis._shared.options import OPTION_FIELDS
from deixis._shared.result import Result
from deixis._shared.types import Entity, Mention, SalientEntity, UnlinkedName
from deixis.index.entity_types import KNOWN_TYPES

if TYPE_CHECKING:
    from deixis._client.clients import Client
    from deixis._linker import Linker

MOST_ENTITIES = 100
Text = Annotated[str, Field(max_length=Limits.document_characters, description="Plain text.")]
Context = Annotated[
    str | None, Field(description="Text that helps to link and is not linked: a title, the chat so far.")
]
Language = Annotated[str, OPTION_FIELDS["language"]]
Types = Annotated[
    list[str] | None, Field(description=f"Give only entities of these: {', '.join(KNOWN_TYPES)}.")
]
Warnings = Annotated[list[str], Field(default_factory=list, exclude_if=lambda warnings: not warnings)]


class Linked(BaseModel):
    language: str
    mentions: list[Mention]
    entities: list[SalientEntity] | None = None
    unlinked: list[UnlinkedName] | None = None
    warnings: Warnings


@dataclass(frozen=True)
class ListedEntity:
    # Null for a name that has no entity.
    id: str | None
    name: str
    type: str
    salience: float
    mentions: int


class EntityList(BaseModel):
    language: str
    entities: list[ListedEntity]
    warnings: Warnings


@dataclass(frozen=True)
class EntityMatches:
    entities: list[Entity]


def create_server(get_linker: Callable[[], "Linker | Client"]) -> MCPServer:
    """`get_linker` may wait for the model to load. Tools run in threads, so the server answers meanwhile."""
    server = MCPServer("deixis", version=deixis.__version__, log_level="WARNING")
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))

    @contextmanager
    def explained() -> Iterator["Linker | Client"]:
        """The SDK hides the message of any other kind of error from the agent."""
        try:
            yield get_linker()
        except DeixisError as error:
            raise ToolError(str(error)) from error

    @tool
    def link_text(
        text: Text,
        top_k: Annotated[int, OPTION_FIELDS["top_k"], Field(le=Limits.top_k)] = 0,
        expressions: Annotated[bool, OPTION_FIELDS["expressions"]] = False,
        types: Types = None,
        concepts: Annotated[bool, OPTION_FIELDS["concepts"]] = False,
        summary: Annotated[bool, OPTION_FIELDS["summary"]] = False,
        context: Context = None,
        language: Language = AUTO,
    ) -> Linked:
        """Find the names in a text, and the entity that each means there: a Wikipedia article, or a
        custom entity. Give whole sentences, since the context tells namesakes apart. `start` and `end` count
        code points. `score` is the probability that the link is right, and `entity` is null if none fits.
        The mentions of one thing share a `cluster`. If you need no offsets, `list_entities` is far shorter.
        """
        with explained() as linker:
            _check_length(text, context)
            result = linker.link(
                text,
                context=context,
                top_k=top_k,
                expressions=expressions,
                types=types,
                concepts=concepts,
                summary=summary,
                language=language,
            )
            return Linked.model_validate(result, from_attributes=True)

    @tool
    def list_entities(
        text: Text, types: Types = None, context: Context = None, language: Language = AUTO
    ) -> EntityList:
        """List each person, organization, place or other thing that a text names, once, most salient first.
        `id` is a Wikipedia title or a custom entity's id, and null for a name that has neither. `mentions`
        is how often it is named.
        """
        with explained() as linker:
            _check_length(text, context)
            return _entity_list(
                linker.link(text, context=context, types=types, summary=True, language=language)
            )

    @tool
    def look_up_entity(
        query: Annotated[
            str, Field(min_length=1, max_length=255, description="A name, ticker, id, title, URL or QID.")
        ],
        limit: Annotated[int, Field(ge=1, le=MOST_ENTITIES, description="The most entities to give.")] = 5,
    ) -> EntityMatches:
        """Look an entity up without any context. The one with exactly this id, title, URL or QID comes
        first, and then those that go by this name, best known first. Near spellings follow.
        """
        with explained() as linker:
            entities = filter(None, [linker.entity(query), *linker.find_entities(query, limit=limit)])
            return EntityMatches(list({entity.id: entity for entity in entities}.values())[:limit])

    return server


def _check_length(text: str, context: str | None) -> None:
    if (size := len(text) + len(context or "")) > (limit := Limits.document_characters):
        raise TooLargeError(f"context: {size} characters of text and context are over the limit of {limit}")


def _entity_list(result: Result) -> EntityList:
    def listed(identifier: str | None, name: str, item: SalientEntity | UnlinkedName) -> ListedEntity:
        kind = result.mentions[item.mentions[0]].type
        return ListedEntity(identifier, name, kind, round(item.salience, 3), len(item.mentions))

    entities = [listed(item.entity.id, item.entity.title, item) for item in result.entities or ()]
    entities += [listed(None, item.name, item) for item in result.unlinked or ()]
    entities.sort(key=lambda entity: -entity.salience)
    return EntityList(language=result.language, entities=entities, warnings=result.warnings)
