"""`deixis train --networks-only`."""

import lzma
import shutil

import pytest
import tiny_world

from deixis.index.tables import ENTITIES, read_table
from deixis.model.bundle.manifest import Bundle
from deixis.training.bundling import train_bundle
from deixis.training.recipe import NETWORKS_ONLY, runner_on_bundle


def test_new_networks_link_to_an_earlier_models_vectors(tiny, load_tiny, tmp_path):
    earlier = Bundle.open(tiny / "bundle")
    work = runner_on_bundle(tiny_world.runner(tiny, tmp_path / "work", seed=1), NETWORKS_ONLY, earlier)
    manifest = train_bundle(work, tmp_path / "bundle")
    after = Bundle.open(tmp_path / "bundle").manifest.sha256
    kept = {name.split(".")[0] for name, digest in earlier.manifest.sha256.items() if after[name] == digest}
    assert {"entities", "aliases", "vectors", "describer", "hmm"} <= kept
    assert not kept & {"encoder", "default", "fast"}
    assert manifest.training["entities_from"] == earlier.version

    linker = load_tiny(tmp_path / "bundle")
    assert linker.link("Then the band Novik played a song.").mentions[0].entity.title == "Novik (band)"


def test_the_entities_stay_those_of_the_model_whatever_the_data_adds(deixis, tiny, tmp_path):
    data = shutil.copytree(tiny / "data", tmp_path / "data")
    header = "title\tpage_id\twikidata_id\tlanguages\tvital\tviews\tnews_days\tyear\ttypes\tdescription\n"
    facts = header + "Kedor Wu\t\tQ900\t\t\t\t5\t\thuman\ta singer\n"
    (data / "wikipedia/facts.tsv.xz").write_bytes(lzma.compress(facts.encode()))
    paths = {"data": data, "encoder": tiny / "encoder", "model": tiny / "bundle", "out": tmp_path / "new"}
    flags = [f"--{name}={path}" for name, path in paths.items()]
    deixis("train", "--networks-only", "--until", "kb", "--device", "cpu", *flags)
    (kept,) = (tmp_path / "new.work").glob(f"kb-*/{ENTITIES}")
    assert read_table(kept)["title"].equals(read_table(tiny / "bundle" / ENTITIES)["title"])
    with pytest.raises(SystemExit, match="trains no network"):
        deixis("train", "--networks-only", "--entities-only", *flags)
