"""The options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from deixis._shared.types import DetectorName, Retrieval, SearchLibrary

if TYPE_CHECKING:
    from deixis._linker import Linker

Model = Annotated[Path | None, Option(help="A bundle folder.", show_default="the model in the package")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Base = Annotated[Path | None, Option(help="The bundle to build on.", show_default="the model in the package")]
CacheDir = Annotated[
    Path | None, Option(help="For what a first start derives.", show_default="the user's cache")
]
Encoder = Annotated[
    Path | None, Option(help="A folder with the base encoder's files, instead of a download.")
]
Threshold = Annotated[
    float | None, Option(min=0, max=1, help="Below it the entity is null.", show_default="the model's own")
]
RetrievalMode = Annotated[
    Retrieval, Option(help="dense is the index alone, and aliases the alias table alone.")
]


@dataclass(frozen=True)
class Loading:
    """The arguments of `Linker.load`."""

    model: Model = None
    preset: Annotated[str, Option(help="fast has fewer layers.")] = "default"
    detector: Annotated[DetectorName, Option(help="hmm and rules load no encoder.")] = "bert"
    gazetteer: Annotated[Path | None, Option(help="A table of names and types for the rules.")] = None
    device: Device = "auto"
    search: Annotated[SearchLibrary, Option(help="flat and torch are exact; torch needs no FAISS.")] = "faiss"
    full_precision: Annotated[bool, Option("--full-precision", help="Run the encoder in fp32.")] = False
    threads: Annotated[int | None, Option(min=1, help="CPU threads.", show_default="the usable cores")] = None
    cache_dir: CacheDir = None
    encoder: Encoder = None

    def __call__(self) -> "Linker":
        from deixis._linker import Linker

        return Linker.load(**asdict(self))

    def with_whole_paths(self) -> "Loading":
        paths: dict[str, Any] = {
            name: path.resolve() for name, path in vars(self).items() if isinstance(path, Path)
        }
        return replace(self, **paths)

    def flags(self) -> list[str]:
        """The same choices, for another process's command line."""
        given = {name: value for name, value in asdict(self).items() if value not in (None, False)}
        return [
            f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}"
            for name, value in given.items()
        ]


def loads_model(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `Loading`, which it receives as its parameter `loading`."""
    shared = inspect.signature(Loading).parameters
    own = [
        parameter for name, parameter in inspect.signature(command).parameters.items() if name != "loading"
    ]

    @wraps(command)
    def run(**given: Any) -> None:
        command(loading=Loading(**{name: given.pop(name) for name in shared}), **given)

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    run.__dict__["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
