"""Entity linking: text in, spans with Wikipedia ids out."""

from typing import TYPE_CHECKING

from deixis._errors import BundleError, DeixisError, DeviceError, InputError
from deixis._results import Alternative, Document, Entity, Mention, Result, Span

if TYPE_CHECKING:
    from deixis._linker import Linker

__version__ = "0.1.0"
__all__ = [
    "Alternative",
    "BundleError",
    "DeixisError",
    "DeviceError",
    "Document",
    "Entity",
    "InputError",
    "Linker",
    "Mention",
    "Result",
    "Span",
]


def __getattr__(name: str) -> object:
    # Importing torch takes seconds, which `deixis --help` and the result types do without.
    if name == "Linker":
        from deixis._linker import Linker

        return Linker
    raise AttributeError(f"module 'deixis' has no attribute {name!r}")
