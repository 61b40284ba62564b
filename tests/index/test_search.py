import os
import runpy
import sys
from types import SimpleNamespace

import faiss
import numpy as np

from deixis.index.search import faiss_library, faiss_search
from deixis.index.search.faiss_search import FastScanSearch, FlatSearch, GpuSearch
from deixis.index.search.unknown_names import UnknownNamesSearch
from deixis.index.vectors import DIMENSIONS, VectorTable, packed


def test_the_least_known_entities_are_indexed_by_name_alone_and_still_found(tmp_path, monkeypatch):
    monkeypatch.setattr(faiss_search, "POPULAR", 50)
    monkeypatch.setattr(faiss_search, "MOST_BY_CONTEXT", 200)
    vectors = VectorTable(packed(np.random.default_rng(0).standard_normal((500, DIMENSIONS), np.float32)))
    FastScanSearch.derive(vectors, np.arange(500), tmp_path)
    sizes = {path.stem: faiss.read_index(str(path)).ntotal for path in tmp_path.glob("*.faiss")}
    assert sizes == {"popular": 50, "context": 150, "name": 450}
    found = FastScanSearch(tmp_path, vectors).search(vectors[:], 1)
    assert found.ravel().tolist() == list(range(500))


def test_a_known_name_keeps_to_the_best_known_entities_whatever_shares_its_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(faiss_search, "POPULAR", 50)
    vectors = VectorTable(packed(np.random.default_rng(0).standard_normal((500, DIMENSIONS), np.float32)))
    FastScanSearch.derive(vectors, -np.arange(500), tmp_path)
    search, rows = FastScanSearch(tmp_path, vectors), np.array([7, 300, 7, 300])
    is_known = np.array([True, True, False, False])
    found = search.search(vectors[rows], 10, is_known)
    assert found[[0, 2, 3], 0].tolist() == [7, 7, 300]
    assert set(found[1]) <= set(range(50))
    for place in np.arange(4)[:, None]:
        assert (search.search(vectors[rows[place]], 10, is_known[place]) == found[place]).all()


def test_a_known_name_finds_only_the_custom_entities_among_its_nearest():
    vectors = VectorTable(packed(np.random.default_rng(0).standard_normal((500, DIMENSIONS), np.float32)))
    exact, queries = FlatSearch(vectors), vectors[np.array([7, 300, 7, 300])]
    is_known, nearest = np.array([True, True, False, False]), exact.search(queries, 3)
    for custom_rows, of_known in [([], [[-1] * 3] * 2), ([300], [[-1] * 3, [300, -1, -1]])]:
        search = UnknownNamesSearch(exact, custom_rows)
        assert search.search(queries, 3, is_known).tolist() == of_known + nearest[2:].tolist()
        assert (search.search(queries, 3) == nearest).all()


def test_the_gpus_index_is_filled_in_parts_and_known_names_keep_to_the_popular(monkeypatch):
    """With FAISS's flat index for the CPU in the place of its twin."""
    monkeypatch.setattr(faiss_search, "POPULAR", 5)
    monkeypatch.setattr(faiss_search, "require_gpu", lambda device: None)
    monkeypatch.setattr("deixis.index.vectors.ROWS_AT_ONCE", 64)
    stand_ins = {
        "StandardGpuResources": object,
        "GpuIndexFlatConfig": SimpleNamespace,
        "GpuIndexFlatIP": lambda resources, width, config: faiss.IndexFlatIP(width),
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(faiss, name, stand_in, raising=False)
    vectors = VectorTable(packed(np.random.default_rng(0).standard_normal((500, DIMENSIONS), np.float32)))
    queries, is_known = vectors[np.array([497, 300, 497, 300])], np.array([True, True, False, False])
    found = GpuSearch(vectors, "cuda:0", np.arange(500)).search(queries, 6, is_known)
    assert found[[0, 2, 3], 0].tolist() == [497, 497, 300]
    assert sorted(found[1]) == [-1, *range(495, 500)]
    assert GpuSearch(vectors, "cuda:0").search(queries, 1, is_known).ravel().tolist() == [497, 300] * 2


def test_on_macos_faiss_starts_its_own_openmp_with_one_thread(monkeypatch):
    seen = []
    stand_in = SimpleNamespace(omp_get_max_threads=lambda: seen.append(dict(os.environ)))
    monkeypatch.setattr(os, "environ", {"OMP_NUM_THREADS": "3"})
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "faiss", stand_in)
    runpy.run_path(faiss_library.__file__)
    assert seen == [{"OMP_NUM_THREADS": "1", "KMP_DUPLICATE_LIB_OK": "TRUE", "OMP_WAIT_POLICY": "passive"}]
    assert os.environ == {"OMP_NUM_THREADS": "3", "KMP_DUPLICATE_LIB_OK": "TRUE"}
