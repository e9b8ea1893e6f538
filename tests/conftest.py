import logging
import os
import tempfile
from pathlib import Path

os.environ.setdefault("ENGINE_GL_DEBUG", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
_cache = tempfile.TemporaryDirectory(prefix="facestage-tests-")
if "PYTEST_XDIST_WORKER" not in os.environ:  # workers share their controller's
    os.environ["ENGINE_CACHE_DIR"] = _cache.name

import pytest

import toy_models
from desktop import virtual_display
from engine import context
from engine.batch.batch import Batch
from engine.batch.plan import plan_jobs
from engine.batch.progress import ProgressDisplay
from engine.gpu.context import close_context
from engine.gpu.transfer import staging_pool
from engine.gpu.tuning import HARDWARE, SOFTWARE
from engine.inference.cuda import cuda_problem
from engine.media.encoders import Encoding
from helpers import scene_with


def _folder(variable):
    if not os.environ.get(variable) or not Path(os.environ[variable]).is_dir():
        pytest.skip(f"{variable} does not name a folder")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def models():
    return _folder("ENGINE_MODEL_DIR")


@pytest.fixture(scope="session")
def data():
    return _folder("ENGINE_TEST_DATA")


@pytest.fixture(scope="session")
def real_gpu():
    if context().tuning is SOFTWARE:
        pytest.skip("needs a real GPU")


@pytest.fixture(params=["cpu", "glsl", "cuda"])
def backend(request):
    if request.param == "cuda" and (problem := cuda_problem()):
        pytest.skip(f"needs a real NVIDIA GPU: {problem}")
    return request.param


@pytest.fixture(scope="session")
def spotter(tmp_path_factory):
    """A model of the UltraFace family that takes red squares for faces."""
    return toy_models.red_spotter(tmp_path_factory.mktemp("models") / "spotter.onnx")


@pytest.fixture
def plain(tmp_path):
    """A scene that draws nothing."""
    return scene_with(tmp_path / "plain")


@pytest.fixture(params=[False, True], ids=["swscale", "shaders"])
def each_conversion(request, monkeypatch):
    """Convert colours as a software renderer does, and as a GPU does."""
    monkeypatch.setattr(context(), "tuning", HARDWARE if request.param else SOFTWARE)
    monkeypatch.setattr(staging_pool(), "usable", request.param)


@pytest.fixture
def render(plain):
    """`engine render` in this process."""

    def run(source, output, **encoding):
        batch = Batch(plain, {}, Encoding(**encoding), overwrite=True)
        assert not batch.run(plan_jobs([str(source)], str(output)), ProgressDisplay()).failed
        return output

    return run


@pytest.fixture(scope="session")
def display():
    with virtual_display() as name:
        yield name


@pytest.fixture
def no_warnings(caplog):
    yield
    records = caplog.get_records("call")
    assert not [record.message for record in records if record.levelno >= logging.WARNING]


def pytest_sessionfinish():
    close_context()
    _cache.cleanup()


def pytest_collection_finish():
    os.environ.pop("ENGINE_ANALYSIS_MB", None)  # the benchmarks that tests import set it
