"""`deixis bench`."""

import json
import platform
import re
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from deixis._cli import options
from deixis._shared.errors import InputError

VARIANTS: dict[str, dict[str, Any]] = {
    "fast": {"preset": "fast"},
    "hmm": {"detector": "hmm"},
    "rules": {"detector": "rules"},
    "exact": {"full_precision": True, "search": "flat"},
}
CLIENTS = (1, 8, 64)
PLOTTED_CLIENTS = 8
CPU_INFO = Path("/proc/cpuinfo")


@options.loads_model
def bench(
    loading: options.Loading,
    corpus: Annotated[
        Path | None, Argument(help='JSON Lines with a "text" each. With labels, F1 is measured too.')
    ] = None,
    also: Annotated[list[str] | None, Option(help=f"Time this too: {', '.join(VARIANTS)}.")] = None,
    clients: Annotated[list[int] | None, Option(min=1, show_default="1, 8 and 64")] = None,
    workers: Annotated[
        int | None, Option(min=1, help="The server's processes.", show_default="by device")
    ] = None,
    spacy: Annotated[
        str | None, Option(metavar="PIPELINE", help="Compare processor time with this spaCy pipeline's NER.")
    ] = None,
    documents: Annotated[int | None, Option(min=1, help="Use this many.", show_default="all, or 128")] = None,
    plot: Annotated[Path | None, Option(help="Draw F1 against speed into this PNG or SVG file.")] = None,
    synthetic: Annotated[
        bool, Option("--synthetic", help="Search random vectors, with no server and no baseline.")
    ] = False,
    entities: Annotated[int, Option(min=1, help="How many vectors --synthetic draws.")] = 1_000_000,
) -> None:
    """Time the service against one fp32 pass of BERT, and print JSON."""
    from deixis._bench.documents import read_documents, sample_documents
    from deixis.model.runtime.devices import resolve_device, usable_cores

    if unknown := set(also or ()) - VARIANTS.keys():
        raise InputError(f"--also must be one of {', '.join(VARIANTS)}, not {min(unknown)!r}.")
    if synthetic and (corpus or also or plot or spacy or (workers or 1) > 1 or loading.detector != "bert"):
        raise InputError("--synthetic takes no corpus, --also, --plot, --spacy, --workers or --detector.")
    if not synthetic and not find_spec("torch"):
        raise InputError("The benchmark's baseline needs the 'bench' extra. Install Deixis with it.")
    device, threads = resolve_device(loading.device), loading.threads or usable_cores()
    count = documents or (4096 if synthetic and device != "cpu" else 128)
    timed = read_documents(corpus)[:documents] if corpus else sample_documents(count)
    if plot and not (find_spec("matplotlib") and any(document.mentions for document in timed)):
        raise InputError("--plot needs a corpus with labels, and the 'bench' extra.")
    report = {"hardware": _hardware(device, threads), "corpus": corpus.name if corpus else "built-in sample"}
    if synthetic:
        from deixis._bench.synthetic import time_with_random_vectors

        texts = [document.text for document in timed]
        report |= time_with_random_vectors(loading(), texts, entities, loading.search)
    else:
        from deixis._bench.baseline import Baseline
        from deixis._bench.service import compare_with_baseline
        from deixis._bench.tagger import Tagger

        tagger = Tagger(spacy) if spacy else None
        first = loading.preset if loading.detector == "bert" else loading.detector
        variants = {first: loading} | {name: replace(loading, **VARIANTS[name]) for name in also or ()}
        shared = [f"--workers={workers}"] if workers else []
        flags = {name: [*variant.flags(), *shared] for name, variant in variants.items()}
        report |= compare_with_baseline(timed, Baseline(device, threads), flags, clients or CLIENTS, tagger)
    print(json.dumps(report, indent=2))
    if plot:
        from deixis._bench.plot import draw

        draw(report, clients[0] if clients and PLOTTED_CLIENTS not in clients else PLOTTED_CLIENTS, plot)


def _hardware(device: str, threads: int) -> Any:
    gpu = None
    if device != "cpu":
        import torch

        gpu = torch.cuda.get_device_name(device)
    facts = CPU_INFO.read_text() if CPU_INFO.exists() else ""
    named = re.search(r"model name\s*: (.*)", facts)
    return {
        "processor": named[1] if named else platform.processor() or platform.machine(),
        "instructions": sorted(
            set(re.findall(r"\b(?:avx2|avx512f|avx512_vnni|avx_vnni|amx_int8|asimddp)\b", facts))
        ),
        "cores": threads,
        "gpu": gpu,
        "torch": version("torch") if find_spec("torch") else None,
    }
