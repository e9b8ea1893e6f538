"""The ONNX operators that slide a window or resample."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.inference.glsl.graph import (
    Value,
    Window,
    constant,
    padded_to_quads,
    pointwise,
    reduce,
    reshape,
    take,
)
from engine.inference.glsl.operators import Operator, Unsupported, lowers
from engine.inference.model import Shape

_MOST_DIRECT_PRODUCTS = 27  # a 3×3 window on a colour picture
_MOST_PATCH_TAPS = 121
Array = NDArray[Any]


def _as_2d(shape: Shape) -> Shape:
    if len(shape) not in (3, 4):
        raise Unsupported("is supported in one and two dimensions only")
    return (*shape[:2], *_pair(shape[2:], 1))


def _pair(values: Any, neutral: int) -> tuple[int, ...]:
    return (neutral, neutral, *map(int, values or ()))[-2:]


def _window(op: Operator, size: Shape, large: Shape, small: Shape) -> Window:
    """The window that slides over `large` to make `small`."""
    stride, dilation = _pair(op.get("strides"), 1), _pair(op.get("dilations"), 1)
    pads, mode = op.get("pads", []), op.get("auto_pad", "NOTSET")
    before, after = _pair(pads[: len(pads) // 2], 0), _pair(pads[len(pads) // 2 :], 0)
    if mode.startswith("SAME") or op.get("output_shape"):
        reach = (np.array(small[2:]) - 1) * stride + (np.array(size) - 1) * dilation + 1
        total = np.maximum(reach + _pair(op.get("output_padding"), 0) - large[2:], 0)
        first = total // 2 if mode == "SAME_UPPER" else total - total // 2
        before, after = tuple(first.tolist()), tuple((total - first).tolist())
    return Window(size, stride, dilation, before, after)


def _convolution(x: Value, weights: Array, bias: Array, window: Window, shape: Shape) -> Value:
    channels = x.shape[1]
    params = {"window": window, "bias": bias, "weights": weights}
    if weights.shape[1] == 1 and channels == shape[1]:
        return Value("depthwise", shape, [x], params)
    params["weights"] = weights = _in_whole_quads(weights, channels // weights.shape[1])
    if channels < 4 and channels * window.taps <= _MOST_DIRECT_PRODUCTS:
        return Value("direct", shape, [x], params)
    overlaps = any(size > stride for size, stride in zip(window.size, window.stride, strict=True))
    has_patch = overlaps and window.dilation == (1, 1) and window.taps <= _MOST_PATCH_TAPS
    same_pixels = window.taps == 1 and x.shape[2:] == shape[2:] and window[1:4] == Window()[1:4]
    if has_patch or same_pixels:
        return Value("convolve", shape, [x], params)
    # Each tap becomes channels of its own: [quad][tap][lane].
    x = Value("unfold", (shape[0], 4 * x.quads * window.taps, *shape[2:]), [x], {"window": window})
    quads = padded_to_quads(weights, 1).reshape(shape[1], -1, 4, window.taps).swapaxes(2, 3)
    params |= {"window": Window(), "weights": quads.reshape(shape[1], -1, 1, 1)}
    return Value("convolve", shape, [x], params)


def _in_whole_quads(weights: Array, groups: int) -> Array:
    """Join neighbouring groups, with zeros between them, until each reads and makes whole quads."""
    inputs, outputs = weights.shape[1], len(weights) // groups
    joined = 4 // math.gcd(inputs, outputs, 4)
    joined = groups if groups % joined else joined
    if joined == 1:
        return weights
    blocks = weights.reshape(-1, joined, outputs, 1, *weights.shape[1:])
    diagonal = np.eye(joined, dtype=bool).reshape(joined, 1, joined, 1, 1, 1)
    return np.where(diagonal, blocks, 0).reshape(len(weights), -1, *weights.shape[2:])


def _bias(op: Operator) -> Array:
    return np.zeros(op.shape[1]) if (bias := op.array(2)) is None else bias


def _input_and_weights(op: Operator) -> tuple[Value, Array]:
    weights = np.asarray(op.array(1))
    return reshape(op.x, _as_2d(op.x.shape)), weights.reshape(_as_2d(weights.shape))


@lowers("Conv")
def _conv(op: Operator) -> Value:
    x, weights = _input_and_weights(op)
    window = _window(op, weights.shape[2:], x.shape, shape := _as_2d(op.shape))
    return reshape(_convolution(x, weights, _bias(op), window, shape), op.shape)


@lowers("ConvTranspose")
def _conv_transpose(op: Operator) -> Value:
    if op.get("auto_pad", "").startswith("SAME") and any(op.get("output_padding", ())):
        raise Unsupported("is not supported with both auto_pad and output_padding")
    x, weights = _input_and_weights(op)
    window = _window(op, weights.shape[2:], shape := _as_2d(op.shape), x.shape)
    if op.get("group", 1) == 1 and window.dilation == (1, 1) and min(window.before) >= 0:
        return reshape(_by_phases(x, weights, _bias(op), window, shape), op.shape)
    # Otherwise, an ordinary convolution with flipped weights, over the input spread out with zeros.
    for axis, stride in zip((2, 3), window.stride, strict=True):
        spread = np.arange((x.shape[axis] - 1) * stride + 1)
        x = take(x, axis, np.where(spread % stride, -1, spread // stride))
    blocks = np.split(weights[..., ::-1, ::-1], op.get("group", 1))
    weights = np.concatenate([block.swapaxes(0, 1) for block in blocks])
    before = (np.array(window.size) - 1) * window.dilation - window.before
    plain = Window(window.size, (1, 1), window.dilation, tuple(before.tolist()))
    return reshape(_convolution(x, weights, _bias(op), plain, shape), op.shape)


def _by_phases(x: Value, weights: Array, bias: Array, window: Window, shape: Shape) -> Value:
    """One small convolution makes every position within a stride, as channels to interleave."""
    stride = np.array(window.stride)
    size = -(-np.array(window.size) // stride)
    whole = [(0, 0), (0, 0), *((0, missing) for missing in size * stride - window.size)]
    weights = padded_to_quads(np.pad(weights, whole), 1)
    split = weights.reshape(*weights.shape[:2], size[0], stride[0], size[1], stride[1])
    phases = split[:, :, ::-1, :, ::-1].transpose(3, 5, 1, 0, 2, 4).reshape(-1, x.shape[1], *size)
    plane = (np.array(shape[2:]) - 1 + window.before) // stride + 1
    small = Window(tuple(size.tolist()), before=tuple((size - 1).tolist()))
    bias = np.tile(padded_to_quads(bias), stride.prod())
    made = _convolution(x, phases, bias, small, (shape[0], len(phases), *plane.tolist()))
    return Value("interleave", shape, [made], {"stride": window.stride, "before": window.before})


@lowers("MaxPool", "AveragePool")
def _pool(op: Operator) -> Value:
    x, shape = reshape(op.x, _as_2d(op.x.shape)), _as_2d(op.shape)
    window = _window(op, _pair(op.get("kernel_shape"), 1), x.shape, shape)
    if ((np.array(shape[2:]) - 1) * window.stride - window.before >= x.shape[2:]).any():
        # Before opset 22, onnx counts a last window that ONNX Runtime leaves out.
        raise Unsupported("has a window that lies wholly in the padding")
    function = "Add" if op.kind == "AveragePool" else "Max"
    if window.size == x.shape[2:] and window.taps > 1 and window[2:] == Window()[2:]:
        pooled = reduce(x, function, (2, 3))
    else:
        pooled = Value("pool", shape, [x], {"window": window, "function": function})
    if op.kind == "AveragePool":
        counts = np.outer(*(_taps_counted(op, window, x.shape, shape, axis) for axis in (0, 1)))
        pooled = pointwise(
            "Mul", pooled, constant(1 / (counts if np.ptp(counts) else counts[0, 0]))
        )
    return reshape(pooled, op.shape)


def _taps_counted(op: Operator, window: Window, large: Shape, small: Shape, axis: int) -> Array:
    size, stride, dilation, before, after = (pair[axis] for pair in window)
    taps = np.arange(small[2 + axis])[:, None] * stride + np.arange(size) * dilation - before
    first, end = (-before, after) if op.get("count_include_pad") else (0, 0)
    return np.asarray(((taps >= first) & (taps < large[2 + axis] + end)).sum(1))


_ROUNDINGS: dict[str, Any] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "round_prefer_floor": lambda position: np.ceil(position - 0.5),
    "round_prefer_ceil": lambda position: np.floor(position + 0.5),
}


@lowers("Resize", "Upsample")
def _resize(op: Operator) -> Value:
    old, mode, x = op.opset < 11, op.get("mode", "nearest"), op.x
    if mode not in ("nearest", "linear") or op.get("antialias"):
        raise Unsupported("is supported as nearest or linear, without antialias")
    if op.get("keep_aspect_ratio_policy", "stretch") != "stretch":
        raise Unsupported("is not supported with keep_aspect_ratio_policy")
    mapping = op.get("coordinate_transformation_mode", "asymmetric" if old else "half_pixel")
    rounding = op.get("nearest_mode", "round_prefer_floor")
    scales = np.divide(op.shape, x.shape)
    if given := op.get("scales", None, 1 if old else 2):
        scales[op.get("axes", slice(None))] = given
    for axis, (size, new_size) in enumerate(zip(op.x.shape, op.shape, strict=True)):
        scale = np.float32(scales[axis])
        if scale == 1:
            continue
        position = np.clip(_source_positions(mapping, size, new_size, scale), 0, size - 1)
        if mode == "nearest":
            rule = ("floor" if scale > 1 else "ceil") if old else rounding
            x = take(x, axis, _ROUNDINGS[rule](position))
        else:
            low = np.floor(position)
            share = constant((position - low).reshape(-1, *(1,) * (len(op.shape) - axis - 1)))
            high = np.minimum(low + 1, size - 1)
            x = pointwise("Mix", take(x, axis, low), take(x, axis, high), share)
    return x


def _source_positions(mapping: str, size: int, new_size: int, scale: np.float32) -> Array:
    index = np.arange(new_size, dtype=np.float32)
    if mapping == "asymmetric" or (mapping == "pytorch_half_pixel" and new_size == 1):
        return index / scale
    if mapping in ("half_pixel", "pytorch_half_pixel"):
        return (index + 0.5) / scale - 0.5
    if mapping == "align_corners":
        return index * (size - 1) / max(new_size - 1, 1)
    raise Unsupported(f"is not supported with {mapping}")
