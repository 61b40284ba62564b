"""Fixtures import what they need themselves, so that the GPU tests run without FAISS or the service."""

import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def linker():
    """The real default model. Its first load fills the user's cache."""
    from deixis import Linker

    return Linker.load(device="cpu")


@pytest.fixture(scope="session")
def client(linker):
    from serving import serving

    with serving(linker) as client:
        yield client


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A folder with a made-up world's `data`, its `encoder`, and the `bundle` trained on them."""
    import tiny_world

    folder = tmp_path_factory.mktemp("tiny")
    tiny_world.write_data(folder / "data")
    tiny_world.write_encoder(folder / "encoder")
    tiny_world.train(folder, folder / "work", folder / "bundle")
    return folder


@pytest.fixture(scope="session")
def load_tiny(tiny):
    from deixis import Linker

    def load(model=tiny / "bundle", **options):
        defaults = {"device": "cpu", "cache_dir": tiny / "cache", "threads": 1}
        return Linker.load(model, **defaults | options)

    return load


@pytest.fixture(scope="session")
def tiny_linker(load_tiny):
    return load_tiny()


@pytest.fixture(scope="session")
def tiny_client(tiny_linker):
    from serving import serving

    with serving(tiny_linker) as client:
        yield client


@pytest.fixture(scope="session")
def tiny_flags(tiny):
    paths = {"--model": "bundle", "--cache-dir": "cache"}
    return ["--device", "cpu", *(word for flag, name in paths.items() for word in (flag, str(tiny / name)))]


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the training data in ../shared/data, which is not part of the repository")
    return folder


@pytest.fixture(autouse=True)
def restored_threads():
    """`bench` and lanes set their number, and it decides how later training rounds its sums."""
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def bundle_copy(tiny, tmp_path):
    return shutil.copytree(tiny / "bundle", tmp_path / "bundle")


@pytest.fixture
def deixis(monkeypatch, capfd):
    """Run the command in this process. Gives what it printed, or raises SystemExit with its message."""
    from deixis._cli import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["deixis", *map(str, arguments)])
        try:
            main()
        except SystemExit as stop:
            if stop.code:
                raise
        return capfd.readouterr().out

    return run


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
