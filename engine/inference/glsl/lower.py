"""Pass 2: from ONNX nodes to the compiler's own graph."""

import math

import onnx
from onnx import numpy_helper

from engine.inference.glsl import spatial_operators  # noqa: F401  (it adds to OPERATORS)
from engine.inference.glsl.graph import Value, constant, reshape, slice_of
from engine.inference.glsl.operators import OPERATORS, Operator, Unsupported
from engine.inference.model import Shape
from engine.inference.network import BackendUnavailable, lay_out_inputs


def lower(model: onnx.ModelProto) -> list[Value]:
    """The graph's outputs, each with all that it is computed from."""
    graph = model.graph
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    shapes = {
        info.name: _float_shape(info) for info in (*graph.input, *graph.value_info, *graph.output)
    }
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
            made = OPERATORS[node.op_type](Operator(node.op_type, inputs, attributes, known, opset))
            made = made if isinstance(made, list) else [made]
            if [value.shape for value in made] != known:
                raise Unsupported("is not supported in this form")
            values.update(zip(results, made, strict=True))
        except Unsupported as error:
            name = node.name or node.output[0]
            raise BackendUnavailable(f"operator {node.op_type} (node '{name}') {error}") from None
    return [
        Value("output", values[info.name].shape, [values[info.name]], {"name": info.name})
        for info in graph.output
    ]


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


def _float_shape(info: onnx.ValueInfoProto) -> Shape | None:
    tensor = info.type.tensor_type
    shape = tuple(dim.dim_value for dim in tensor.shape.dim)
    usable = tensor.elem_type == onnx.TensorProto.FLOAT and tensor.HasField("shape") and all(shape)
    return shape if usable else None
