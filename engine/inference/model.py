"""A model: what it takes and gives, and its ONNX at the shapes that are asked for."""

import copy
import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from engine.errors import cause_of, suggest
from engine.files import holding_file
from engine.inference.disk_cache import Arrays, remembered, version_of
from engine.inference.model_file import ModelError, read_model

if TYPE_CHECKING:
    import onnx

__all__ = ["Model", "ModelError", "Shape", "load_model"]
Shape = tuple[int, ...]
_LARGEST_CACHED = 8 << 20


class Model:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._bytes = read_model(path)
        self.size = len(self._bytes)
        self._constants: dict[str, Any] = {}
        version = version_of(Path(__file__).parent)
        self.digest = hashlib.sha256(self._bytes + version.encode()).hexdigest()
        # Importing onnx takes longer than all the rest of a launch.
        described = json.loads(str(remembered(("model", self.digest), self._describe)["json"]))
        self.inputs: dict[str, tuple[int | None, ...]] = {
            name: tuple(shape) for name, shape in described["inputs"].items()
        }
        """Shapes as the file declares them, with None where any size goes."""
        self.output_names: tuple[str, ...] = tuple(described["outputs"])
        self.computes_in_integers: bool = described["quantised"]

    @property
    def input_name(self) -> str:
        """The first input, which is the picture."""
        return next(iter(self.inputs))

    @property
    def input_shape(self) -> tuple[int | None, ...]:
        return self.inputs[self.input_name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and (self.path, self.digest) == (other.path, other.digest)

    def __hash__(self) -> int:
        return hash(self.digest)

    def with_constants(self, values: Mapping[str, ArrayLike]) -> "Model":
        """The model with these inputs given once and for all. One number fills a whole input."""
        model = self._variant(values, {n: s for n, s in self.inputs.items() if n not in values})
        if not model.inputs:
            raise ModelError(f"{self.path}: one input must be left for the picture")
        for name, value in values.items():
            array, declared = np.asarray(value, np.float32), self.inputs[name]
            shape = [size or 1 for size in declared]
            if array.size != 1 and None in declared and array.ndim == len(declared):
                shape = [size or given for size, given in zip(declared, array.shape, strict=True)]
            if array.size not in (1, np.prod(shape)):
                raise ModelError(f"{self.path}: input '{name}' takes {declared}, not {array.shape}")
            model._constants[name] = np.resize(array, shape)  # noqa: SLF001
            model.digest = _digest(model.digest, name, shape, array.tobytes())
        return model

    def with_shapes(self, shapes: Mapping[str, Sequence[int]]) -> "Model":
        """The model with these shapes, for one item, in place of those that its inputs declare."""
        return self._variant(shapes, self.inputs | {n: tuple(s) for n, s in shapes.items()})

    def _variant(self, named: Mapping[str, Any], inputs: dict[str, Any]) -> "Model":
        for name in named:
            if name not in self.inputs:
                raise ModelError(f"{self.path} has no input '{name}'{suggest(name, self.inputs)}")
        model = copy.copy(self)
        model.inputs, model._constants = inputs, dict(self._constants)  # noqa: SLF001
        model.digest = self.digest if inputs == self.inputs else _digest(self.digest, inputs)
        return model

    def input_shapes(self, shape: Sequence[Any]) -> dict[str, tuple[Any, ...]]:
        """Every input's shape, when the first has this one. They all share its batch."""
        if any(size is not None and size < 1 for size in shape):
            raise ModelError(f"{self.path} cannot take shape {tuple(shape)}, which is empty")
        shapes = self.inputs | {self.input_name: tuple(shape)}
        for name, declared in list(self.inputs.items())[1:]:
            if self.needs_batching(shape):
                shapes[name] = (shape[0], *declared[declared[:1] in ((1,), (None,)) :])
            elif declared[:1] == (None,):
                shapes[name] = (*shape[:1], *declared[1:])
            if None in shapes[name][1:]:
                raise ModelError(f"{self.path}: input '{name}' takes any size, and is given none")
        return shapes

    def needs_batching(self, shape: Sequence[int | None]) -> bool:
        return self.input_shape[:1] == (1,) and tuple(shape[:1]) not in ((), (1,))

    def _parse(self) -> "onnx.ModelProto":
        import onnx

        try:
            proto = onnx.load_model_from_string(self._bytes)
        except Exception:  # protobuf's error type depends on its build
            proto = onnx.ModelProto()
        graph = proto.graph
        if not graph.output or not proto.opset_import:
            raise ModelError(f"{self.path}: not an ONNX model, or a cut-off one")
        if any(tensor.external_data for tensor in graph.initializer):
            raise ModelError(f"{self.path}: its weights are in other files; save it as one file")
        for name, array in self._constants.items():
            graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        # Weights listed as inputs stop ONNX Runtime from folding them. Quantisers leave the names
        # of the weights that they replaced there too.
        weights = {tensor.name for tensor in graph.initializer}
        weights.update(name for node in graph.node for name in node.output)
        used = {name for node in graph.node for name in node.input}
        nested = any(each.HasField("g") for node in graph.node for each in node.attribute)
        inputs = [value for value in graph.input if value.name not in weights]
        inputs[1:] = [value for value in inputs[1:] if nested or value.name in used]
        del graph.input[:]
        graph.input.extend(inputs)
        proto.ir_version = max(proto.ir_version, 4)
        if {value.type.tensor_type.elem_type for value in inputs} != {onnx.TensorProto.FLOAT}:
            raise ModelError(f"{self.path}: a model's inputs must all be float32")
        return proto

    def _describe(self) -> Arrays:
        graph = self._parse().graph
        inputs = {
            value.name: [max(dim.dim_value, 0) or None for dim in value.type.tensor_type.shape.dim]
            for value in graph.input
        }
        described = {
            "inputs": inputs,
            "outputs": [value.name for value in graph.output],
            "quantised": any(node.op_type == "QuantizeLinear" for node in graph.node),
        }
        return {"json": np.array(json.dumps(described))}

    def with_input(self, shape: Sequence[int | None]) -> bytes:
        """The model rewritten so that it takes this input, and gives only float32."""
        if len(self._bytes) > _LARGEST_CACHED:
            return self._rewritten(shape)["model"].tobytes()
        key = ("reshaped", self.digest, tuple(shape))
        return remembered(key, lambda: self._rewritten(shape))["model"].tobytes()

    def _rewritten(self, shape: Sequence[int | None]) -> Arrays:
        proto = self._batched(shape) if self.needs_batching(shape) else self._parse()
        if (self.input_shape[:1] or [None])[0] not in (None, 1, *shape[:1]):
            raise ModelError(f"{self.path} takes only batches of {self.input_shape[0]}")
        shapes = self.input_shapes(shape)
        for value in proto.graph.input:
            dims = value.type.tensor_type.shape.dim
            del dims[:]
            for axis, size in enumerate(shapes[value.name]):
                dims.add(**({"dim_value": size} if size else {"dim_param": f"axis{axis}"}))
        del proto.graph.value_info[:]
        for output in proto.graph.output:
            if output.type.HasField("tensor_type"):
                output.type.tensor_type.ClearField("shape")
                _cast_to_float(proto.graph, output)
        return {"model": np.frombuffer(proto.SerializeToString(), np.uint8)}

    def _batched(self, shape: Sequence[int | None]) -> "onnx.ModelProto":
        from engine.inference.batching import Unbatchable, batched
        from engine.inference.runtime import folded

        try:
            return batched(folded(self.path, self.with_input((1, *shape[1:]))))
        except Unbatchable as error:
            raise ModelError(f"{self.path} takes one item at a time: {error}") from None


def _cast_to_float(graph: "onnx.GraphProto", output: "onnx.ValueInfoProto") -> None:
    import onnx

    if output.type.tensor_type.elem_type in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.FLOAT):
        return
    inner = f"{output.name}/uncast"
    for names in (names for node in graph.node for names in (node.input, node.output)):
        names[:] = [inner if name == output.name else name for name in names]
    for tensor in graph.initializer:
        tensor.name = inner if tensor.name == output.name else tensor.name
    output.type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    graph.node.append(onnx.helper.make_node("Cast", [inner], [output.name], to=1))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def load_model(path: Path | str, member: str = "") -> Model:
    """An .onnx or .tflite model. One in a zip is `member`, or is named as if in a folder."""
    path = Path(path, member)
    try:
        status = holding_file(path).stat()
        return _load(path.absolute(), status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise ModelError(f"{path}: {cause_of(error)}") from None


@lru_cache(16)
def _load(path: Path, *version: int) -> Model:
    return Model(path)
