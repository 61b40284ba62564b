"""On a real Ray instance that these tests start on loopback."""

import json
import os
import random
import socket
import subprocess
import sys

import psutil
import pytest
import tiny_world
from serving import PATIENCE_SECONDS, client_for, wait_until

from deixis.model.runtime.devices import may_be_gpu

# Binds every part of Ray to loopback. Ray reads it on import.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
ray = pytest.importorskip("ray", reason="needs the 'ray' extra")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:ray")


@pytest.fixture(scope="module")
def address():
    """Its GPU exists only in Ray's books."""
    cluster = ray.init(
        "local", num_cpus=2, num_gpus=1, include_dashboard=False, object_store_memory=200 << 20
    )
    address = cluster.address_info["gcs_address"]
    assert address.startswith("127.0.0.1:")
    yield address
    ray.shutdown()


def actors(name):
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.status() != "zombie" and name in "".join(child.cmdline())]


def test_the_output_is_a_single_processs_even_if_a_worker_is_killed(address, deixis, tiny_flags, tmp_path):
    lots = random.Random(0)
    lines = [json.dumps(tiny_world.document(lots, str(number))) for number in range(2000)]
    (tmp_path / "in.jsonl").write_text("\n".join(lines))
    expected = deixis("link", tmp_path / "in.jsonl", *tiny_flags)
    command = [sys.executable, "-m", "deixis", "link", "in.jsonl", "--ray", address, "--threads", "1"]
    with subprocess.Popen([*command, *tiny_flags], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as job:
        first = job.stdout.readline()
        actors("_Actor")[0].kill()
        assert first + job.stdout.read() == expected
        assert job.wait(PATIENCE_SECONDS) == 0


@pytest.mark.parametrize(("room", "pool"), [(1, (1, 1)), (9, (2, 0.5))])
def test_a_gpu_gets_as_many_actors_as_its_cores_and_memory_allow(address, room, pool):
    from deixis._bulk.on_ray import actor_pool

    count, share = actor_pool(1, lambda cores, gpus: min(cores, room // gpus))
    assert (count, share["num_gpus"], share["num_cpus"]) == (*pool, 1)
    assert actor_pool(1, None) == (2, {"num_cpus": 1, "num_gpus": 0})


@pytest.mark.skipif(may_be_gpu("auto"), reason="a GPU's scores depend on the batch")
def test_actors_that_share_a_gpu_give_a_single_processs_output(address, deixis, tiny, tmp_path):
    lots = random.Random(0)
    (tmp_path / "in.jsonl").write_text(
        "\n".join(json.dumps(tiny_world.document(lots, "a")) for _ in range(70))
    )
    flags = [
        tmp_path / "in.jsonl",
        "--model",
        tiny / "bundle",
        "--cache-dir",
        tiny / "cache",
        "--threads",
        "1",
    ]
    two_fit = "import deixis.model.bundle.gpu_processes as g; g.processes_that_fit = lambda *_: 2"
    program = f"{two_fit}; from deixis._cli import main; main()"
    command = [sys.executable, "-c", program, "link", *flags, "--ray", address]
    output = subprocess.check_output(command, text=True, timeout=4 * PATIENCE_SECONDS)
    assert output == deixis("link", *flags)


@pytest.mark.parametrize("arguments", [{"api_key": ""}, {"api_key": " "}, {"api_key": None}, {}])
def test_replicas_refuse_an_empty_key(arguments, monkeypatch):
    from deixis import InputError
    from deixis.ray_serve import build

    monkeypatch.setenv("DEIXIS_API_KEY", "s3cret" if arguments else "")
    with pytest.raises(InputError, match="API key is set but empty"):
        build(arguments)


def test_replicas_serve_the_same_app_and_outlive_a_kill(address, tiny, tiny_client, monkeypatch):
    from ray import serve

    from deixis.ray_serve import build

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve.start(http_options={"host": "127.0.0.1", "port": port})
    folders = {"model": "bundle", "encoder": "encoder", "cache_dir": "cache"}
    arguments = {name: os.fspath(tiny / folder) for name, folder in folders.items()}
    body = {"text": tiny_world.SENTENCE, "top_k": 2}
    expected = tiny_client.post("/link", json=body).json()
    monkeypatch.setenv("DEIXIS_API_KEY", "s3cret")
    try:
        serve.run(build(arguments | {"replicas": "2", "threads": "1", "device": "cpu"}))
        with client_for(f"http://127.0.0.1:{port}") as client:
            assert client.post("/link", json=body).status_code == 401
            client.params = {"key": "s3cret"}
            assert client.post("/link", json=body).json() == expected
            actors("ServeReplica")[0].kill()
            wait_until(lambda: all(client.post("/link", json=body).is_success for _ in range(10)))
            assert client.post("/link", json=body).json() == expected
    finally:
        serve.shutdown()
