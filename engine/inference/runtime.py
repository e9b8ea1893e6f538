"""ONNX Runtime sessions, quiet and with no silent fallback."""

import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import onnxruntime

from engine.inference.model_file import ModelError
from engine.machine import usable_cores

if TYPE_CHECKING:
    import onnx

__all__ = ["brief", "folded", "onnxruntime", "open_session", "session_options"]
_MOST_FOLDS = 3

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)


def session_options(keep_quantised: bool = False) -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Spinning would take the cores from the decoder, the encoder and a software renderer.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.intra_op_num_threads = min(usable_cores(), 8)
    # This makes quantised weights constants like any other, which are folded to float.
    options.add_session_config_entry("session.disable_quant_qdq", str(int(not keep_quantised)))
    return options


def open_session(path: Path, data: bytes, options: Any, provider: Any) -> Any:
    try:
        return onnxruntime.InferenceSession(data, options, [provider], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"{path}: {brief(error)}") from None


def folded(path: Path, data: bytes) -> "onnx.ModelProto":
    """The model with its constants and batch norms folded, and every shape inferred."""
    import onnx

    options = session_options()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "folded.onnx")
        for _ in range(_MOST_FOLDS):
            open_session(path, data, options, "CPUExecutionProvider")
            model = onnx.load(options.optimized_model_filepath)
            # Operators that are defined by others are written out only after the folding.
            if not any(node.op_type in ("Shape", "Size") for node in model.graph.node):
                break
            data = model.SerializeToString()
    return onnx.shape_inference.infer_shapes(model, data_prop=True)


def brief(error: Exception) -> str:
    """ONNX Runtime's message without its error code."""
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error))
    return " ".join(text.split())[-400:]
