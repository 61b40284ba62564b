"""The evidence stage: what an entity's vector is made from: its words, and the pages that link to it."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn
from tqdm import tqdm

from deixis._shared.arrays import Ints
from deixis._shared.files import file_digest
from deixis.index import tables
from deixis.index.names import bare_title, name_vectors
from deixis.model.encoder.packed import WEIGHTS, read_packed
from deixis.model.encoder.pretrained import read_config
from deixis.model.encoder.runtimes import Encoder, EncoderPlan
from deixis.model.runtime.devices import upload
from deixis.model.training.catalogue.counting import FACTS, read_graph
from deixis.model.training.loop import Run, in_parallel
from deixis.model.training.network.start import open_cutter
from deixis.model.training.stages import Job

PARTS = ("titles", "described", "title_pieces", "definition_pieces", "names", "pages")
FILES = tuple(f"{part}.npy" for part in PARTS)
TITLE_PIECES, DEFINITION_PIECES = 16, 24
PAGE_DIMENSIONS = 320
POWER_ITERATIONS = 4
ENTITIES_AT_ONCE = 4096
# So many short windows stay in a processor's cache.
WINDOWS_ON_A_CPU = 64


@dataclass(frozen=True)
class Evidence:
    # The untrained encoder's mean state over each title, and over the title with its definition.
    titles: Tensor
    described: Tensor
    # Rows in the vocabulary. Zeros fill a short row.
    title_pieces: Tensor
    definition_pieces: Tensor
    # The name halves of the vectors.
    names: Tensor
    # A vector for each page, and for each entity the sum over the pages that link to it, and their number.
    pages: Tensor
    link_sums: Tensor
    inlinks: Tensor

    @classmethod
    def open(cls, job: Job) -> "Evidence":
        *parts, pages = (
            torch.from_numpy(np.load(job.inputs["evidence"] / name)).to(job.device) for name in FILES
        )
        by_entity = read_graph(job.inputs["catalogue"]).T.tocsr()
        inlinks = torch.from_numpy(np.diff(by_entity.indptr)).to(job.device)
        return cls(*parts, pages, _product(by_entity, pages), inlinks)  # type: ignore[call-arg]


def gather_evidence(job: Job) -> None:
    catalogue, start = job.inputs["catalogue"], job.inputs["start"]
    titles = tables.read_table(catalogue / tables.ENTITIES)["title"]
    definitions = tables.read_table(catalogue / FACTS)["definition"]
    cutter, config = open_cutter(start), read_config(start)

    def spelled(part: int) -> tuple[list[list[int]], list[list[int]], np.ndarray]:
        own, said = (
            column[part * ENTITIES_AT_ONCE :][:ENTITIES_AT_ONCE].to_pylist()
            for column in (titles, definitions)
        )
        names = name_vectors(list(map(bare_title, own))).astype(np.float16)
        return cutter.pieces(own), cutter.pieces(said), names

    run = Run(job.settings.seed, job.device, job.scratch)
    weights, taps = start / WEIGHTS, (config["num_hidden_layers"],)
    plan = EncoderPlan(lambda: (start, read_packed(weights)), file_digest(weights), taps)
    encoder, _ = plan.load(job.device, job.cache, threads=torch.get_num_threads())
    parts = [job.scratch / f"{part}.npz" for part in range(-(-len(titles) // ENTITIES_AT_ONCE))]
    steps = range(sum(map(Path.exists, parts)), len(parts))
    progress = tqdm(in_parallel(spelled, steps, run.workers), "Reading titles", len(steps), mininterval=5)
    for step, (own, said, names) in zip(steps, progress, strict=True):
        own, said = [ids[:TITLE_PIECES] for ids in own], [ids[:DEFINITION_PIECES] for ids in said]
        described = (alone := _mean_states(encoder, [cutter.framed(ids) for ids in own])).copy()
        if rows := [i for i, ids in enumerate(said) if ids]:
            described[rows] = _mean_states(encoder, [cutter.framed(own[i] + said[i]) for i in rows])
        draft = job.scratch / "draft.npz"
        np.savez(draft, alone, described, _padded(own, TITLE_PIECES), _padded(said, DEFINITION_PIECES), names)
        draft.replace(parts[step])
    saved = (list(np.load(path).values()) for path in parts)
    columns = [*map(np.concatenate, zip(*saved, strict=True)), _page_vectors(read_graph(catalogue), run)]
    for name, column in zip(FILES, columns, strict=True):
        np.save(job.out / name, column)


@torch.inference_mode()
def _mean_states(encoder: Encoder, windows: list[list[int]]) -> np.ndarray:
    size = WINDOWS_ON_A_CPU if encoder.device == "cpu" else len(windows)
    passes = (
        encoder.encode(list(map(np.array, windows[i : i + size]))) for i in range(0, len(windows), size)
    )
    states = torch.cat(list(chain.from_iterable(passes))).float()
    owners = upload(np.repeat(np.arange(len(windows)), list(map(len, windows))), encoder.device)
    sums = states.new_zeros(len(windows), states.shape[1]).index_add(0, owners, states)
    return nn.functional.normalize(sums).half().cpu().numpy()


def _padded(lists: list[list[int]], width: int) -> Ints:
    padded = np.zeros((len(lists), width), np.int32)
    padded[np.arange(width) < np.array(list(map(len, lists)))[:, None]] = list(chain.from_iterable(lists))
    return padded


def _product(matrix: scipy.sparse.csr_array, rows: Tensor) -> Tensor:
    columns, offsets, weights = (
        torch.from_numpy(part).to(rows.device) for part in (matrix.indices, matrix.indptr[:-1], matrix.data)
    )
    return nn.functional.embedding_bag(
        columns.long(), rows, offsets.long(), mode="sum", per_sample_weights=weights
    )


def _page_vectors(graph: scipy.sparse.csr_array, run: Run) -> np.ndarray:
    """Places every page by what it links to: a truncated SVD of the page-by-entity matrix."""
    inlinks = np.bincount(graph.indices, minlength=graph.shape[1])
    shared = np.flatnonzero(inlinks >= 2)
    weighted = graph[:, shared] @ scipy.sparse.diags_array(np.log(graph.shape[0] / inlinks[shared]))
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    # A page of two links must not pull the axes as a whole article does.
    pages = (scipy.sparse.diags_array(1 / np.maximum(lengths, 30)) @ weighted).astype(np.float32).tocsr()
    entities = pages.T.tocsr()

    shape = graph.shape[0], min(PAGE_DIMENSIONS, len(shared) // 2)
    basis = run.tensor(np.random.default_rng(run.seed).standard_normal(shape, np.float32))
    for _ in range(POWER_ITERATIONS):
        basis = _product(pages, _product(entities, basis)).double()
        strengths, axes = torch.linalg.eigh(basis.T @ basis)
        strengths = strengths.clamp(min=1e-9)
        basis = (basis @ (axes / strengths.sqrt())).float()
    # `strengths` are the singular values to the fourth power. Their square roots weigh the axes.
    vectors = nn.functional.normalize(basis * strengths.float() ** 0.125).cpu().numpy()
    # A link from a page of thousands says less than a link from a paragraph.
    weighted_pages: np.ndarray = vectors * (np.maximum(np.diff(graph.indptr), 30)[:, None] ** -0.25).astype(
        np.float32
    )
    return weighted_pages
