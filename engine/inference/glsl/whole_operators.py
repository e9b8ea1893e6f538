"""The ONNX operators that give or take truth values and whole numbers, which are held as floats."""

import numpy as np
from onnx import TensorProto

from engine.inference.glsl.graph import Value, constant, pointwise, reduce, reshape
from engine.inference.glsl.operators import Operator, Unsupported, lowers

EXACT_UP_TO = 1 << 24
WHOLE_TYPES = {
    TensorProto.INT64: np.int64,
    TensorProto.INT32: np.int32,
    TensorProto.INT8: np.int8,
    TensorProto.UINT8: np.uint8,
}
# Sums and products could outgrow a float, so only these may give whole numbers.
KEEPS_WHOLE = {"ArgMax", "ArgMin", "Cast", "QuantizeLinear", "Where", "Min", "Max", "Abs", "Neg"}
KEEPS_WHOLE |= {"Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity", "Expand", "Tile", "Pad"}
KEEPS_WHOLE |= {"Transpose", "Concat", "Split", "Slice", "Gather", "ReduceMax", "ReduceMin"}


@lowers("Where", "And", "Or", "Xor", "Not")
@lowers("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual")
def _logic(op: Operator) -> Value:
    return pointwise(op.kind, *op.operands)


@lowers("Cast")
def _cast(op: Operator) -> Value:
    if (to := op.get("to")) in (TensorProto.INT8, TensorProto.UINT8):
        raise Unsupported("is not supported to 8 bits")
    if to == TensorProto.FLOAT:
        return op.x
    return pointwise("Truth" if to == TensorProto.BOOL else "Truncate", op.x)


@lowers("ArgMax", "ArgMin")
def _place_of_extreme(op: Operator) -> Value:
    axis, x = op.axis(0), pointwise("Identity", op.x)
    x.params["stored"] = True  # computed twice, it might round two ways and never equal its maximum
    count = x.shape[axis]
    along = [count if each == axis else 1 for each in range(len(x.shape))]
    indices = constant(np.arange(count, dtype=np.float32).reshape(along))
    found = pointwise("Equal", x, reduce(x, op.kind.removeprefix("Arg"), [axis]))
    choice, otherwise = ("Max", 0) if op.get("select_last_index") else ("Min", count - 1)
    return reshape(reduce(pointwise("Where", found, indices, otherwise), choice, [axis]), op.shape)


@lowers("QuantizeLinear", "DequantizeLinear")
def _quantisation(op: Operator) -> Value:
    """Of computed values. That of weights is folded before this."""
    if op.get("block_size"):
        raise Unsupported("is not supported in blocks")
    steps, zeros = np.asarray(op.array(1)), op.array(2)
    if zeros is None:
        zeros = np.zeros(1, WHOLE_TYPES.get(op.get("output_dtype"), np.uint8))
    along = (-1,) + (1,) * (len(op.shape) - 1 - op.axis(1)) if steps.size > 1 else ()
    step, zero = (
        constant(a.astype(np.float32).reshape(along if a.size > 1 else ())) for a in (steps, zeros)
    )
    if op.kind == "DequantizeLinear":
        return pointwise("Mul", pointwise("Sub", op.x, zero), step)
    level = pointwise("Add", pointwise("Round", pointwise("Div", op.x, step)), zero)
    bounds = np.iinfo(zeros.dtype)
    return pointwise("Min", pointwise("Max", level, bounds.min), bounds.max)
