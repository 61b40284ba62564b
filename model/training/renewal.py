"""The stages of `--entities-only`: the catalogue's entities, in the vector space of an earlier model."""

import numpy as np
import pyarrow as pa
import safetensors.numpy

from deixis._shared.arrays import Floats, Ints
from deixis.index import tables
from deixis.index.entities import NO_ENTITY
from deixis.index.vectors import CONTEXT_CODES
from deixis.index.wikipedia.titles import Lookup, picked, title_keys
from deixis.model.bundle.manifest import DESCRIBER, Bundle
from deixis.model.linking.description_head import Describer, entity_words
from deixis.model.rebuilding.entity_vectors import Lineage, kept_contexts, write_vectors
from deixis.model.training.catalogue.counting import FACTS, OWN_PAGE_WEIGHT, read_graph
from deixis.model.training.network.storing import write_tables
from deixis.model.training.network.type_prediction import predict_types
from deixis.model.training.stages import Job


def renew_types(job: Job) -> None:
    earlier = Bundle.open(job.inputs["earlier"])
    origins, stored = _origins(job), safetensors.numpy.load_file(earlier.path(CONTEXT_CODES))
    predict_types(job, kept_contexts(stored, origins, len(origins)))


def renew_store(job: Job) -> None:
    earlier, catalogue = Bundle.open(job.inputs["earlier"]), job.inputs["catalogue"]
    titles = tables.read_table(catalogue / tables.ENTITIES)["title"]
    definitions = tables.read_table(catalogue / FACTS)["definition"]
    describer = Describer(earlier.path(DESCRIBER))

    def describe(rows: Ints) -> Floats:
        texts = (column.take(rows).to_pylist() for column in (titles, definitions))
        return describer.describe(list(map(entity_words, *texts)))[0]

    write_vectors(earlier, Lineage(_origins(job), _links(job)), describe, job.out)
    write_tables(job)


def find_origins(old: pa.Table, entities: pa.Table, redirects: pa.Table) -> Ints:
    """For each entity, the old one whose vector it takes: of those that merged into it, the most linked."""
    keys = np.concatenate([title_keys(table["title"]) for table in (entities, redirects)])
    rows = np.concatenate([np.arange(len(entities)), redirects["entity"].to_numpy()])
    heirs = picked(rows, Lookup(keys)(title_keys(old["title"])))
    best_first = np.argsort(-old["inlinks"].to_numpy(), kind="stable")
    return picked(best_first, Lookup(heirs[best_first])(np.arange(len(entities))))


def _origins(job: Job) -> Ints:
    old = Bundle.open(job.inputs["earlier"]).path(tables.ENTITIES)
    new = (job.inputs["catalogue"] / name for name in (tables.ENTITIES, tables.REDIRECTS))
    return find_origins(*map(tables.read_table, (old, *new)))


def _links(job: Job) -> tuple[Ints, Ints]:
    """A page is the entity that it is about. The others, such as a day's news, follow the last entity."""
    graph = read_graph(job.inputs["catalogue"]).tocoo()
    is_own = graph.data == OWN_PAGE_WEIGHT
    nodes = np.full(graph.shape[0], NO_ENTITY)
    nodes[graph.row[is_own]] = graph.col[is_own]
    nodes = np.where(nodes == NO_ENTITY, graph.shape[1] + np.arange(len(nodes)), nodes)
    return nodes[graph.row[~is_own]], graph.col[~is_own]
