"""Operators in the forms that networks use them, on the glsl backend beside ONNX Runtime."""

import re

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from engine import EngineError, Networks, load_model
from engine.inference.glsl.fold import fold_constants
from engine.inference.glsl.lower import OPERATORS, lower
from engine.inference.tflite.operators import OPERATORS as CONVERSIONS
from helpers import ROOT
from toy_models import Graph, reference

RANDOM = np.random.default_rng(0)


def as_float(graph, name):
    graph.nodes.append(onnx.helper.make_node("Cast", [name], [f"{name}f"], to=TensorProto.FLOAT))
    return f"{name}f"


def check(graph, outputs, folder, backend="glsl"):
    """As one item, and as the last of two."""
    model = load_model(graph.save(folder / "m.onnx", *outputs))
    items = np.random.default_rng(1).normal(size=(2, *graph.shape[1:])).astype(np.float32)
    expected = reference(folder / "m.onnx", items[1:])
    for batch in (items[1:], items):
        network = Networks(model, backend).at(batch.shape)
        network.input.write(batch)
        for name, tensor in network.run().items():
            np.testing.assert_allclose(tensor.read()[-1:], expected[name], 0, 1e-3, err_msg=name)
    return model


def test_the_manual_lists_every_operator():
    listed = re.findall(r"\w+", (ROOT / "docs/models.md").read_text(encoding="utf-8"))
    assert {*OPERATORS, *CONVERSIONS} <= set(listed)


def test_attention(tmp_path):
    graph = Graph((1, 10, 12), 20)
    op = graph.op
    normal = op("LayerNormalization", "x", *RANDOM.normal(size=(2, 12)))
    joined = op("Reshape", op("MatMul", normal, RANDOM.normal(size=(12, 36)) / 4), [1, 10, 3, 2, 6])
    parts = op("Transpose", joined, perm=[2, 0, 3, 1, 4])
    query, key, value = (op("Gather", parts, n) for n in range(3))
    weights = op("Softmax", op("MatMul", query, op("Transpose", key, perm=[0, 1, 3, 2])))
    check(graph, [op("LpNormalization", op("MatMul", weights, value))], tmp_path)


def test_normalisations_of_a_picture(tmp_path):
    graph = Graph((1, 6, 8, 10), 21)
    op, scale_and_bias = graph.op, RANDOM.normal(size=(2, 6))
    x = op("Add", "x", 3.0)
    outputs = [
        op("InstanceNormalization", x, *scale_and_bias),
        op("Relu", op("GroupNormalization", x, *scale_and_bias, num_groups=2)),
        op("Div", x, op("ReduceL2", x, [1])),
        op("Resize", op("SpaceToDepth", x, blocksize=2), "", [2.0, 3.0], axes=[3, 2]),
    ]
    check(graph, outputs, tmp_path)


def test_classes_and_peaks(backend, tmp_path):
    graph = Graph((1, 5, 6, 7))
    op = graph.op
    scores = op("Conv", "x", RANDOM.normal(size=(21, 5, 1, 1)))
    peaks = op("Equal", scores, op("MaxPool", scores, kernel_shape=[3, 3], pads=[1] * 4))
    classes = op("ArgMax", scores, axis=1, keepdims=0)
    outputs = [as_float(graph, x) for x in (classes, op("Equal", classes, 15))]
    check(graph, [*outputs, op("Where", peaks, scores, 0.0)], tmp_path, backend)


def test_an_output_of_whole_numbers_comes_as_floats(backend, tmp_path):
    graph = Graph((1, 3000))
    proto = graph.build(graph.op("ArgMax", "x", axis=1, to="best"))
    proto.graph.output[0].type.tensor_type.elem_type = TensorProto.INT64
    onnx.save(proto, tmp_path / "m.onnx")
    network = Networks(load_model(tmp_path / "m.onnx"), backend).at((1, 3000))
    network.input.write(np.float32(np.arange(3000) >= 2501))
    assert network.run()["best"].read().tolist() == [[2501]]


def test_whole_numbers_that_a_float_might_not_hold_are_refused(tmp_path):
    for kind, message in [("Mul", "on whole numbers"), ("Max", "above 16777216")]:
        graph = Graph((1, 4))
        large = graph.op(kind, graph.op("ArgMax", "x", axis=1), 2**24 + 1)
        with pytest.raises(EngineError, match=f"operator {kind} .*{message}"):
            check(graph, [as_float(graph, large)], tmp_path)


def test_quantised_activations(tmp_path):
    graph = Graph((1, 3, 4, 4))
    levels = graph.op("QuantizeLinear", "x", 0.01)
    check(graph, [graph.op("DequantizeLinear", levels, 0.01)], tmp_path)


@pytest.mark.parametrize("name", ["cpu", "glsl"])
def test_yolox(models, name):
    model, shape = load_model(models / "yolox_nano.onnx"), (1, 3, 416, 416)
    assert [output.shape for output in lower(fold_constants(model, shape))] == [(1, 3549, 85)]
    network, picture = Networks(model, name).at(shape), RANDOM.random(shape, np.float32) * 255
    network.input.write(picture)
    wanted = reference(model.path, picture)["output"]
    np.testing.assert_allclose(network.run()["output"].read(), wanted, 0, 5e-3)
