"""Rewriting a model that was saved for one item, so that it takes any number.

Each computed value becomes its items joined along axis 0. Most operators do not notice. One that
works along that axis gets the items as an axis of their own. Any other is refused, never guessed.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Shape = tuple[int, ...]

_ELEMENTWISE = """
Abs Add And Atan Cast Ceil Celu Clip Cos Div Dropout Elu Equal Erf Exp Floor Gelu Greater
GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean
Min Mish Mod Mul Neg Not Or PRelu Pow Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign
Sqrt Sub Sum Swish Tan Tanh ThresholdedRelu Where Xor
""".split()  # noqa: SIM905
_ITEM_BY_ITEM = """AveragePool BatchNormalization Conv ConvTranspose DepthToSpace GlobalAveragePool
GlobalMaxPool GroupNormalization InstanceNormalization LpPool LRN MaxPool SpaceToDepth
Upsample""".split()  # noqa: SIM905
_DEFAULT_AXIS = dict.fromkeys(["Concat", "Split", "Gather", "ArgMax", "ArgMin"], 0)
_DEFAULT_AXIS |= dict.fromkeys(["Softmax", "LogSoftmax", "TopK"], -1)
_DEFAULT_AXIS |= dict.fromkeys(["LayerNormalization", "RMSNormalization", "LpNormalization"], -1)


class Unbatchable(Exception):
    """Its text names the operator."""


def batched(model: onnx.ModelProto) -> onnx.ModelProto:
    """`model` has its constants folded and its shapes inferred, and is changed in place."""
    _Batcher(model).rewrite()
    return model


class _Batcher:
    def __init__(self, model: onnx.ModelProto) -> None:
        graph = self._graph = model.graph
        self._opset = max(o.version for o in model.opset_import if o.domain in ("", "ai.onnx"))
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._shapes: dict[str, Shape] = {t.name: tuple(t.dims) for t in graph.initializer}
        for info in (*graph.input, *graph.value_info, *graph.output):
            shape = tuple(dim.dim_value for dim in info.type.tensor_type.shape.dim)
            if info.type.tensor_type.HasField("shape") and all(shape):
                self._shapes.setdefault(info.name, shape)
        self._nodes: list[onnx.NodeProto] = []

    def rewrite(self) -> None:
        graph = self._graph
        # Inputs and outputs get the batch as a first axis, unless they have one of size 1.
        sources = {value.name: value.name for value in graph.input}
        for name in sources:
            if self._shapes[name][:1] != (1,):
                sources[name] = self._joined(name, self._shapes[name])
                self._shapes[sources[name]] = self._shapes[name]
        for node in graph.node:
            node.input[:] = [sources.get(name, name) for name in node.input]
            if not all(name in self._shapes for name in (*node.input, *node.output) if name):
                raise Unbatchable(f"operator {node.op_type} has a result of no fixed shape")
            if node.domain not in ("", "ai.onnx") or not self._batch(node):
                name = node.name or node.output[0]
                raise Unbatchable(f"operator {node.op_type} (node '{name}') would mix the items")
        for output in graph.output:
            name, shape = output.name, self._shapes[output.name]
            if name in self._constants or shape[:1] != (1,):
                self._rename(name, inner := f"batch/{name}")
                rows = (-1, *shape[shape[:1] == (1,) :])
                self._add("Reshape", self._apart(inner), rows, to=name)
        nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in self._nodes]
        del graph.node[:]
        graph.node.extend(nodes)

    def _batch(self, node: onnx.NodeProto) -> bool:
        kind, result = node.op_type, self._shapes[node.output[0]]
        computed = [name for name in node.input if name and name not in self._constants]
        shape = self._shapes[node.input[0]] if node.input else ()
        if not computed:
            return False
        if kind in _ELEMENTWISE or kind == "MatMul":
            return self._broadcast(node, computed)
        if kind == "Concat":
            return self._along_axis(node)
        if computed != node.input[:1]:
            return False
        if kind in ("Reshape", "Flatten", "Squeeze", "Unsqueeze"):
            self._joined(node.input[0], result, node.output[0])
        elif kind == "Expand":
            grown = np.where(np.equal(_widened(shape, len(result)), result), 1, result)
            self._set_list(node, "", 1, grown)
            self._keep_apart(node, len(result))
        elif kind == "Transpose":
            order = self._list(node, "perm") or list(range(len(shape))[::-1])
            self._shift(node, "perm", None, order, order[0] != 0, first=[0])
        elif kind == "Slice":
            axes = self._list(node, "axes", 3) or range(len(self._list(node, "starts", 1)))
            self._along_axes(node, 3 if self._opset >= 10 else None, axes)
        elif kind.startswith("Reduce") and not _attribute(node, "noop_with_empty_axes"):
            position = 1 if self._opset >= (13 if kind == "ReduceSum" else 18) else None
            self._along_axes(node, position, self._list(node, "axes", 1) or range(len(shape)))
        elif kind in _DEFAULT_AXIS:
            return self._along_axis(node)
        elif self._leaves_first_axis(node) and result[0] == shape[0]:
            self._nodes.append(node)
        else:
            return False
        return True

    def _leaves_first_axis(self, node: onnx.NodeProto) -> bool:
        kind, rank = node.op_type, len(self._shapes[node.input[0]])
        if kind == "Gemm":
            rows = [_widened(self._shapes[name], 2)[0] for name in node.input[2:] if name]
            return not _attribute(node, "transA") and rows in ([], [1])
        if kind == "Pad":
            pads, axes = self._list(node, "pads", 1), self._list(node, "", 3) or range(rank)
            return not any(pads[n] for n, axis in enumerate(axes) if axis % rank == 0)
        if kind == "Resize":
            axes = [axis % rank for axis in self._list(node, "axes") or range(rank)]
            if (sizes := self._list(node, "", 3)) and axes[0] == 0:
                node.input[3] = self._add("Concat", self._rows(node.input[0]), sizes[1:], axis=0)
            plain = _attribute(node, "keep_aspect_ratio_policy", b"stretch") == b"stretch"
            scales = self._list(node, "", 2 if self._opset > 10 else 1) or [1]
            cropped = b"crop" in _attribute(node, "coordinate_transformation_mode", b"")
            return plain and not cropped and 0 not in axes[1:] and (axes[0] > 0 or scales[0] == 1)
        if kind in ("QuantizeLinear", "DequantizeLinear"):
            return self._shapes[node.input[1]] in ((), (1,))
        return kind == "Tile" or (kind in _ITEM_BY_ITEM and len(node.output) == 1)

    def _broadcast(self, node: onnx.NodeProto, computed: list[str]) -> bool:
        result = self._shapes[node.output[0]]
        shapes = {name: self._shapes[name] for name in node.input if name}
        product = node.op_type == "MatMul"
        if product and min(map(len, shapes.values())) < 2:
            return False
        fits = all(
            len(shape) == len(result) and shape[:1] == result[:1]
            if name in computed
            else len(shape) < len(result) or shape[:1] in ((), (1,))
            for name, shape in shapes.items()
        )
        if product and len(result) == 2:
            fits = node.input[1] in self._constants
        if fits:
            self._nodes.append(node)
        else:
            self._keep_apart(node, len(result))
        return True

    def _along_axis(self, node: onnx.NodeProto) -> bool:
        kind, rank = node.op_type, len(self._shapes[node.input[0]])
        default = 1 if "Softmax" in kind and self._opset < 13 else _DEFAULT_AXIS[kind]
        axis = _attribute(node, "axis", default) % rank
        for position, name in enumerate(node.input):
            if kind == "Concat" and name in self._constants:
                node.input[position] = self._joined(self._apart(name), self._shapes[name])
                self._shapes[node.input[position]] = self._shapes[name]
        self._shift(node, "axis", None, axis, axis == 0)
        return True

    def _along_axes(self, node: onnx.NodeProto, position: int | None, axes: Any) -> None:
        axes = [axis % len(self._shapes[node.input[0]]) for axis in axes]
        self._shift(node, "axes", position, axes, 0 in axes)

    def _shift(
        self,
        node: onnx.NodeProto,
        name: str,
        position: int | None,
        axes: Any,
        needed: bool,
        first: Any = (),
    ) -> None:
        """Where the operator works along axis 0, let it work along axis 1 of the items."""
        if not needed:
            self._nodes.append(node)
            return
        shifted = axes + 1 if isinstance(axes, int) else [*first, *(axis + 1 for axis in axes)]
        self._set_list(node, name, position, shifted)
        self._keep_apart(node)

    def _keep_apart(self, node: onnx.NodeProto, rank: int = 0) -> None:
        for position, name in enumerate(node.input):
            if name and name not in self._constants:
                node.input[position] = self._apart(name, rank)
        results = list(node.output)
        node.output[:] = [name and f"batch/apart/{name}" for name in results]
        self._nodes.append(node)
        for name in filter(None, results):
            self._joined(f"batch/apart/{name}", self._shapes[name], name)

    def _apart(self, name: str, rank: int = 0) -> str:
        """The value with the items as a new first axis. A constant is repeated for each."""
        shape = _widened(self._shapes[name], rank)
        items = self._add("Reshape", name, (-1, *shape))
        if name not in self._constants:
            return items
        count = self._rows(self._graph.input[0].name)
        return self._add("Tile", items, self._add("Concat", count, [1] * len(shape), axis=0))

    def _joined(self, name: str, shape: Shape, to: str = "") -> str:
        return self._add("Reshape", name, (-1, *shape[1:]), to=to)

    def _rows(self, name: str) -> str:
        return self._add("Gather", self._add("Shape", name), [0])

    def _rename(self, old: str, new: str) -> None:
        self._shapes[new] = self._shapes[old]
        if old in self._constants:
            self._constants[new] = self._constants[old]
            self._constants[new].name = new
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [new if name == old else name for name in names]

    def _add(self, kind: str, *inputs: Any, to: str = "", **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        to = to or f"batch/{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [to], **attributes))
        return to

    def _constant(self, values: Any, dtype: Any = np.int64) -> str:
        name = f"batch/constant{len(self._constants)}"
        self._constants[name] = numpy_helper.from_array(np.array(values, dtype), name)
        self._graph.initializer.append(self._constants[name])
        return name

    def _array(self, node: onnx.NodeProto, position: int | None) -> NDArray[Any] | None:
        if position is None or not any(node.input[position : position + 1]):
            return None
        return numpy_helper.to_array(self._constants[node.input[position]])

    def _list(self, node: onnx.NodeProto, name: str, position: int | None = None) -> list[Any]:
        """An attribute, or the constant input that later opsets turned it into."""
        array = self._array(node, position)
        return list(_attribute(node, name, []) if array is None else array.ravel().tolist())

    def _set_list(self, node: onnx.NodeProto, name: str, position: int | None, values: Any) -> None:
        if position is None:
            others = [each for each in node.attribute if each.name != name]
            del node.attribute[:]
            node.attribute.extend([*others, helper.make_attribute(name, values)])
            return
        # Slice wants its lists all of one type.
        sibling = self._array(node, 1)
        node.input.extend([""] * (position + 1 - len(node.input)))
        node.input[position] = self._constant(values, getattr(sibling, "dtype", np.int64))


def _attribute(node: onnx.NodeProto, name: str, default: Any = None) -> Any:
    found = (helper.get_attribute_value(each) for each in node.attribute if each.name == name)
    return next(found, default)


def _widened(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape
