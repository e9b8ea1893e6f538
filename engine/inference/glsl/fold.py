"""Pass 1: ONNX Runtime folds constants and batch norms, and onnx infers every shape."""

import tempfile
from pathlib import Path

import onnx

from engine.inference.model import Model, Shape
from engine.inference.runtime import onnxruntime, open_session, session_options


def fold_constants(model: Model, shape: Shape) -> onnx.ModelProto:
    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        open_session(model, model.with_input(shape), options, "CPUExecutionProvider")
        folded = onnx.load(options.optimized_model_filepath)
    return onnx.shape_inference.infer_shapes(folded, data_prop=True)
