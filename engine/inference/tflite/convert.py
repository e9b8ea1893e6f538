"""Reading the file, and refusing what is damaged or not supported."""

from typing import Any

import numpy as np
import onnx
import tflite
from onnx import helper

from engine import limits
from engine.inference.tflite.builder import TO_NCHW, TO_NHWC, Builder, Unconvertible, numbers
from engine.inference.tflite.operators import OPERATORS, Operator

__all__ = ["Unconvertible", "convert"]
_OPSET, _IR_VERSION = 20, 9


def convert(data: bytes) -> bytes:
    try:
        with np.errstate(all="ignore"):
            return bytes(_convert(tflite.Model.GetRootAs(data)).SerializeToString())
    except Unconvertible:
        raise
    except Exception:  # FlatBuffers checks nothing, so damage shows as any error at all
        raise Unconvertible("a damaged or cut-off TensorFlow Lite model") from None


def _convert(model: Any) -> onnx.ModelProto:
    builder = Builder(model)
    source = builder.source
    if source.OperatorsLength() > limits.MODEL_OPERATORS:
        raise Unconvertible(f"more than the limit of {limits.MODEL_OPERATORS} operators")
    for number in numbers(source, "Inputs"):
        _add_input(builder, number)
    for position in range(source.OperatorsLength()):
        entry = source.Operators(position)
        kind = _kind(model.OperatorCodes(entry.OpcodeIndex()))
        try:
            _add(
                Operator(kind, numbers(entry, "Inputs"), numbers(entry, "Outputs"), entry, builder)
            )
        except Unconvertible as error:
            raise Unconvertible(f"operator {kind} {error}") from None
    for number in dict.fromkeys(numbers(source, "Outputs")):
        _add_output(builder, number)
    opsets = [helper.make_opsetid("", _OPSET)]
    converted = helper.make_model(builder.graph, opset_imports=opsets, ir_version=_IR_VERSION)
    # Each result must come out in the shape that the file gives it.
    onnx.checker.check_model(converted, full_check=True)
    return converted


def _kind(code: Any) -> str:
    if code.BuiltinCode() == tflite.BuiltinOperator.CUSTOM:
        return ascii(code.CustomCode()[:80].decode())[1:-1]
    return str(tflite.BUILTIN_OPCODE2NAME.get(code.BuiltinCode(), code.BuiltinCode()))


def _add(op: Operator) -> None:
    builder = op.builder
    if op.kind == "DEQUANTIZE":
        builder.arrays[op.outputs[0]] = op.array(0)
        return
    if op.kind not in OPERATORS:
        raise Unconvertible("is not supported")
    if any(builder.tensor(number).Type() != tflite.TensorType.FLOAT32 for number in op.outputs):
        raise Unconvertible("has a result that is not float32; use the model's float version")
    made = OPERATORS[op.kind](op)
    for number, name in zip(op.outputs, [made] if isinstance(made, str) else made, strict=True):
        builder.names[number] = name
        builder.graph.value_info.append(_declared(name, builder.arranged(number)))


def _declared(name: str, shape: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def _name(builder: Builder, number: int) -> str:
    name = (builder.tensor(number).Name() or b"").decode()
    taken = {value.name for value in (*builder.graph.input, *builder.graph.output)}
    return name if name and name not in taken else f"{name or 'tensor'}_{number}"


def _add_input(builder: Builder, number: int) -> None:
    if builder.tensor(number).Type() != tflite.TensorType.FLOAT32:
        raise Unconvertible("its inputs must be float32; use the model's float version")
    name, shape = _name(builder, number), builder.shape(number)
    builder.graph.input.append(_declared(name, shape))
    builder.names[number] = (
        builder.node("Transpose", name, perm=TO_NCHW) if len(shape) == 4 else name
    )


def _add_output(builder: Builder, number: int) -> None:
    value, shape = builder.value(number), builder.shape(number)
    if len(shape) == 4:
        value = builder.node("Transpose", value, perm=TO_NHWC)
    if shape[:1] != (1,) and builder.shape(builder.source.Inputs(0))[:1] == (1,):
        shape = (1, *shape)  # the batch, which the file has dropped
        value = builder.node("Reshape", value, shape)
    name = _name(builder, number)
    builder.graph.node.append(helper.make_node("Identity", [value], [name]))
    builder.graph.output.append(_declared(name, shape))
