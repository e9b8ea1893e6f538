"""Small ONNX graphs, so that the whole pipeline can be tested with no real model."""

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


class Graph:
    def __init__(self, shape, opset=19):
        self.shape, self.opset = list(shape), opset
        self.nodes, self.weights = [], []

    def op(self, kind, *inputs, outputs=1, to=None, **attributes):
        """Add a node. Inputs that are not names become constants."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        results = [to] if to else [f"v{len(self.nodes)}_{n}" for n in range(outputs)]
        name = f"{kind.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, results, name, **attributes))
        return results[0] if outputs == 1 else results

    def _constant(self, value):
        array = np.asarray(value)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self.weights.append(numpy_helper.from_array(array, f"w{len(self.weights)}"))
        return self.weights[-1].name

    def build(self, *outputs):
        source = helper.make_tensor_value_info("x", TensorProto.FLOAT, self.shape)
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "toy", [source], results, self.weights)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def shape_of(self, name):
        inferred = onnx.shape_inference.infer_shapes(self.build(name), strict_mode=True)
        return [dim.dim_value for dim in inferred.graph.output[0].type.tensor_type.shape.dim]

    def save(self, path, *outputs):
        onnx.save(self.build(*outputs), path)
        return path


def reference(model, tensor):
    """What ONNX Runtime's CPU provider gives, with no optimisation at all."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    results = session.run(None, {session.get_inputs()[0].name: tensor})
    return {
        output.name: result for output, result in zip(session.get_outputs(), results, strict=True)
    }


def red_spotter(path):
    """Sees 160×120, with a 16 px anchor every 2 px. The score is how much of the anchor is red."""
    graph = Graph((1, 3, 120, 160))
    red = graph.op("Conv", "x", np.array([0.5, -0.5, 0.0]).reshape(1, 3, 1, 1))
    pooled = graph.op("AveragePool", graph.op("Relu", red), kernel_shape=[16, 16], strides=[2, 2])
    score = graph.op("Reshape", pooled, [1, -1, 1])
    graph.op("Concat", graph.op("Sub", 1.0, score), score, axis=2, to="scores")
    y, x = np.mgrid[0:105:2, 0:145:2].reshape(2, -1)
    boxes = np.stack([x, y, x + 16, y + 16], axis=1)[None] / [160, 120, 160, 120]
    graph.op("Add", graph.op("Mul", score, 0.0), boxes, to="boxes")
    return graph.save(path, "scores", "boxes")


def picture_copier(path, size):
    graph = Graph((1, 3, size[1], size[0]))
    return graph.save(path, graph.op("Relu", "x"))


def red_mesher(path):
    """In place of the face mesh: it sees a face, always the same one, in a crop that holds red."""
    graph = Graph((1, 256, 256, 3))
    planes = graph.op("Transpose", "x", perm=[0, 3, 1, 2])
    redness = graph.op("Conv", planes, np.array([9.0, -9, -9]).reshape(1, 3, 1, 1), [-6.0])
    graph.op("GlobalMaxPool", redness, to="Identity_1")
    points = np.random.default_rng(0).uniform(40, 216, (478, 3))
    points[[10, 152]] = 128
    graph.op("Add", graph.op("Mul", "Identity_1", 0.0), points.reshape(1, 1, 1, -1), to="Identity")
    return graph.save(path, "Identity", "Identity_1")


def with_red_squares(size, corners, side):
    picture = np.full((size[1], size[0], 3), 90, np.uint8)
    for x, y in corners:
        picture[y : y + side, x : x + side] = (255, 0, 0)
    return picture
