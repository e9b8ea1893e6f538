"""The glsl backend beside ONNX Runtime's CPU provider."""

import json
import os
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from engine import EngineError, Networks, context, load_model
from engine.gpu.context import DeviceLimits
from engine.gpu.tuning import HARDWARE, SOFTWARE
from engine.inference import backends
from engine.inference.glsl.backend import GlslNetwork
from engine.inference.glsl.compiler import compile_model
from random_graphs import RandomGraph
from toy_models import Graph, reference

REAL_MODELS = [
    ("version-RFB-320.onnx", (320, 240)),
    ("version-RFB-640.onnx", (640, 480)),
    ("face_detection_yunet_2023mar.onnx", (160, 96)),
    ("yunet_n_dynamic.onnx", (96, 224)),
]
LARGE = [("face_detection_yunet_2023mar.onnx", (1920, 1088)), ("yunet_n_dynamic.onnx", (928, 544))]


def run(network, tensor):
    network.input.write(tensor)
    return {name: output.read() for name, output in network.run().items()}


def assert_agrees(network, model, tensor):
    results, expected = run(network, tensor), reference(model.with_input(tensor.shape), tensor)
    assert list(results) == list(expected)
    for name, wanted in expected.items():
        assert results[name].shape == wanted.shape
        np.testing.assert_allclose(results[name], wanted, rtol=0, atol=1e-3, err_msg=name)


def check_graph(graph, outputs, path, fuse=True):
    model = load_model(graph.save(path / "graph.onnx", *outputs))
    tensor = np.random.default_rng(1).normal(size=graph.shape).astype(np.float32)
    assert_agrees(GlslNetwork(model, tensor.shape, fuse), model, tensor)


def photo_tensor(data, number, file, size):
    photo = Image.open(sorted((data / "photos").iterdir())[number]).convert("RGB").resize(size)
    pixels = np.asarray(photo, np.float32)
    pixels = (pixels - 127) / 128 if "RFB" in file else pixels[..., ::-1]
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None])


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_GRAPHS", 20))))
def test_random_graphs(seed, tmp_path):
    """Sixteen seeds begin with each kind of layer once. The next four are not fused."""
    graph = RandomGraph(seed)
    check_graph(graph, graph.grow(seed), tmp_path, fuse=seed % 20 < 16)


@pytest.mark.parametrize(("file", "size"), REAL_MODELS[::2])
def test_real_models_on_a_photo(models, data, file, size):
    model, tensor = load_model(models / file), photo_tensor(data, 40, file, size)
    assert_agrees(Networks(model, "glsl").at(tensor.shape), model, tensor)


@pytest.mark.parametrize("name", ["glsl", "cuda"])
@pytest.mark.parametrize(("file", "size"), [*REAL_MODELS, *LARGE])
def test_alternating_pictures_never_mix(real_gpu, models, data, file, size, name, request):
    if name == "cuda":
        from engine.inference.cuda import cuda_problem

        if problem := cuda_problem():
            pytest.skip(f"needs a real NVIDIA GPU: {problem}")
    model = load_model(models / file)
    tensors = [photo_tensor(data, number, file, size) for number in (3, 60)]
    network = Networks(model, name).at(tensors[0].shape)
    from engine import Buffer

    sources, firsts = [Buffer(tensor) for tensor in tensors], []
    for tensor in tensors:
        assert_agrees(network, model, tensor)
        firsts.append(next(iter(network.run().values())).buffer.read())
    for frame in range(300):
        network.input.copy_from(sources[frame % 2], network.input.size)
        assert np.array_equal(next(iter(network.run().values())).buffer.read(), firsts[frame % 2])


@pytest.mark.parametrize(
    ("inputs", "outputs", "side"), [(5, 70, 160), (64, 30, 120), (3, 7, 250), (300, 9, 3)]
)
def test_each_tiling_of_large_and_deep_layers(inputs, outputs, side, tmp_path):
    graph = RandomGraph(0)
    graph.shape = [1, inputs, side, side + 8]
    size = 1 if inputs == 64 else 3
    x = graph.op(
        "Conv",
        graph.op("Relu", "x"),
        graph.normal(outputs, inputs, size, size),
        auto_pad="SAME_LOWER",
    )
    check_graph(graph, [graph.op("Conv", x, graph.normal(outputs, outputs, 1, 1))], tmp_path)


def test_the_remaining_operators(tmp_path):
    graph = Graph((1, 8, 5, 6), opset=20)
    positive = graph.op("Add", graph.op("Abs", "x"), 0.5)
    outputs = [graph.op(kind, positive) for kind in ("Log", "Sqrt", "Reciprocal", "Exp")]
    outputs += [graph.op(kind, "x") for kind in ("Floor", "Ceil", "Gelu")]
    outputs += [
        graph.op(kind, "x", [1, 3], keepdims=0) for kind in ("ReduceMean", "ReduceMin", "ReduceSum")
    ]
    outputs += [graph.op("DepthToSpace", "x", blocksize=2, mode=mode) for mode in ("DCR", "CRD")]
    line = graph.op("Reshape", "x", [1, 8, 30])
    outputs += [
        graph.op("Pow", "x", 3.0),
        graph.op("Gelu", "x", approximate="tanh"),
        graph.op("Gather", "x", [2, -1], axis=1),
        graph.op("Expand", "x", [2, 8, 5, 6]),
        graph.op("Conv", line, np.ones((3, 8, 3)) / 9, pads=[1, 1], strides=[2]),
    ]
    check_graph(graph, outputs, tmp_path)


def test_box_decoding_in_the_graph(tmp_path):
    graph = Graph((1, 8, 5, 6))
    heads = [
        graph.op("Reshape", graph.op(kind, "x"), [1, -1, 4]) for kind in ("Tanh", "Relu", "Neg")
    ]

    def halves(x):
        return [graph.op("Slice", x, [start], [start + 2], [2]) for start in (0, 2)]

    centre, size = halves(graph.op("Concat", *heads, axis=1))
    centre, size = halves(graph.op("Concat", centre, graph.op("Exp", size), axis=2))
    corners = [graph.op(kind, centre, size) for kind in ("Sub", "Add")]
    check_graph(graph, [graph.op("Concat", *corners, axis=2)], tmp_path)


def test_a_driver_that_allows_few_work_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(context(), "limits", replace(context().limits, groups=3))
    graph = RandomGraph(2)
    check_graph(graph, graph.grow(2), tmp_path)


def test_kernels_keep_within_the_least_that_gl_promises(models):
    model = load_model(models / "version-RFB-320.onnx")
    plan = json.loads(compile_model(model, (1, 3, 240, 320), DeviceLimits())["plan"].tobytes())
    assert len(plan["steps"]) <= 26  # of 52 convolutions
    for source, x, y in plan["steps"]:
        assert "#extension" not in source
        assert max(x, y) <= 65535
        if "shared vec4 scratch[" in source:
            assert 16 * int(source.split("shared vec4 scratch[")[1].split("]")[0]) <= 32768
    with pytest.raises(EngineError, match=r"needs a buffer of .* MB, and the driver allows 16"):
        compile_model(load_model(models / LARGE[0][0]), (1, 3, 1088, 1920), DeviceLimits())


def test_a_form_whose_shape_onnx_gets_wrong_is_refused(tmp_path):
    graph = Graph((1, 2, 5, 5))
    pooled = graph.op(
        "MaxPool", "x", kernel_shape=[2, 2], strides=[2, 2], pads=[1] * 4, ceil_mode=1
    )
    with pytest.raises(EngineError, match="wholly in the padding"):
        check_graph(graph, [graph.op("GlobalAveragePool", pooled)], tmp_path)


def test_an_unknown_operator_is_named_and_auto_moves_on(tmp_path, monkeypatch, caplog):
    graph = Graph((1, 3, 4, 4))
    model = load_model(graph.save(tmp_path / "m.onnx", graph.op("LRN", "x", size=3)))
    with pytest.raises(
        EngineError, match=r"backend glsl cannot run m.onnx: operator LRN \(node 'lrn0'\)"
    ):
        Networks(model, "glsl").at((1, 3, 4, 4))
    monkeypatch.setattr(context(), "tuning", HARDWARE)
    with caplog.at_level("INFO", "engine"):
        assert Networks(model).at((1, 3, 4, 4)).backend in ("cuda", "cpu")
    assert "glsl cannot run m.onnx: operator LRN" in caplog.text


@pytest.mark.parametrize(("tuning", "picked"), [(SOFTWARE, "cpu"), (HARDWARE, "glsl")])
def test_auto_picks_glsl_only_on_hardware(spotter, monkeypatch, tuning, picked):
    monkeypatch.setattr(context(), "tuning", tuning)
    assert Networks(load_model(spotter)).at((1, 3, 120, 160)).backend == picked


def test_a_network_has_one_user_at_a_time_and_outlasts_it(spotter):
    first, second, third = (Networks(load_model(spotter), "cpu") for _ in range(3))
    shape = (1, 3, 120, 160)
    lent = {first.at(shape), second.at(shape)}
    assert len(lent) == 2
    before = set(backends._open)
    first.release()
    assert third.at(shape) in before - {second.at(shape)}


def test_a_damaged_cache_is_made_again(spotter, tmp_path, monkeypatch):
    model, tensor = load_model(spotter), np.random.default_rng(0).random((1, 3, 120, 160), "f4")
    monkeypatch.setenv("ENGINE_CACHE_DIR", str(tmp_path))
    GlslNetwork(model, tensor.shape)
    [entry] = (path for path in (tmp_path / "compiled").iterdir() if "plan" in np.load(path))
    sound = entry.read_bytes()
    for damaged in (b"", sound[:500], sound[:-3000] + bytes(1000) + sound[-2000:]):
        entry.write_bytes(damaged)
        assert_agrees(GlslNetwork(model, tensor.shape), model, tensor)
