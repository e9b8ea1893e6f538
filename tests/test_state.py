"""Models with several inputs, and those that remember."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from engine import EngineError, Networks, Tree, load_model, load_scene
from engine.media.frame import array_frame
from engine_nodes.mask import FaceMaskNode
from engine_nodes.model import ModelNode
from engine_nodes.shader import ShaderNode
from helpers import Given, nested, records, scene_with, write
from toy_models import Graph

GREY = np.full((8, 8, 3), 51, np.uint8)


def save(graph, path, outputs, **further):
    proto = graph.build(*outputs)
    for name, shape in further.items():
        proto.graph.input.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    onnx.save(proto, path)
    return path


@pytest.fixture
def adder(tmp_path):
    """Sums its pictures, scaled. Like matting models, it declares no shape for its state."""
    graph = Graph(("n", 3, "h", "w"))
    scales = graph.op("Concat", [1.0, 1.0], "ratio", "ratio", axis=0)
    small = graph.op("Resize", "x", "", scales)
    graph.op("Add", small, graph.op("Expand", "before", graph.op("Shape", small)), to="after")
    return save(graph, tmp_path / "adder.onnx", ["after"], before=list("nchw"), ratio=[1])


def adding(adder, **settings):
    options = {"size": (8, 8), "inputs": {"ratio": 1}, "state": {"before": "after"}}
    return ModelNode(model=adder, **options | settings)


@pytest.mark.parametrize("count", [1, 3])
def test_several_inputs_and_outputs(backend, count, tmp_path):
    graph = Graph((1, 3, 5, 5))
    outputs = [graph.op("Mul", "x", "gain"), graph.op("Sub", graph.op("Neg", "row"), "x")]
    model = load_model(save(graph, tmp_path / "m.onnx", outputs, gain=[1, 3, 1, 1], row=[1, 5]))
    network, random = Networks(model, backend).at((count, 3, 5, 5)), np.random.default_rng(0)
    x, gain, row = values = [random.random(each.shape, "f4") for each in network.inputs.values()]
    for tensor, value in zip(network.inputs.values(), values, strict=True):
        tensor.write(value)
    product, difference = (tensor.read() for tensor in network.run().values())
    np.testing.assert_allclose(product, x * gain, atol=1e-3)
    np.testing.assert_allclose(difference, -row[:, None, None] - x, atol=1e-3)


def test_state_goes_from_frame_to_frame_and_ends_with_its_scene(adder, backend, tmp_path):
    node = f"type: ModelNode, model: adder.onnx, backend: {backend}, size: [8, 8]"
    scene = scene_with(tmp_path, f"{{{node}, inputs: {{ratio: 0.5}}, state: {{before: after}}}}")
    for _ in range(2):  # the second borrows the first one's network
        with Tree(load_scene(scene)) as tree:
            for frame in (1, 2, 3):
                tree.process(GREY)
                for _ in range(2):
                    total = tree.root.children[0].arrays()["after"]
                    np.testing.assert_allclose(total, np.full((1, 3, 4, 4), 0.2 * frame), 1e-3)


@pytest.mark.parametrize("change", [{"jump": True}, {"still": True}, {"index": 0}])
def test_state_is_forgotten_between_pictures_that_do_not_follow(adder, change):
    node, totals = adding(adder), []
    with Tree(node) as tree:
        for index in range(1, 4):
            frame = array_frame(GREY.copy(), index=index)
            tree.step(0.1, replace(frame, **change) if index == 3 else frame)
            totals.append(node.arrays()["after"].mean())
    assert totals == pytest.approx([0.2, 0.4, 0.2], 1e-3)


@pytest.mark.parametrize("masked_first", [True, False])
def test_a_shader_cannot_draw_a_hidden_face_from_the_state(adder, masked_first, tmp_path):
    body = """#include "engine/effect.glsl"
        layout(std430) readonly buffer after { float values[]; };
        void main() { COLOR = vec4(values[8 * 4 + 4], 0, 0, 1); }"""
    node, given = adding(adder), Given()
    mask = FaceMaskNode(mode="solid", color="black", enabled=masked_first)
    given.found = records([0, 0, 8, 8])
    nested(given, mask), nested(given, node, ShaderNode(shader=write(tmp_path / "s.frag", body)))
    with Tree(given) as tree:
        for _ in range(2):
            shown = tree.process(GREY).image
            assert node.arrays()["after"].min() > 0.19  # a script sees the face
        assert shown[..., 0].max() == pytest.approx(0 if masked_first else 102, abs=1)
        mask.enabled = not masked_first
        assert tree.process(0 * GREY).image.max() == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inputs": {}}, r"also takes \['ratio'\]"),
        ({"inputs": {"ration": 1}}, "has no input 'ration'; did you mean 'ratio'"),
        ({"inputs": {"ratio": [1, 2]}}, "input 'ratio' takes"),
        ({"state": {"x": "after"}}, "has no state input 'x'"),
        ({"state": {"before": "later"}}, "has no output 'later'"),
        ({"inputs": {"before": 0}, "state": {"ratio": "after"}}, "adder.onnx"),
        ({"over": "faces"}, "state needs over: frame"),
    ],
)
def test_mistakes_are_named(adder, settings, message):
    node = adding(adder, **settings)
    with pytest.raises(EngineError, match=message), Tree(node) as tree:
        tree.process(GREY)
        node.arrays()
