"""`scripts/gpu-check`, on the CPU and the made-up world."""

import json
import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[1] / "scripts" / "gpu-check"


def test_a_packed_copy_passes_the_check(tiny, tmp_path):
    def run(*arguments):
        command, variables = (
            [sys.executable, SCRIPT, *arguments],
            os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        )
        return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True).stdout

    run("--model", tiny / "bundle", "--pack", tmp_path / "small")
    sizes = "--vectors", "500", "--documents", "4", "--workers", "2"
    report = json.loads(run("--model", tmp_path / "small", "--device", "cpu", *sizes))
    assert (report["entities"], report["vectors"], report["search"]) == (61, 500, "faiss-fast-scan")
    assert report["documents a second, by processes"].keys() == {"1", "2"}
    assert report["ms a document"].keys() == {"prepare", "encode", "detect", "search", "rank"}
