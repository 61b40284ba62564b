import json
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch
from tiny_world import SENTENCE

from deixis import BundleError, CustomEntity
from deixis.index.custom.entities import PseudoCounts, custom_store
from deixis.index.custom.joining import join_stores, joined_rows
from deixis.model.bundle.manifest import FORMAT_1_FEATURES, MANIFEST, Bundle, preset_file, write_manifest
from deixis.model.linking.features.context import FeatureContext
from deixis.model.linking.features.inputs import ALL_FEATURES, CURRENT_FEATURES
from deixis.model.linking.features.pair_features import PAIR_FEATURES
from deixis.model.linking.features.registry import Registry


def edit_presets(bundle, change):
    manifest = json.loads((bundle / MANIFEST).read_text())
    for preset in manifest["presets"].values():
        change(preset)
    (bundle / MANIFEST).write_text(json.dumps(manifest))


def test_only_the_named_groups_run_once_each_and_columns_follow_the_names():
    registry, calls = Registry(), []

    @registry.group(one="One.", two="Two.")
    def cheap(ctx):
        calls.append("cheap")
        return {"one": np.ones(2), "two": np.full(2, 2)}

    @registry.group(three="Three.")
    def costly(ctx):
        calls.append("costly")
        return {"three": np.full(2, 3)}

    assert registry.matrix(["two", "one"], None, 2).tolist() == [[2, 1], [2, 1]]
    assert calls == ["cheap"]
    with pytest.raises(ValueError, match="named two already"):
        registry.group(two="Another.")


def test_every_feature_of_format_1_is_still_there():
    assert (len(FORMAT_1_FEATURES.mention), len(FORMAT_1_FEATURES.pair)) == (29, 38)
    assert FORMAT_1_FEATURES.beyond(ALL_FEATURES) == []


def test_a_trained_bundle_lists_its_features(tiny):
    preset = json.loads((tiny / "bundle" / MANIFEST).read_text())["presets"]["default"]
    assert preset["features"] == {kind: list(names) for kind, names in vars(CURRENT_FEATURES).items()}


def test_naming_the_features_of_format_1_keeps_the_version_and_others_change_it(bundle_copy):
    edit_presets(bundle_copy, lambda preset: preset.pop("features"))
    unnamed = Bundle.open(bundle_copy).version
    edit_presets(bundle_copy, lambda preset: preset.update(features=vars(FORMAT_1_FEATURES)))
    assert Bundle.open(bundle_copy).version == unnamed
    edit_presets(bundle_copy, lambda preset: preset["features"]["pair"].reverse())
    assert Bundle.open(bundle_copy).version != unnamed


def test_a_ranker_gets_its_columns_in_its_own_order(load_tiny, tiny_linker, bundle_copy):
    manifest, path = Bundle.open(bundle_copy).manifest, bundle_copy / preset_file("default", "ranker")
    weights, count = safetensors.torch.load(path.read_bytes()), len(CURRENT_FEATURES.pair)
    columns = weights["alone.pair.weight"]
    weights["alone.pair.weight"] = torch.cat([columns[:, :count].flip(1), columns[:, count:]], dim=1)
    first, rescorer = (
        len(CURRENT_FEATURES.span) + len(CURRENT_FEATURES.mention),
        weights["judge.correct.0.weight"],
    )
    rescorer[:, first : first + count] = rescorer[:, first : first + count].flip(1)
    path.write_bytes(safetensors.torch.save(weights))
    (bundle_copy / MANIFEST).unlink()
    write_manifest(bundle_copy, manifest)
    edit_presets(bundle_copy, lambda preset: preset["features"]["pair"].reverse())

    expected = [mention.score for mention in tiny_linker.link(SENTENCE).mentions]
    scores = [mention.score for mention in load_tiny(bundle_copy).link(SENTENCE).mentions]
    assert expected
    assert scores == pytest.approx(expected, abs=1e-5)


def test_a_feature_of_a_later_release_is_refused_by_name(load_tiny, bundle_copy):
    edit_presets(bundle_copy, lambda preset: preset["features"]["pair"].append("telepathy"))
    with pytest.raises(BundleError, match=r"'telepathy'.*Upgrade Deixis"):
        load_tiny(bundle_copy)


@pytest.mark.parametrize(
    ("text", "fits", "others"),
    [
        ("Salem, Ore. voted", [1, 0, 0], [0, 1, 1]),
        ("Salem, New Hampshire voted", [0, 1, 0], [1, 0, 1]),
        ("Salem NH", [0, 1, 0], [1, 0, 1]),
        ("salem or", [1, 0, 0], [0, 1, 1]),
        ("Salem, or so they say", [0, 0, 0], [0, 0, 0]),
        ("Salem, Egon", [0, 0, 0], [0, 0, 0]),
        ("Salem", [0, 0, 0], [0, 0, 0]),
    ],
)
@pytest.mark.parametrize("is_renamed", [False, True])
def test_the_word_after_a_town_may_spell_or_abbreviate_its_region(text, fits, others, is_renamed):
    towns = [CustomEntity(name, name) for name in ("Salem, Oregon", "Salem, New Hampshire", "Salem (film)")]
    store = custom_store(towns, np.ones((3, 128), np.float32), np.zeros(3, int), PseudoCounts(1, 1))
    if is_renamed:
        listed = [CustomEntity("office-7", "Our western office", same_as="Salem, Oregon")]
        custom = custom_store(listed, np.ones((1, 128), np.float32), np.zeros(1, int), PseudoCounts(1, 1))
        store = join_stores(store, custom, listed, joined_rows(store, listed))
    block = SimpleNamespace(texts=[text], ends=np.array([5]))
    pairs = SimpleNamespace(mentions=np.zeros(3, int), entities=np.arange(3))
    ctx = FeatureContext(block, pairs, store, None)
    assert PAIR_FEATURES.matrix(["region_follows", "other_region_follows"], ctx, 3).T.tolist() == [
        fits,
        others,
    ]
