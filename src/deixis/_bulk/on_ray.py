"""The same job on Ray Data, with one model for each actor."""

import os
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from deixis._bulk.inputs import Item
from deixis._bulk.job import BulkJob, Written
from deixis._shared.errors import DeixisError, InputError

if TYPE_CHECKING:
    from deixis._linker import Linker

os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
try:
    import ray
    import ray.data
    from ray.data.block import BlockMetadata
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise InputError("--ray needs the 'ray' extra. Install Deixis with it.") from error

DOCUMENTS_PER_BLOCK = 64
ITEM = TypeAdapter(Item)
LOCAL = "local"
# Ray counts a GPU in this many parts.
GPU_PARTS = 10_000
# From the processes that the cores allow for a GPU and the host's number of GPUs, the processes that fit.
Fitting = Callable[[int, int], int]


class _Datasource(ray.data.Datasource):  # type: ignore[misc,unused-ignore]
    """One task reads, on the machine that has the files, so that the order is that of a single process."""

    def __init__(self, job: BulkJob, done: int) -> None:
        super().__init__()  # type: ignore[no-untyped-call,unused-ignore]
        self._job, self._done, self._folder = job, done, os.getcwd()  # noqa: PTH109

    @property
    def supports_distributed_reads(self) -> bool:
        return False

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *_: Any, **__: Any) -> list[Any]:
        metadata = BlockMetadata(num_rows=None, size_bytes=None, input_files=None, exec_stats=None)
        return [ray.data.ReadTask(self._blocks, metadata)]

    def _blocks(self) -> Iterator[Any]:
        import pyarrow as pa

        os.chdir(self._folder)
        items = self._job.inputs.items(self._done)
        while block := list(islice(items, DOCUMENTS_PER_BLOCK)):
            yield pa.table({"item": list(map(ITEM.dump_json, block))})


class _Actor:
    def __init__(self, job: BulkJob) -> None:
        self._job = job
        self._linker: Linker | DeixisError
        try:
            self._linker = job.load()
        # Raised here, it would reach the user only as Ray's report of a dead actor.
        except DeixisError as error:
            self._linker = error

    def __call__(self, block: Any) -> Any:
        """A row with no part stops the job with its error."""
        import pyarrow as pa

        rows: Iterable[tuple[bytes | None, str | None, str | None]]
        if isinstance(self._linker, DeixisError):
            rows = [(None, str(self._linker), None)]
        else:
            rows = self._job.write(self._linker, map(ITEM.validate_json, block["item"].to_pylist()))
        schema = pa.schema({"part": pa.binary(), "error": pa.string(), "warning": pa.string()})
        return pa.table(list(map(list, zip(*rows, strict=True))), schema=schema)


def run_on_ray(
    job: BulkJob, done: int, address: str, threads: int, fitting: Fitting | None
) -> Iterator[Written]:
    """`threads` is each actor's share of the cluster's cores. With no `fitting`, no GPU is used."""
    try:
        ray.init(address, log_to_driver=False, include_dashboard=False if address == LOCAL else None)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot reach Ray at {address}: {error}") from error
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = False
    # Otherwise the reader's blocks are joined into ones of 128 MB, and one actor has all the work.
    context.target_max_block_size = 1 << 16
    actors, share = actor_pool(threads, fitting)
    linked = ray.data.read_datasource(_Datasource(job, done), override_num_blocks=1, num_cpus=0).map_batches(
        _Actor,
        fn_constructor_args=(job,),
        batch_size=DOCUMENTS_PER_BLOCK,
        batch_format="pyarrow",
        compute=ray.data.ActorPoolStrategy(size=actors),
        **share,
    )
    return _written(linked)


def actor_pool(threads: int, fitting: Fitting | None) -> tuple[int, dict[str, Any]]:
    """The number of actors, and the resources of each. Every GPU gets as many as fit on the weakest."""
    resources = ray.cluster_resources()
    if not (fitting and resources.get("GPU")):
        cores = int(resources["CPU"])
        return max(1, cores // threads), {"num_cpus": min(threads, cores), "num_gpus": 0}
    probe = ray.remote(num_cpus=0, num_gpus=1)(lambda *sizes: fitting(*sizes))
    cores_per_gpu, answers = [], []
    for node in ray.nodes():
        if node["Alive"] and (gpus := int(node["Resources"].get("GPU", 0))):
            cores_per_gpu.append(int(node["Resources"].get("CPU", 0)) // gpus)
            there = probe.options(scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], False))
            answers.append(there.remote(cores_per_gpu[-1] // threads, gpus))
    try:
        per_gpu: int = min(ray.get(answers))
    except ray.exceptions.RayTaskError as error:
        ray.shutdown()
        raise error.cause from None
    share = {"num_cpus": min(threads, *cores_per_gpu), "num_gpus": GPU_PARTS // per_gpu / GPU_PARTS}
    return int(resources["GPU"]) * per_gpu, share


def _written(linked: Any) -> Iterator[Written]:
    try:
        for block in linked.iter_batches(batch_size=None, batch_format="pyarrow"):
            for row in block.to_pylist():
                if row["part"] is None:
                    raise DeixisError(row["error"])
                yield row["part"], row["error"], row["warning"]
    finally:
        # Left to the exit, this would print Ray's last messages among the results.
        ray.shutdown()
