"""Pass 1: ONNX Runtime folds constants and batch norms, and onnx infers every shape."""

import onnx

from engine.inference.model import Model, Shape
from engine.inference.runtime import folded


def fold_constants(model: Model, shape: Shape) -> onnx.ModelProto:
    return folded(model.path, model.with_input(shape))
