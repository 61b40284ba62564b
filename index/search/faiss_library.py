"""Imports FAISS so that it can share a process with torch."""

import os
import sys
from importlib import import_module
from typing import Any

from deixis._shared.errors import DeviceError

# A first start builds the index beside other work, from which threads that spin would take the cores.
SETTINGS = {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "passive")}


def _imported() -> Any:
    """The settings are for FAISS's own OpenMP, and are then undone."""
    settings = SETTINGS
    if sys.platform == "darwin":
        # First, since the reports of crashes have FAISS first, and the program may import torch later.
        import_module("torch")
        # Each wheel has its own OpenMP. The second to start aborts, and if allowed, its threads crash.
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
        settings = settings | {"OMP_NUM_THREADS": "1"}
    usual = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ |= settings
    try:
        library = import_module("faiss")
        # OpenMP reads its variables at its first use, and then holds to them in every thread.
        library.omp_get_max_threads()
        return library
    finally:
        for name in settings:
            del os.environ[name]
        os.environ |= usual


try:
    faiss: Any = _imported()
except ImportError as error:
    raise DeviceError(
        f"FAISS cannot be imported ({error}). Install Deixis with its 'cpu' or its 'gpu' extra, never both."
    ) from error
