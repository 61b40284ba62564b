import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from serving import wait_until
from tiny_world import SENTENCE

from deixis import BundleError
from deixis.model.bundle import unpacking
from deixis.model.bundle.child_process import derive_in_child


def test_other_processes_fill_the_cache_as_this_one_would(load_tiny, tiny_linker, tmp_path, monkeypatch):
    kinds = set()

    def recording(derive, folder):
        kinds.add(folder.name.partition("-")[0])
        derive_in_child(derive, folder)

    monkeypatch.setattr(unpacking, "LARGE_BYTES", 0)
    monkeypatch.setattr(unpacking, "derive_in_child", recording)
    assert load_tiny(cache_dir=tmp_path).link(SENTENCE, top_k=3) == tiny_linker.link(SENTENCE, top_k=3)
    assert kinds >= {"vectors", "index", "tables", "titles"}


def test_a_childs_error_is_raised_and_its_death_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        derive_in_child(Path.rmdir, tmp_path / "absent")
    with pytest.raises(BundleError, match="stopped with status 9"):
        derive_in_child(os._exit, 9)


def test_a_child_stops_when_its_parent_is_killed(tmp_path):
    started = tmp_path / "started"
    work = f"import os, time; open({str(started)!r}, 'w').write(str(os.getpid())); time.sleep(600)"
    program = f"from deixis.model.bundle.child_process import *; derive_in_child(exec, {work!r})"
    with subprocess.Popen([sys.executable, "-c", program]) as parent:
        wait_until(lambda: started.exists() and started.read_text())
        child = psutil.Process(int(started.read_text()))
        parent.kill()

    def has_stopped():
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(has_stopped)
