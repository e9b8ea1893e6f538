"""A batch gives what its items give one by one, in the model as it was saved."""

import os

import numpy as np
import onnx
import pytest

from engine import EngineError, Networks, load_model
from engine.gpu.chain import DispatchChain
from engine.inference import cpu
from random_graphs import RandomGraph
from toy_models import Graph, reference

SFACE = "face_recognition_sface_2021dec_int8bq.onnx"


def check_batch(model, backend, items, tolerance=1e-3):
    network = Networks(model, backend).at(items.shape)
    network.input.write(items)
    results = {name: tensor.read() for name, tensor in network.run().items()}
    for row, item in enumerate(items):
        for name, alone in reference(model.with_input(item[None].shape), item[None]).items():
            wanted = alone[0] if alone.shape[:1] == (1,) else alone
            assert results[name].shape == (len(items), *wanted.shape)
            np.testing.assert_allclose(results[name][row], wanted, 1e-4, tolerance, err_msg=name)


def check_graph(graph, outputs, folder, backend):
    items = np.random.default_rng(0).normal(size=(3, *graph.shape[1:])).astype(np.float32)
    check_batch(load_model(graph.save(folder / "m.onnx", *outputs)), backend, items)


@pytest.mark.parametrize(
    ("file", "item", "scale"),
    [
        ("face_landmarker.task/face_landmarks_detector.tflite", (256, 256, 3), 1),
        ("face_landmarker.task/face_blendshapes.tflite", (146, 2), 300),
        ("selfie_segmenter.tflite", (256, 256, 3), 1),
        (SFACE, (3, 112, 112), 255),
        ("face_detection_yunet_2023mar.onnx", (3, 64, 96), 255),
    ],
)
def test_real_models(models, backend, file, item, scale):
    items = np.random.default_rng(0).random((2, *item), np.float32) * scale
    check_batch(load_model(models / file), backend, items, 5e-3)


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_GRAPHS", 24))))
def test_random_graphs(seed, tmp_path):
    graph = RandomGraph(seed)
    graph.shape[0] = 1
    check_graph(graph, graph.grow(seed), tmp_path, "cpu")


@pytest.mark.parametrize("opset", [12, 19])
def test_operators_along_the_first_axis_keep_to_their_item(opset, backend, tmp_path):
    graph = Graph((1, 4, 3, 2), opset)
    op, weights = graph.op, np.random.default_rng(1).normal(size=(4, 6))
    rows = op("Reshape", "x", [4, 6])
    total = op("ReduceSum", "x", keepdims=0)
    outputs = [
        op("Div", "x", op("Add", op("Abs", total), 1.0)),
        total,
        op("Softmax", rows, axis=0),
        op("Mul", rows, weights),
        op("Concat", weights, rows, axis=0),
        op("Concat", rows, weights, axis=1),
        op("MatMul", rows, weights.T),
        op("Gather", op("Transpose", "x", perm=[1, 0, 2, 3]), 2),
        op("Slice", rows, [1], [3]),
        op("Slice", "x", [0, 1], [1, 3]),
        op("Split", rows, outputs=2, **({"num_outputs": 2} if opset > 17 else {}))[1],
        op("Expand", rows, [2, 4, 6]),
        op("Flatten", "x", axis=0),
        op("Resize", "x", *([""] * 2 if opset > 12 else [np.zeros(0)] * 2), [1, 4, 6, 6]),
        op("Identity", weights),
    ]
    check_graph(graph, outputs, tmp_path, backend)


def test_what_might_mix_the_items_is_refused(tmp_path):
    graph = Graph((1, 4))
    for kind, *inputs in [("CumSum", 0), ("Pad", [1, 0, -1, 0]), ("Tile", [2, 1])]:
        model = load_model(graph.save(tmp_path / f"{kind}.onnx", graph.op(kind, "x", *inputs)))
        with pytest.raises(EngineError, match=f"takes one item at a time: operator {kind} "):
            Networks(model).at((2, 4))
        graph = Graph((1, 4))
    graph = Graph((4, 4))
    with pytest.raises(EngineError, match="takes only batches of 4"):
        Networks(load_model(graph.save(tmp_path / "four.onnx", graph.op("Relu", "x")))).at((2, 4))


def test_once_prepared_no_number_of_items_compiles(backend, tmp_path, monkeypatch):
    graph = Graph((1, 2, 3))
    model = load_model(graph.save(tmp_path / "m.onnx", graph.op("Reshape", "x", [1, 6])))
    networks = Networks(model, backend)
    networks.prepare(6, (2, 3))
    monkeypatch.setattr(DispatchChain, "__init__", None)
    monkeypatch.setattr(cpu, "open_session", None)
    sizes = [networks.for_batch(count, (2, 3)).shape[0] for count in range(7)]
    assert sizes == ([1, 1, 2, 3, 4, 5, 6] if backend == "cpu" else [1, 1, 2, 4, 4, 8, 8])
    with pytest.raises(EngineError, match="outside the limits"):
        networks.for_batch(1000, (2, 3))


def test_quantised_weights_are_folded(backend, tmp_path):
    graph, random = Graph((1, 8, 4, 4), 21), np.random.default_rng(0)
    steps = random.integers(-128, 128, (4, 8), np.int8)
    graph.weights.append(onnx.numpy_helper.from_array(steps, "steps"))
    flat = graph.op("DequantizeLinear", "steps", random.random((4, 2)) / 99, block_size=4)
    result = graph.op("Conv", "x", graph.op("Reshape", flat, [4, 8, 1, 1]))
    check_graph(graph, [result], tmp_path, backend)
