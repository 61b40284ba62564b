"""`deixis train`."""

from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from typer import Argument, Option

from deixis._cli import options
from deixis._shared.errors import InputError
from deixis._shared.files import work_folder
from deixis.training.settings import PaperSettings, Settings


def _setting(name: str, meaning: str, least: int = 0, most: int | None = None) -> Any:
    """An option that is None unless given, and shows its preset's default."""
    default = getattr(Settings if hasattr(Settings, name) else PaperSettings, name)
    return Option(min=least, max=most, help=meaning, show_default=str(default))


def train(
    out: Annotated[Path, Option(help="A new folder for the model.")],
    files: Annotated[list[Path] | None, Argument(help="For --detector hmm: CoNLL or MUC files.")] = None,
    data: Annotated[Path | None, Option(help="The folder that holds wikipedia/ and corpora/.")] = None,
    detector: Annotated[Literal["bert", "hmm"], Option(help="hmm learns from FILES, in seconds.")] = "bert",
    preset: Annotated[Literal["default", "paper"], Option(help="paper is Chen et al. 2020.")] = "default",
    work: Annotated[
        Path | None,
        Option(
            help="For checkpoints. The same command carries on from them.", show_default=options.WORK_DEFAULT
        ),
    ] = None,
    name: Annotated[str | None, Option(help="The model's name in replies.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    until: Annotated[str | None, Option(help="Stop after this stage, and write no model.")] = None,
    pretraining_pieces: Annotated[
        int | None, _setting("pretraining_pieces", "Word pieces to read.", least=1)
    ] = None,
    step_pieces: Annotated[int | None, _setting("step_pieces", "Those of one step.", least=64)] = None,
    tuning_passes: Annotated[float | None, _setting("tuning_passes", "Scales the tuning text.")] = None,
    layers: Annotated[int | None, _setting("layers", "The most encoder layers to keep.", least=1)] = None,
    encoder_name: Annotated[
        str | None, Option(help="The BERT to start from, on Hugging Face.", show_default=Settings.encoder)
    ] = None,
    rate: Annotated[float | None, _setting("rate", "For paper: the learning rate.")] = None,
    steps: Annotated[int | None, _setting("steps", "For paper.", least=1)] = None,
    frozen: Annotated[bool, Option("--frozen", help="For paper: train only the heads.")] = False,
    entity_vectors: Annotated[
        str | None,
        Option(
            help="For paper: links, titles, or a wikipedia2vec or fastText text file.", show_default="links"
        ),
    ] = None,
    tagging_weight: Annotated[float | None, _setting("tagging_weight", "For paper: λ.", most=1)] = None,
    model: Annotated[Path | None, Option(help="The bundle to build on, or to start from.")] = None,
    entities_only: Annotated[
        bool, Option("--entities-only", help="Keep the networks of --model, and give it the data's entities.")
    ] = False,
    device: options.Device = "auto",
    cache_dir: options.CacheDir = None,
    encoder: options.Encoder = None,
    networks_only: Annotated[
        bool, Option("--networks-only", help="Keep the entities of --model, and train new networks for them.")
    ] = False,
    fine_tune: Annotated[
        bool,
        Option(
            "--fine-tune",
            help="Tune the networks of --model, and give it the data's entities unless --networks-only.",
        ),
    ] = False,
    keep_rankers: Annotated[
        bool, Option("--keep-rankers", help="For --fine-tune: leave the rankers of --model as they are.")
    ] = False,
) -> None:
    """Train the default model, the paper's model, or an HMM detector."""
    if detector == "hmm":
        _train_hmm(files or [], model, out)
        return
    work = work_folder(out, work)
    if files or not (data or (preset == "default" and work.is_dir())):
        raise InputError("Name the training data's folder with --data. FILES are for --detector hmm.")
    if entities_only and (networks_only or fine_tune):
        raise InputError("--entities-only trains no network, so leave out --networks-only and --fine-tune.")
    if keep_rankers and not fine_tune:
        raise InputError("--keep-rankers needs --fine-tune, since a ranker suits only its own network.")
    if not all(map(find_spec, ("scipy", "torch"))):
        raise InputError("Training needs the 'train' extra. Install Deixis with it.")
    from deixis.model.bundle.cache import Cache
    from deixis.model.bundle.manifest import Bundle
    from deixis.model.runtime.devices import resolve_device

    chosen = {
        "name": name,
        "seed": seed,
        "encoder": encoder_name or (encoder and str(encoder.resolve())),
        "pretraining_pieces": pretraining_pieces,
        "step_pieces": step_pieces,
        "tuning_passes": tuning_passes,
        "layers": layers,
        "rate": rate,
        "steps": steps,
        "frozen": frozen or None,
        "entity_vectors": entity_vectors,
        "tagging_weight": tagging_weight,
    }
    device = resolve_device(device)
    if preset == "paper" and data:
        from deixis.model.bundle.loading import Loader
        from deixis.training.paper.recipe import PaperRecipe

        parts = {
            "until": until,
            "entities_only": entities_only or None,
            "networks_only": networks_only or None,
            "fine_tune": fine_tune or None,
        }
        settings = PaperSettings(**_given(chosen | parts, PaperSettings))
        loader, corpus = Loader(Bundle.open(model), Cache(cache_dir)), data / "corpora" / "aida-train.jsonl"
        PaperRecipe(corpus, loader, work, settings, device, encoder).train(out)
    else:
        from deixis.training import bundling, recipe

        if fine_tune:
            stages = recipe.FINE_TUNING_ON_KEPT_ENTITIES if networks_only else recipe.FINE_TUNING
            stages = recipe.with_kept_rankers(stages) if keep_rankers else stages
        else:
            stages = recipe.ENTITIES_ONLY if entities_only else recipe.NETWORKS_ONLY if networks_only else ()
        earlier = Bundle.open(model) if stages or model else None
        # The networks start from the earlier model's, unless they are kept or trained anew.
        start = earlier if fine_tune or not stages else None
        given = Settings(**_given(chosen, Settings))
        runner = recipe.make_runner(work, data, given, device, Cache(cache_dir), encoder, start)
        runner = recipe.runner_on_bundle(runner, stages, earlier) if stages and earlier else runner
        if until:
            print(f"The stage is in {runner.result(until)}")
            return
        manifest = (bundling.update_bundle if entities_only else bundling.train_bundle)(runner, out)
        for preset_name, trained in manifest.presets.items():
            for measure, score in trained.scores.items():
                print(f"{preset_name}, {measure}: {score}")
    print(f"Serve it with: deixis serve --model {out}")


def _given(chosen: dict[str, Any], settings: type) -> dict[str, Any]:
    given = {name: value for name, value in chosen.items() if value is not None}
    for name in given.keys() - {field.name for field in fields(settings)}:
        raise InputError(f"--{name.replace('_', '-')} belongs to the other --preset.")
    return given


def _train_hmm(files: list[Path], base: Path | None, out: Path) -> None:
    from deixis._evaluation.tagged_corpus import read_tagged
    from deixis.model.customising.layers import write_layer
    from deixis.model.detection.classical.detector import HMM
    from deixis.model.detection.classical.hmm_events import write_events

    if not files:
        raise InputError("Name the CoNLL or MUC files to learn from.")
    documents = [document for path in files for document in read_tagged(path)]
    with TemporaryDirectory() as folder:
        write_events(documents, counted := Path(folder, HMM))
        write_layer(out, base, lambda _: {HMM: counted.read_bytes()})
    classes = sorted({tag.type for document in documents for tag in document.tags})
    print(f"Learned {', '.join(classes)}.\nServe it with: deixis serve --model {out} --detector hmm")
