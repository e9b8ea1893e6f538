"""The ONNX operators that measure a tensor along some axes, and those that scale it by that."""

from collections.abc import Callable, Sequence

from engine.inference.glsl.graph import Value, pointwise, reduce, reshape
from engine.inference.glsl.operators import Operator, lowers


def _mean(x: Value, axes: Sequence[int]) -> Value:
    total = reduce(x, "Add", axes)
    return pointwise("Mul", total, total.size / x.size)


def _sum_of_squares(x: Value, axes: Sequence[int]) -> Value:
    return reduce(pointwise("Square", x), "Add", axes)


def _log_sum_exp(x: Value, axes: Sequence[int]) -> Value:
    most = reduce(x, "Max", axes)
    total = reduce(pointwise("Exp", pointwise("Sub", x, most)), "Add", axes)
    return pointwise("Add", pointwise("Log", total), most)


_REDUCTIONS: dict[str, Callable[[Value, Sequence[int]], Value]] = {
    "ReduceSum": lambda x, axes: reduce(x, "Add", axes),
    "ReduceMax": lambda x, axes: reduce(x, "Max", axes),
    "ReduceMin": lambda x, axes: reduce(x, "Min", axes),
    "ReduceMean": _mean,
    "ReduceSumSquare": _sum_of_squares,
    "ReduceL1": lambda x, axes: reduce(pointwise("Abs", x), "Add", axes),
    "ReduceL2": lambda x, axes: pointwise("Sqrt", _sum_of_squares(x, axes)),
    "ReduceLogSum": lambda x, axes: pointwise("Log", reduce(x, "Add", axes)),
    "ReduceLogSumExp": _log_sum_exp,
}


@lowers(*_REDUCTIONS)
def _reduce(op: Operator) -> Value:
    everything = () if op.get("noop_with_empty_axes") else range(len(op.x.shape))
    return reshape(_REDUCTIONS[op.kind](op.x, op.get("axes", None, 1) or everything), op.shape)


@lowers("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(op: Operator) -> Value:
    kind = "ReduceMax" if op.kind == "GlobalMaxPool" else "ReduceMean"
    return _REDUCTIONS[kind](op.x, range(2, len(op.shape)))


def _standardised(op: Operator, x: Value, first_axis: int) -> list[Value]:
    """`x` with a mean of 0 and a variance of 1, then its mean, and 1 over its deviation."""
    axes = range(first_axis, len(x.shape))
    mean = _mean(x, axes)
    centred = pointwise("Sub", x, mean)
    factor = _inverse_root_mean_square(op, centred, axes)
    return [pointwise("Mul", centred, factor), mean, factor]


def _inverse_root_mean_square(op: Operator, x: Value, axes: Sequence[int]) -> Value:
    variance = _mean(pointwise("Square", x), axes)
    return pointwise("InverseSqrt", pointwise("Add", variance, op.get("epsilon", 1e-5)))


def _scaled(x: Value, scale: Value, bias: Value | None = None) -> Value:
    x = pointwise("Mul", x, scale)
    return pointwise("Add", x, bias) if bias else x


@lowers("LayerNormalization")
def _layer_norm(op: Operator) -> list[Value]:
    x, *statistics = _standardised(op, op.x, op.axis(-1))
    return [_scaled(x, *op.operands[1:]), *statistics][: len(op.shapes)]


@lowers("RMSNormalization")
def _rms_norm(op: Operator) -> Value:
    factor = _inverse_root_mean_square(op, op.x, range(op.axis(-1), len(op.shape)))
    return _scaled(pointwise("Mul", op.x, factor), op.operands[1])


@lowers("InstanceNormalization")
def _instance_norm(op: Operator) -> Value:
    per_channel = (op.shape[1],) + (1,) * (len(op.shape) - 2)
    x = _standardised(op, op.x, 2)[0]
    return _scaled(x, *(reshape(each, per_channel) for each in op.operands[1:]))


@lowers("LpNormalization")
def _lp_norm(op: Operator) -> Value:
    length = _REDUCTIONS[f"ReduceL{op.get('p', 2)}"](op.x, [op.axis(-1)])
    return pointwise("Where", length, pointwise("Div", op.x, length), 0.0)


@lowers("Softmax", "LogSoftmax")
def _softmax(op: Operator) -> Value:
    axes = [op.axis(-1)] if op.opset >= 13 else range(op.axis(1), len(op.shape))
    shifted = pointwise("Sub", op.x, reduce(op.x, "Max", axes))
    grown = pointwise("Exp", shifted)
    total = reduce(grown, "Add", axes)
    if op.kind == "Softmax":
        return pointwise("Div", grown, total)
    return pointwise("Sub", shifted, pointwise("Log", total))
