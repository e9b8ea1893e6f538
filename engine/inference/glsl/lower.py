"""Pass 2: from ONNX nodes to the compiler's own graph."""

import math

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from engine.inference.glsl import normalising_operators, spatial_operators  # noqa: F401
from engine.inference.glsl.graph import Value, constant, reshape, slice_of
from engine.inference.glsl.operators import OPERATORS, Operator, Unsupported
from engine.inference.glsl.whole_operators import EXACT_UP_TO, KEEPS_WHOLE, WHOLE_TYPES
from engine.inference.model import Shape
from engine.inference.network import BackendUnavailable, lay_out_inputs


def lower(model: onnx.ModelProto) -> list[Value]:
    """The graph's outputs, each with all that it is computed from."""
    graph = model.graph
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    infos = (*graph.input, *graph.value_info, *graph.output)
    shapes = {info.name: _fixed_shape(info) for info in infos}
    whole = {info.name for info in infos if info.type.tensor_type.elem_type in WHOLE_TYPES}
    values = {tensor.name: constant(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    values |= _inputs({i.name: shapes[i.name] or () for i in graph.input if i.name not in values})
    for node in graph.node:
        try:
            if node.op_type not in OPERATORS or node.domain not in ("", "ai.onnx"):
                raise Unsupported("is not supported")
            results = [name for name in node.output if name]
            known = [shape for name in results if (shape := shapes.get(name)) is not None]
            if len(known) < len(results):
                raise Unsupported("has a result that is not float32 of a fixed shape")
            attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
            inputs = [values[name] if name else None for name in node.input]
            op = Operator(node.op_type, inputs, attributes, known, opset)
            made = OPERATORS[node.op_type](op)
            made = made if isinstance(made, list) else [made]
            if [value.shape for value in made] != known or results != node.output[: len(results)]:
                raise Unsupported("is not supported in this form")
            if whole.intersection(results):
                _keep_whole(op, made)
            values.update(zip(results, made, strict=True))
        except Unsupported as error:
            name = node.name or node.output[0]
            raise BackendUnavailable(f"operator {node.op_type} (node '{name}') {error}") from None
    return [
        Value("output", values[info.name].shape, [values[info.name]], {"name": info.name})
        for info in graph.output
    ]


def _keep_whole(op: Operator, results: list[Value]) -> None:
    """Whole numbers are held as floats, so only small ones may be moved about."""
    if op.kind not in KEEPS_WHOLE:
        raise Unsupported("is not supported on whole numbers")
    waiting, seen = list(results), set(op.operands)
    while waiting:
        value = waiting.pop()
        if value.op == "constant" and np.abs(value.params["array"]).max() > EXACT_UP_TO:
            raise Unsupported(f"is not supported on whole numbers above {EXACT_UP_TO}")
        if value not in seen:
            seen.add(value)
            waiting.extend(value.inputs)


def _inputs(shapes: dict[str, Shape]) -> dict[str, Value]:
    """Several inputs are parts of the one input buffer."""
    if len(shapes) == 1:
        return {name: Value("input", shape) for name, shape in shapes.items()}
    offsets, size = lay_out_inputs(shapes)
    whole = Value("input", (size // 4,))
    return {
        name: reshape(slice_of(whole, 0, range(at // 4, at // 4 + math.prod(shape))), shape)
        for (name, shape), at in zip(shapes.items(), offsets.values(), strict=True)
    }


def _fixed_shape(info: onnx.ValueInfoProto) -> Shape | None:
    tensor = info.type.tensor_type
    shape = tuple(dim.dim_value for dim in tensor.shape.dim)
    held = tensor.elem_type in (TensorProto.FLOAT, TensorProto.BOOL, *WHOLE_TYPES)
    return shape if held and tensor.HasField("shape") and all(shape) else None
