"""The stages that train the network: pretraining with the entity tower, and tuning against its vectors."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from deixis.index import tables
from deixis.index.store import Store
from deixis.model.encoder.packed import WEIGHTS, read_packed, write_packed
from deixis.model.training.catalogue.counting import FACTS, open_store
from deixis.model.training.lessons.labelling import LESSONS
from deixis.model.training.lessons.lesson import Lesson, read_lessons
from deixis.model.training.lessons.paragraphs import by_paragraph
from deixis.model.training.loop import Run, Schedule
from deixis.model.training.network.batches import Batch, BatchMaker, expected_pieces
from deixis.model.training.network.evidence import Evidence
from deixis.model.training.network.meanings import MEANINGS
from deixis.model.training.network.objective import Network, Objective
from deixis.model.training.network.start import open_cutter
from deixis.model.training.network.storing import CONTEXTS, unpacked
from deixis.model.training.network.tower import EntityTower, FixedVectors
from deixis.model.training.network.type_prediction import TYPES
from deixis.model.training.settings import Settings
from deixis.model.training.stages import Job

HEAD_RATE, TOWER_RATE, OWN_RATE, PIECE_RATE = 1e-3, 7e-4, 2e-3, 2e-3
OWN_FLOOR, PIECE_FLOOR = 1e-4, 1e-5
PRETRAINING = Schedule(rising_steps=100, falling_share=0.3)
# Tuning takes steps that are this many times smaller, in size and in rate.
TUNING_STEP, TUNING_RATE = 2, 2
REMINDER_SHARE = 0.5
# With no vectors to shape, articles are read less, in favour of text that is more like a user's.
ARTICLE_SHARE_WITH_KEPT_VECTORS = 0.125
# An entity learns a correction of its own if so many documents mention it.
WELL_KNOWN_DOCUMENTS = 3
PIECES_PER_POOL = 100_000


def pretrain(job: Job) -> None:
    store = open_store(job.inputs["catalogue"])
    lessons, maker, types = _materials(job, store)
    run, network = _begin(job, job.inputs["start"])
    taught = [lesson for lesson in lessons if lesson.part == "pretrain"]
    mentioned = np.concatenate([np.unique(lesson.labels[:, 3]) for lesson in taught if lesson.page >= 0])
    documents = np.bincount(mentioned[mentioned >= 0], minlength=len(types))
    well_known = np.flatnonzero((documents >= WELL_KNOWN_DOCUMENTS) & ~maker.is_held_out)
    popularity = store.popularity[np.arange(len(types))]
    meanings, vocabulary = (
        run.tensor(np.load(job.inputs["meanings"] / MEANINGS)),
        network.bert.words.num_embeddings,
    )
    tower = EntityTower(Evidence.open(job), meanings, vocabulary, types, popularity, well_known)
    objective = Objective(network, tower.to(run.device), run.tensor(types), run)
    steps, draw = _pretraining_batches(taught, maker, job.settings)

    def batch(step: int) -> tuple[int, Batch]:
        return step, draw(step)

    def loss(numbered: tuple[int, Batch]) -> torch.Tensor:
        if numbered[0] % max(1, PIECES_PER_POOL // job.settings.step_pieces) == 0:
            with run.half_precision():
                tower.draw_pool()
        return objective.loss(numbered[1])

    rates = _rates(network, job.settings) | {tower.own: OWN_RATE, tower.pieces: PIECE_RATE, tower: TOWER_RATE}
    floors: dict[torch.nn.Module, float] = {tower.own: OWN_FLOOR, tower.pieces: PIECE_FLOOR}
    run.fit("pretraining", rates, steps, batch, loss, decay=0.01, schedule=PRETRAINING, floors=floors)
    network.save(job.out)
    np.save(job.out / CONTEXTS, tower.all_contexts().cpu().numpy())


def pretrain_on_kept_vectors(job: Job) -> None:
    lessons, maker, objective = _against_the_store(job, job.inputs["start"])
    taught = [lesson for lesson in lessons if lesson.part == "pretrain"]
    steps, draw = _pretraining_batches(taught, maker, job.settings, ARTICLE_SHARE_WITH_KEPT_VECTORS)
    rates = _rates(objective.network, job.settings)
    objective.run.fit("pretraining", rates, steps, draw, objective.loss, decay=0.01, schedule=PRETRAINING)
    objective.network.save(job.out)


def _pretraining_batches(
    lessons: list[Lesson], maker: BatchMaker, settings: Settings, article_share: float = 1
) -> tuple[int, Callable[[int], Batch]]:
    genres = [lesson.genre for lesson in lessons]
    shares = [genre.pretraining * (article_share if genre.name == "wikipedia" else 1) for genre in genres]
    taught, passes = by_paragraph(lessons, np.array(shares))
    sums, pieces = np.cumsum(passes), settings.step_pieces
    steps = max(1, settings.pretraining_pieces // pieces)
    return steps, lambda step: maker.drawn(taught, sums, pieces, [settings.seed, step])


def tune(job: Job, without_fold: int) -> None:
    """Against the vectors as they will be served. FOLDS leaves no fold out."""
    lessons, maker, objective = _against_the_store(job, job.inputs["pretraining"])
    settings, run = job.settings, objective.run
    taught = [
        item
        for item in lessons
        if item.part == "pretrain" or (item.part == "tune" and item.fold != without_fold)
    ]
    # Wikipedia's tuning text is new to the network, and the rest of it only a reminder.
    passes = settings.tuning_passes * np.array(
        [
            max(item.genre.tuning, 1) if item.part == "tune" else item.genre.tuning * REMINDER_SHARE
            for item in taught
        ]
    )
    taught, passes = by_paragraph(taught, passes)
    pieces, sums = settings.step_pieces // TUNING_STEP, np.cumsum(passes)
    run.fit(
        "tuning",
        {part: rate / TUNING_RATE for part, rate in _rates(objective.network, settings).items()},
        max(1, int(expected_pieces(taught, passes) / pieces)),
        lambda step: maker.drawn(taught, sums, pieces, [run.seed, 1 + without_fold, step]),
        objective.loss,
    )
    objective.network.save(job.out)


def average(job: Job, stages: Sequence[str]) -> None:
    """Networks that were tuned from one start can be averaged. The encoder is saved as it will be served."""
    networks = [Network(job.inputs["start"], job.inputs[name], job.settings) for name in stages]
    network, states = networks[0], [one.state_dict() for one in networks]
    network.load_state_dict({name: torch.stack([one[name] for one in states]).mean(0) for name in states[0]})
    network.save(job.out)
    write_packed(read_packed(job.out / WEIGHTS), job.out / WEIGHTS)


def _begin(job: Job, weights: Path) -> tuple[Run, Network]:
    torch.manual_seed(job.settings.seed)
    run = Run(job.settings.seed, job.device, job.scratch, job.lasting)
    return run, Network(job.inputs["start"], weights, job.settings)


def _against_the_store(job: Job, weights: Path) -> tuple[list[Lesson], BatchMaker, Objective]:
    store = unpacked(job).store
    lessons, maker, types = _materials(job, store)
    run, network = _begin(job, weights)
    return lessons, maker, Objective(network, FixedVectors(store.vectors, run.device), run.tensor(types), run)


def _rates(network: Network, settings: Settings) -> dict[torch.nn.Module, float]:
    return {network.bert: settings.encoder_rate, network.heads: HEAD_RATE}


def _materials(job: Job, store: Store) -> tuple[list[Lesson], BatchMaker, np.ndarray]:
    catalogue = job.inputs["catalogue"]
    is_held_out = tables.read_table(catalogue / FACTS)["is_held_out"].to_numpy()
    maker = BatchMaker(open_cutter(job.inputs["start"]), store.aliases, is_held_out)
    return (
        read_lessons(job.inputs["lessons"] / LESSONS),
        maker,
        np.load(job.inputs["types"] / TYPES).astype(np.int64),
    )
