"""Writes edges.onnx, a model that finds the edges in a 96 px crop. Put your own in its place."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

across = np.outer([1, 2, 1], [-1, 0, 1]).astype(np.float32)
sobel = numpy_helper.from_array(np.stack([across, across.T])[:, None], "sobel")
nodes = [
    helper.make_node("Conv", ["grey", "sobel"], ["slopes"]),
    helper.make_node("Abs", ["slopes"], ["steepness"]),
    helper.make_node("ReduceMean", ["steepness"], ["edges"], axes=[1]),
]
source = helper.make_tensor_value_info("grey", TensorProto.FLOAT, [1, 1, 96, 96])
result = helper.make_tensor_value_info("edges", TensorProto.FLOAT, [1, 1, 94, 94])
graph = helper.make_graph(nodes, "edges", [source], [result], [sobel])
model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
onnx.save(model, Path(__file__).with_name("edges.onnx"))
