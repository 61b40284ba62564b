"""The stages of `--networks-only` and `--fine-tune` that copy a part of an earlier model."""

import shutil
from collections.abc import Sequence

from deixis._shared.errors import InputError
from deixis.index import tables
from deixis.index.entities import TYPE_COLUMNS, read_entities
from deixis.model.bundle.manifest import RULES, Bundle, preset_file
from deixis.training.bundling import PRESET
from deixis.training.data.kb_files import TYPES
from deixis.training.stages import StageContext


def keep_types(ctx: StageContext) -> None:
    earlier = read_entities(Bundle.open(ctx.inputs["earlier"]).path(tables.ENTITIES))
    if not earlier["type"].to_numpy().any():
        raise InputError(
            f"The entities of {ctx.inputs['earlier']} have no types. Give them some with --entities-only."
        )
    tables.write_table({name: earlier[name] for name in TYPE_COLUMNS}, ctx.out / TYPES, sorted_by="")


def keep_ranker(ctx: StageContext, preset: str) -> None:
    keep_files(ctx, [preset_file(preset, "ranker")])
    # The thresholds stage expects scores that are not yet calibrated.
    kept = Bundle.open(ctx.inputs["earlier"]).preset(preset).model_copy(update={"trust": 1, "rules": RULES})
    (ctx.out / PRESET).write_text(kept.model_dump_json())


def keep_files(ctx: StageContext, names: Sequence[str]) -> None:
    earlier = Bundle.open(ctx.inputs["earlier"])
    for name in names:
        shutil.copyfile(earlier.path(name), ctx.out / name)
