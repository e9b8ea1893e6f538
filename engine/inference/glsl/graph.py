"""The compiler's own graph: a handful of operations that all ONNX operators become.

Each operation has a macro of its name in shaders/network/values.glsl, or is a kernel there.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.inference.model import Shape

_APART = ((4, 2), (4, 1))
_MOST_TERMS = 8192  # one work group would be slow to fold more


class Window(NamedTuple):
    """A sliding window. Each pair is y, x."""

    size: tuple[int, ...] = (1, 1)
    stride: tuple[int, ...] = (1, 1)
    dilation: tuple[int, ...] = (1, 1)
    before: tuple[int, ...] = (0, 0)
    after: tuple[int, ...] = (0, 0)

    @property
    def taps(self) -> int:
        return math.prod(self.size)


@dataclass(eq=False, repr=False)
class Value:
    op: str
    shape: Shape
    inputs: list["Value"] = field(default_factory=list)
    params: dict[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nchw(self) -> Shape:
        """The shape as it is stored, four channels to a vec4. Other ranks are one long pixel."""
        return self.shape if len(self.shape) == 4 else (1, self.size, 1, 1)

    @property
    def quads(self) -> int:
        """The vec4s that a pixel takes."""
        return -(-self.nchw[1] // 4)

    @property
    def pixels(self) -> int:
        return self.size // self.nchw[1]


def padded(array: NDArray[Any], axis: int, length: int) -> NDArray[Any]:
    padding = [(0, 0)] * array.ndim
    padding[axis] = (0, length - array.shape[axis])
    return np.pad(array, padding) if length > array.shape[axis] else array


def padded_to_quads(array: NDArray[Any], axis: int = 0) -> NDArray[Any]:
    return padded(array, axis, -(-array.shape[axis] // 4) * 4)


def constant(array: ArrayLike) -> Value:
    data = np.asarray(array)
    return Value("constant", data.shape, params={"array": data})


def reshape(x: Value, shape: Sequence[int]) -> Value:
    if x.op == "constant":
        return constant(x.params["array"].reshape(shape))
    x = x.inputs[0] if x.op == "reshape" else x
    return x if x.shape == tuple(shape) else Value("reshape", tuple(shape), [x])


def pointwise(function: str, *operands: Value | float, shape: Shape = ()) -> Value:
    """`function` names a macro in shaders/network/functions.glsl. Operands are broadcast."""
    values = [x if isinstance(x, Value) else constant(np.float32(x)) for x in operands]
    shape = np.broadcast_shapes(shape, *(x.shape for x in values))
    inputs = [reshape(x, (1,) * (len(shape) - len(x.shape)) + x.shape) for x in values]
    return Value("pointwise", shape, inputs, {"function": function})


def strides(shape: Shape, broadcast: bool = False) -> list[int]:
    """Row-major steps. With `broadcast`, an axis of size 1 does not move."""
    return [
        0 if broadcast and size == 1 else math.prod(shape[axis + 1 :])
        for axis, size in enumerate(shape)
    ]


def transpose(x: Value, order: Sequence[int]) -> Value:
    steps = [strides(x.shape)[axis] for axis in order]
    return Value("view", tuple(x.shape[axis] for axis in order), [x], {"offset": 0, "steps": steps})


def slice_of(x: Value, axis: int, kept: range) -> Value:
    steps = strides(x.shape)
    params: dict[str, Any] = {"offset": kept.start * steps[axis], "steps": steps}
    steps[axis] *= kept.step
    if len(x.shape) == 4 and (axis != 1 or (kept.start % 4 == 0 and kept.step == 1)):
        params["whole_quads"] = (axis, kept.start // 4 if axis == 1 else kept.start, kept.step)
    return Value("view", _resized(x.shape, axis, len(kept)), [x], params)


def take(x: Value, axis: int, indices: ArrayLike, fill: float = 0.0) -> Value:
    """Pick along one axis by a table, where -1 picks `fill`. This pads and resizes."""
    table = np.asarray(indices, np.int64)
    if np.array_equal(table, np.arange(x.shape[axis])):
        return x
    extra = len(table) - x.shape[axis]
    if extra > 0 and np.array_equal(table, [*range(x.shape[axis]), *[-1] * extra]) and axis == 1:
        padding = pointwise("Identity", fill, shape=_resized(x.shape, axis, extra))
        return Value("concat", _resized(x.shape, axis, len(table)), [x, padding], {"axis": axis})
    params: dict[str, Any] = {"axis": axis, "fill": fill, "gaps": bool((table < 0).any())}
    repeat = len(table) // x.shape[axis]
    if repeat and np.array_equal(table, np.arange(len(table)) // repeat):
        params["repeat"] = repeat
    return Value("take", _resized(x.shape, axis, len(table)), [x], params | {"table": table})


def reduce(x: Value, function: str, axes: Iterable[int]) -> Value:
    """Fold axes with Add, Max or Min, keeping them at size 1."""
    remaining = sorted(axis % len(x.shape) for axis in axes)
    while remaining:
        first = last = remaining.pop()
        # A picture's plane and its channels are stored differently, so they are folded apart.
        while remaining and remaining[-1] == first - 1 and (len(x.shape), first) not in _APART:
            if math.prod(x.shape[first - 1 : last + 1]) > _MOST_TERMS:
                break
            first = remaining.pop()
        shape = tuple(1 if first <= axis <= last else n for axis, n in enumerate(x.shape))
        count, inner = math.prod(x.shape[first : last + 1]), math.prod(x.shape[last + 1 :])
        x = Value("reduce", shape, [x], {"function": function, "count": count, "inner": inner})
    return x


def terms_of(value: Value) -> tuple[str, int]:
    """How a pool or a reduction reads its input, and how many terms it folds into each vec4."""
    if value.op == "pool":
        return "window", value.params["window"].taps
    x = value.inputs[0]
    if len(x.shape) != 4 or x.shape[0] != value.shape[0]:
        return "elements", value.params["count"]
    return (
        ("plane", value.params["count"]) if x.shape[1] == value.shape[1] else ("channels", x.quads)
    )


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def in_order(outputs: Sequence[Value]) -> list[Value]:
    """Every value that the outputs need, each after its inputs."""
    done: dict[Value, None] = {}
    stack = list(reversed(outputs))
    while stack:
        if waiting := [x for x in stack[-1].inputs if x not in done]:
            stack.extend(reversed(waiting))
        else:
            done[stack.pop()] = None
    return list(done)


def consumers_of(values: Sequence[Value]) -> dict[Value, list[Value]]:
    consumers: dict[Value, list[Value]] = defaultdict(list)
    for value in values:
        for source in dict.fromkeys(value.inputs):
            consumers[source].append(value)
    return consumers
