"""ONNX Runtime sessions, quiet and with no silent fallback."""

import re
from typing import Any

import onnxruntime

from engine.inference.model import Model, ModelError
from engine.machine import usable_cores

__all__ = ["brief", "onnxruntime", "open_session", "session_options"]

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(4)


def session_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # Spinning would take the cores from the decoder, the encoder and a software renderer.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.intra_op_num_threads = min(usable_cores(), 8)
    return options


def open_session(model: Model, data: bytes, options: Any, provider: Any) -> Any:
    try:
        return onnxruntime.InferenceSession(data, options, [provider], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"{model.path}: {brief(error)}") from None


def brief(error: Exception) -> str:
    """ONNX Runtime's message without its error code."""
    text = re.sub(r"^\[ONNXRuntimeError\] : \d+ : \w+ : ", "", str(error))
    return " ".join(text.split())[-400:]
