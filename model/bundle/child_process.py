"""Fills a part of the cache in another process, so that the memory it takes ends with that process.

Otherwise the allocators of Arrow, glibc and BLAS keep 200 MB of it for as long as this one serves.
`multiprocessing` would not do, since it runs the user's script again.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import psutil

from deixis._shared.errors import BundleError


def derive_in_child(derive: Callable[[Path], None], folder: Path) -> None:
    """`derive` must be picklable. What it raises is raised here."""
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, str(os.getpid())],
        input=pickle.dumps((derive, folder)),
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if not child.stdout:
        raise BundleError(
            f"The process that fills {folder} stopped with status {child.returncode}. "
            "It may have run out of memory."
        )
    if error := pickle.loads(child.stdout):
        raise error


def _main() -> None:
    def follow_parent() -> None:
        parent.wait()
        os._exit(1)

    # The parent decides what an interrupt means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = psutil.Process(int(sys.argv[1]))
    threading.Thread(target=follow_parent, daemon=True).start()
    try:
        derive, folder = pickle.load(sys.stdin.buffer)
        derive(folder)
    except Exception as error:
        pickle.dump(error, sys.stdout.buffer)
    else:
        # An exit status would not do: a parent that ignores SIGCHLD always reads 0.
        pickle.dump(None, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
