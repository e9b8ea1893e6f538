"""Finding, downloading and checking models, against a hub on loopback."""

import hashlib
import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from engine import EngineError, HubModel, Tree, UrlModel, limits, load_model
from engine_nodes.detector import FaceDetectorNode
from engine_nodes.families import MODELS
from helpers import engine
from toy_models import Graph

CONTENT = bytes(range(256)) * 400
REVISION = "a" * 40
MODEL = HubModel("someone/model", "model.onnx", hashlib.sha256(CONTENT).hexdigest(), REVISION)
ADDRESS = f"/someone/model/resolve/{REVISION}/model.onnx"


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path, dict(self.headers)))
        found = self.path == ADDRESS and self.server.body is not None
        self.send_response(200 if found else 404)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", '"abc"')
        self.send_header("Content-Length", str(len(CONTENT) * found))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.server.body or b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.body, server.requests = CONTENT, []
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub" / "cache"))
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
        monkeypatch.setenv("ENGINE_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.delenv("ENGINE_MODEL_DIR", raising=False)
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield server
        server.shutdown()


def start_fetch():
    script = (
        f"from engine import *\ntry: print({MODEL!r}.fetch())\nexcept "
        f"EngineError as error: print(error)"
    )
    return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True)


def fetch():
    return start_fetch().communicate(timeout=100)[0]


def test_a_model_is_downloaded_once_and_again_if_damaged(hub, tmp_path):
    fetch()
    assert MODEL.cached.read_bytes() == CONTENT
    assert {path for _, path, _ in hub.requests} == {ADDRESS}
    assert not [
        headers
        for *_, headers in hub.requests
        if "secret" in str(headers) or "torch" in str(headers)
    ]
    hub.requests.clear()
    assert fetch().strip() == str(MODEL.cached)
    assert not hub.requests
    for copy in [MODEL.cached, *tmp_path.rglob("snapshots/*/model.onnx")]:
        copy.resolve().chmod(0o644)
        copy.write_bytes(b"damaged")
    fetch()
    assert MODEL.cached.read_bytes() == CONTENT


def test_two_processes_share_one_cache(hub):
    for process in [start_fetch() for _ in range(3)]:
        assert Path(process.communicate(timeout=100)[0].strip()).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (CONTENT[::-1], "wrong SHA-256"),
        (None, "cannot download"),
        (CONTENT[:99], "cannot download"),
    ],
    ids=["wrong", "absent", "cut off"],
)
def test_a_bad_download_says_where_to_get_the_file(hub, body, cause):
    hub.body = body
    message = fetch()
    assert cause in message
    assert f"{MODEL.url} and put it in {MODEL.cached.parent}" in message
    assert MODEL.find() is None


def pinned(hub):
    return UrlModel(f"http://127.0.0.1:{hub.server_port}{ADDRESS}", MODEL.sha256)


def test_a_pinned_address_is_downloaded_once_and_again_if_damaged(hub):
    model = pinned(hub)
    assert model.find() is None
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(UrlModel.fetch, [model] * 3)) == {MODEL.cached}
    assert len(hub.requests) == 1
    assert "secret" not in str(hub.requests)
    model.cached.write_bytes(b"damaged")
    assert model.fetch().read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("body", "limit", "cause"),
    [
        (CONTENT[::-1], 1 << 20, "wrong SHA-256"),
        (None, 1 << 20, "cannot download .*404"),
        (CONTENT[:99], 1 << 20, "cannot download"),
        (CONTENT, 1000, "larger than the limit"),
    ],
    ids=["wrong", "absent", "cut off", "too large"],
)
def test_a_bad_download_from_an_address_leaves_nothing(hub, monkeypatch, body, limit, cause):
    hub.body, model = body, pinned(hub)
    monkeypatch.setattr(limits, "MODEL_BYTES", limit)
    with pytest.raises(EngineError, match=cause) as caught:
        model.fetch()
    assert f"{model.url} and put it in {model.cached.parent}" in str(caught.value)
    assert not [path for path in model.cached.parent.iterdir() if path.stat().st_size]


def test_offline_the_command_gives_the_address(hub):
    output = engine(
        "play",
        "ultraface",
        "--headless",
        "--source",
        "sample",
        status=1,
        env={"HF_HUB_OFFLINE": "1"},
    )
    assert "https://huggingface.co/onnxmodelzoo/version-RFB-320/resolve/6fd293d22b" in output


def test_each_named_model_is_in_the_package_or_pinned():
    bundled = [model for model in MODELS.values() if isinstance(model, Path)]
    assert 0 < sum(path.stat().st_size for path in bundled) < 8_000_000
    for model in MODELS.values():
        assert model in bundled or re.search("/([0-9a-f]{40}|[0-9]+)/", model.url)


def test_the_model_folder_comes_first_and_is_checked(hub, tmp_path, monkeypatch):
    monkeypatch.setenv("ENGINE_MODEL_DIR", str(tmp_path))
    (tmp_path / "model.onnx").write_bytes(CONTENT)
    assert MODEL.fetch() == tmp_path / "model.onnx"
    (tmp_path / "model.onnx").write_bytes(CONTENT[:-1])
    with pytest.raises(EngineError, match="cut off or is another model"):
        MODEL.fetch()


def test_wrong_model_files(spotter, tmp_path):
    path = tmp_path / "m.onnx"
    for content in (b"", b"<html>", spotter.read_bytes()[:3000]):
        path.write_bytes(content)
        with pytest.raises(EngineError, match="not an ONNX model, or a cut-off one"):
            load_model(path)
    with path.open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(EngineError, match="larger than the limit"):
        load_model(path)
    graph = Graph((1, 3, 8, 8))
    graph.save(path, graph.op("Relu", "x"))
    with (
        pytest.raises(EngineError, match="is of no known family"),
        Tree(FaceDetectorNode(model=path)) as tree,
    ):
        tree.start()


def test_telemetry_is_off_before_onnx_runtime_loads():
    script = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "0"
seen = []
def watch(event, details):
    if event == "import" and details[0] == "onnxruntime":
        seen.append(os.environ["ORT_DISABLE_TELEMETRY"])
sys.addaudithook(watch)
import engine.inference.cpu
assert seen == ["1"], seen
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_named_backend_never_falls_back(spotter, tmp_path):
    (tmp_path / "cuda").mkdir()
    (tmp_path / "cuda" / "__init__.py").write_text("raise ImportError")
    hidden = {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    arguments = [
        "play",
        "face",
        "--headless",
        "--frames",
        1,
        "--source",
        "sample",
        "--set",
        f"Detector.model={spotter}",
    ]
    assert "backend cuda cannot run spotter.onnx" in engine(
        *arguments, "--set", "Detector.backend=cuda", status=1, env=hidden
    )
    assert "spotter.onnx runs on backend" in engine(*arguments, env=hidden)
