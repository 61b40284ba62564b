"""Imports FAISS so that it can share a process with torch."""

import os
import sys
from importlib import import_module
from typing import Any

# First, since the reports of crashes on macOS have FAISS first.
import torch  # noqa: F401

from deixis._shared.errors import DeviceError

THREADS = "OMP_NUM_THREADS"


def _imported_on_macos() -> Any:
    """Each wheel has its own OpenMP. The second to start aborts, and if allowed, its threads crash."""
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    usual, os.environ[THREADS] = os.environ.get(THREADS), "1"
    try:
        library = import_module("faiss")
        # OpenMP reads the variable at its first use, and then holds to it in every thread.
        library.omp_get_max_threads()
        return library
    finally:
        del os.environ[THREADS]
        os.environ |= {} if usual is None else {THREADS: usual}


try:
    faiss: Any = _imported_on_macos() if sys.platform == "darwin" else import_module("faiss")
except ImportError as error:
    raise DeviceError(
        f"FAISS cannot be imported ({error}). Install Deixis with its 'cpu' or its 'gpu' extra, never both."
    ) from error
