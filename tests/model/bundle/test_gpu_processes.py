from types import SimpleNamespace

import pytest

from deixis import DeviceError
from deixis.model.bundle import gpu_processes
from deixis.model.bundle.gpu_processes import processes_for_gpu, processes_that_fit

GB = 2**30


@pytest.mark.parametrize(
    ("cores", "card", "host", "limit", "gpus", "count"),
    [
        (8, 80, 128, "max", 1, 8),
        (64, 80, 512, "max", 1, 15),
        (16, 16, 128, "max", 1, 3),
        (16, 80, 16, "max", 1, 5),
        (16, 80, 16, "max", 2, 2),
        (16, 80, 128, 7 * GB, 1, 2),
        (0, 2, 2, "max", 1, 1),
    ],
)
def test_the_scarcest_of_cores_and_memories_decides(
    monkeypatch, tmp_path, cores, card, host, limit, gpus, count
):
    (tmp_path / "limit").write_text(f"{limit}\n")
    monkeypatch.setattr(gpu_processes, "MEMORY_LIMIT", tmp_path / "limit")
    monkeypatch.setattr(gpu_processes, "resolve_device", lambda device: "cuda:0")
    monkeypatch.setattr("pyarrow.parquet.read_metadata", lambda path: SimpleNamespace(num_rows=1_800_000))
    monkeypatch.setattr("torch.cuda.mem_get_info", lambda device: (card * GB, 80 * GB))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=host * GB))
    assert processes_that_fit(None, "auto", cores, gpus) == count


def test_a_cpu_gets_one_process_and_a_missing_gpu_is_named():
    assert processes_for_gpu(None, "cpu", 16) == 1
    with pytest.raises(DeviceError, match="Cannot run on cuda:99"):
        processes_for_gpu(None, "cuda:99", 16)
