"""What the benchmarks report, but not how fast anything is."""

import importlib
import json
import runpy
from pathlib import Path

import pytest
import spacy
from tiny_world import ENTITIES

from deixis._bench import baseline
from deixis._bench.harness import Server
from deixis._bench.tagger import Tagger

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
STAGES = {"prepare", "encode", "detect", "search", "rank", "reply"}


def test_the_service_and_the_baseline_take_turns_and_are_compared(
    deixis, tiny, tiny_flags, tmp_path, monkeypatch
):
    turns = []

    def recording(method):
        def run(self, items, *arguments, **options):
            turns.append((type(self).__name__, len(items)))
            return method(self, items, *arguments, **options)

        return run

    monkeypatch.setitem(baseline.BERT_BASE, "num_hidden_layers", 1)
    monkeypatch.setattr(baseline.Baseline, "run", recording(baseline.Baseline.run))
    monkeypatch.setattr(Server, "send", recording(Server.send))
    monkeypatch.setattr(Tagger, "run", recording(Tagger.run))
    nlp = spacy.blank("en")
    nlp.add_pipe("ner").add_label("PERSON")
    nlp.initialize()
    nlp.to_disk(tmp_path / "tagger")
    corpus, plot = tiny / "data" / "corpora" / "aida-dev.jsonl", tmp_path / "plot.svg"
    flags = ["--clients", 8, "--plot", plot, "--spacy", tmp_path / "tagger", *tiny_flags]
    report = json.loads(deixis("bench", corpus, *flags))
    rounds = [[("Baseline", share), ("Server", 20), ("Tagger", 20)] for share in (7, 7, 6)]
    assert turns[-9:] == [turn for turns_of_round in rounds for turn in turns_of_round]
    default, bert = report["variants"]["default"], report["baseline"]
    rates = default["clients"]["8"]
    assert rates["times_baseline"] == pytest.approx(rates["per_second"] / bert["per_second"], abs=0.01)
    assert rates["times_baseline_by_cpu"] == pytest.approx(bert["cpu_ms"] / rates["cpu_ms"], abs=0.01)
    assert rates["cpu_against_spacy"] == pytest.approx(rates["cpu_ms"] / report["spacy"]["cpu_ms"], abs=0.01)
    assert (report["documents"], default["f1"]) == (20, 100)
    assert default["stage_ms_per_document"].keys() == STAGES
    assert "default" in plot.read_text()


def test_a_missing_spacy_pipeline_is_named(deixis):
    with pytest.raises(SystemExit, match=r"--spacy needs.*no_such_pipeline"):
        deixis("bench", "--spacy", "no_such_pipeline")


def test_without_torch_it_says_what_to_install(deixis, monkeypatch):
    monkeypatch.setattr(importlib.import_module("deixis._cli.bench"), "find_spec", lambda name: None)
    with pytest.raises(SystemExit, match="needs the 'bench' extra"):
        deixis("bench")


@pytest.mark.parametrize(
    ("device", "search", "index"),
    [
        ("cpu", "faiss", "faiss-fast-scan"),
        pytest.param("cuda", "torch", "torch-exact", marks=pytest.mark.gpu),
    ],
)
def test_the_synthetic_run_searches_more_vectors_than_the_model_has(
    deixis, tiny_flags, device, search, index
):
    flags = ["--entities", 10 * ENTITIES, "--documents", 2, "--search", search, "--device", device]
    report = json.loads(deixis("bench", "--synthetic", *tiny_flags, *flags))
    assert "random vectors" in report["synthetic"]
    assert (report["index"], report["stage_ms_per_document"].keys()) == (index, STAGES)


@pytest.mark.parametrize("path", sorted(BENCHMARKS.glob("*.py")), ids=lambda path: path.stem)
def test_each_script_imports(path, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    runpy.run_path(path)


@pytest.mark.parametrize("flags", [[], ["--gpu"]])
def test_the_steps_are_timed_and_a_gpus_answers_replayed(tiny, monkeypatch, capsys, flags):
    arguments = [tiny / "data" / "corpora" / "aida-dev.jsonl", "--model", tiny / "bundle", *flags]
    monkeypatch.setattr("sys.argv", ["steps.py", *map(str, arguments)])
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tiny / "cache")
    monkeypatch.setattr("gc.freeze", lambda: None)
    runpy.run_path(BENCHMARKS / "steps.py", run_name="__main__")
    assert json.loads(capsys.readouterr().out).keys() == {*STAGES, "other", "all but the encoder", "all"}


def test_a_subset_is_a_model_with_fewer_entities(tiny, load_tiny, tmp_path, monkeypatch):
    arguments = [tmp_path / "small", "--model", tiny / "bundle", "--entities", 10]
    monkeypatch.setattr("sys.argv", ["subset.py", *map(str, arguments)])
    runpy.run_path(BENCHMARKS / "subset.py", run_name="__main__")
    assert len(load_tiny(tmp_path / "small")._engine.store.entities) == 10
