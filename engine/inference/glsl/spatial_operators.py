"""The ONNX operators that slide a window or resample."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.inference.glsl.graph import Value, Window, constant, pointwise, reshape, take
from engine.inference.glsl.operators import Operator, Unsupported, lowers
from engine.inference.model import Shape

_MOST_DIRECT_PRODUCTS = 27  # a 3×3 window on a colour picture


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


def _convolution(op: Operator, x: Value, weights: NDArray[Any], window: Window) -> Value:
    shape, groups, channels = _as_2d(op.shape), op.get("group", 1), x.shape[1]
    bias = op.array(2)
    params = {"window": window, "bias": np.zeros(shape[1]) if bias is None else bias}
    if groups == channels == shape[1]:
        return reshape(Value("depthwise", shape, [x], params | {"weights": weights}), op.shape)
    dense = np.zeros((groups, shape[1] // groups, groups, *weights.shape[1:]), np.float32)
    for group, block in enumerate(np.split(weights, groups)):
        dense[group, :, group] = block
    weights = dense.reshape(shape[1], channels, *window.size)
    small = channels < 4 and channels * window.taps <= _MOST_DIRECT_PRODUCTS
    kind = "direct" if small else "convolve"
    return reshape(Value(kind, shape, [x], params | {"weights": weights}), op.shape)


def _input_and_weights(op: Operator) -> tuple[Value, NDArray[Any]]:
    weights = np.asarray(op.array(1))
    return reshape(op.x, _as_2d(op.x.shape)), weights.reshape(_as_2d(weights.shape))


@lowers("Conv")
def _conv(op: Operator) -> Value:
    x, weights = _input_and_weights(op)
    return _convolution(op, x, weights, _window(op, weights.shape[2:], x.shape, _as_2d(op.shape)))


@lowers("ConvTranspose")
def _conv_transpose(op: Operator) -> Value:
    """An ordinary convolution, with flipped weights, over the input spread out with zeros."""
    if op.get("auto_pad", "").startswith("SAME") and any(op.get("output_padding", ())):
        raise Unsupported("is not supported with both auto_pad and output_padding")
    x, weights = _input_and_weights(op)
    window = _window(op, weights.shape[2:], _as_2d(op.shape), x.shape)
    for axis, stride in zip((2, 3), window.stride, strict=True):
        spread = np.arange((x.shape[axis] - 1) * stride + 1)
        x = take(x, axis, np.where(spread % stride, -1, spread // stride))
    blocks = np.split(weights[..., ::-1, ::-1], op.get("group", 1))
    before = (np.array(window.size) - 1) * window.dilation - window.before
    plain = Window(window.size, (1, 1), window.dilation, tuple(before.tolist()))
    return _convolution(op, x, np.concatenate([block.swapaxes(0, 1) for block in blocks]), plain)


@lowers("MaxPool", "AveragePool")
def _pool(op: Operator) -> Value:
    x, shape = reshape(op.x, _as_2d(op.x.shape)), _as_2d(op.shape)
    window = _window(op, _pair(op.get("kernel_shape"), 1), x.shape, shape)
    if ((np.array(shape[2:]) - 1) * window.stride - window.before >= x.shape[2:]).any():
        # Before opset 22, onnx counts a last window that ONNX Runtime leaves out.
        raise Unsupported("has a window that lies wholly in the padding")
    params = {"window": window, "mean": op.kind == "AveragePool"}
    params["count_padding"] = bool(op.get("count_include_pad"))
    return reshape(Value("pool", shape, [x], params), op.shape)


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


def _source_positions(mapping: str, size: int, new_size: int, scale: np.float32) -> NDArray[Any]:
    index = np.arange(new_size, dtype=np.float32)
    if mapping == "asymmetric" or (mapping == "pytorch_half_pixel" and new_size == 1):
        return index / scale
    if mapping in ("half_pixel", "pytorch_half_pixel"):
        return (index + 0.5) / scale - 0.5
    if mapping == "align_corners":
        return index * (size - 1) / max(new_size - 1, 1)
    raise Unsupported(f"is not supported with {mapping}")
