"""Writes yellow.onnx, a three-layer model that scores how yellow each cell is."""

from pathlib import Path

import onnx
import onnx.parser

MODEL = """
<ir_version: 9, opset_import: ["": 17]>
yellow (float[1, 3, 192, 320] picture) => (float[1, 240] heat)
<float[1, 3, 1, 1] weights = {4, 12, -16}, float[1] bias = {-5}> {
    cells = AveragePool <kernel_shape = [16, 16], strides = [16, 16]> (picture)
    yellowness = Conv (cells, weights, bias)
    scores = Sigmoid (yellowness)
    heat = Flatten (scores)
}
"""

onnx.save(onnx.parser.parse_model(MODEL), Path(__file__).with_name("yellow.onnx"))
