"""An ONNX file with one picture input."""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.errors import cause_of
from engine.inference.disk_cache import Arrays, remembered
from engine.inference.model_file import ModelError, holding_file, read_model

if TYPE_CHECKING:
    import onnx

__all__ = ["Model", "ModelError", "Shape", "load_model"]
Shape = tuple[int, ...]
_LARGEST_CACHED = 8 << 20


class Model:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._bytes = read_model(path)
        self.digest = hashlib.sha256(self._bytes).hexdigest()
        # Importing onnx takes longer than all the rest of a launch.
        described = json.loads(str(remembered(("model", self.digest), self._describe)["json"]))
        self.input_name: str = described["name"]
        self.input_shape: tuple[int | None, ...] = tuple(described["shape"])
        """As the file declares it, with None where any size goes."""
        self.output_names: tuple[str, ...] = tuple(described["outputs"])

    def _parse(self) -> "onnx.ModelProto":
        import onnx

        try:
            proto = onnx.load_model_from_string(self._bytes)
        except Exception:  # protobuf's error type depends on its build
            proto = onnx.ModelProto()
        if not proto.graph.output or not proto.opset_import:
            raise ModelError(f"{self.path}: not an ONNX model, or a cut-off one")
        if any(tensor.external_data for tensor in proto.graph.initializer):
            raise ModelError(f"{self.path}: its weights are in other files; save it as one file")
        # Weights listed as inputs stop ONNX Runtime from folding them.
        weights = {tensor.name for tensor in proto.graph.initializer}
        inputs = [value for value in proto.graph.input if value.name not in weights]
        del proto.graph.input[:]
        proto.graph.input.extend(inputs)
        proto.ir_version = max(proto.ir_version, 4)
        if len(inputs) != 1 or inputs[0].type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
            raise ModelError(f"{self.path}: a model must have exactly one input, of float32")
        return proto

    def _describe(self) -> Arrays:
        graph = self._parse().graph
        shape = [max(dim.dim_value, 0) or None for dim in graph.input[0].type.tensor_type.shape.dim]
        outputs = [value.name for value in graph.output]
        described = {"name": graph.input[0].name, "shape": shape, "outputs": outputs}
        return {"json": np.array(json.dumps(described))}

    def with_input(self, shape: Sequence[int | None]) -> bytes:
        """The model with its declared shapes rewritten, so that it takes this input."""
        if len(self._bytes) > _LARGEST_CACHED:
            return self._rewritten(shape)["model"].tobytes()
        key = ("reshaped", self.digest, tuple(shape))
        return remembered(key, lambda: self._rewritten(shape))["model"].tobytes()

    def _rewritten(self, shape: Sequence[int | None]) -> Arrays:
        proto = self._parse()
        dims = proto.graph.input[0].type.tensor_type.shape.dim
        del dims[:]
        for axis, size in enumerate(shape):
            dims.add(**({"dim_value": size} if size else {"dim_param": f"axis{axis}"}))
        del proto.graph.value_info[:]
        for output in proto.graph.output:
            output.type.tensor_type.ClearField("shape")
        return {"model": np.frombuffer(proto.SerializeToString(), np.uint8)}


def load_model(path: Path | str, member: str = "") -> Model:
    """An .onnx or .tflite model. One in a zip is `member`, or is named as if in a folder."""
    path = Path(path, member)
    try:
        status = holding_file(path).stat()
        return _load(path.absolute(), status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise ModelError(f"{path}: {cause_of(error)}") from None


@lru_cache(8)
def _load(path: Path, *version: int) -> Model:
    return Model(path)
