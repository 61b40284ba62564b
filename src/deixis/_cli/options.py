"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from deixis._results import Retrieval

if TYPE_CHECKING:
    from deixis._linker import Linker

Model = Annotated[Path | None, Option(help="A bundle folder.", show_default="the model in the package")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Search = Annotated[Literal["faiss", "torch"], Option(help="torch swaps FAISS for an exact matrix product.")]
Threads = Annotated[int | None, Option(min=1, help="CPU threads.", show_default="the usable cores")]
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


def load_linker(
    model: Path | None,
    device: str,
    search: Literal["faiss", "torch"],
    threads: int | None,
    cache_dir: Path | None,
    encoder: Path | None,
) -> "Linker":
    from deixis._linker import Linker

    return Linker.load(
        model, device=device, search=search, threads=threads, cache_dir=cache_dir, encoder=encoder
    )
