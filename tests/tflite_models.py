"""Writing small .tflite files, with LiteRT's own schema classes."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

SAME, VALID = 0, 1


class Lite:
    """Tensors are known by their numbers. The input is 0."""

    def __init__(self, *shape):
        self.graph = schema.SubGraphT(tensors=[], operators=[], inputs=[0])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])
        self._tensor(shape)

    def _tensor(self, shape, **fields):
        number = len(self.graph.tensors)
        self.graph.tensors.append(schema.TensorT(list(shape), name=f"t{number}", **fields))
        return number

    def constant(self, values, dtype=None, **fields):
        array = np.asarray(values)
        array = array.astype(dtype or (np.float32 if array.dtype.kind == "f" else np.int32))
        self.model.buffers.append(schema.BufferT(np.frombuffer(array.tobytes(), np.uint8)))
        kind = getattr(schema.TensorType, array.dtype.name.upper())
        return self._tensor(array.shape, type=kind, buffer=len(self.model.buffers) - 1, **fields)

    def op(self, kind, inputs, shape, options=None, results=1, **fields):
        """An input that is not a tensor's number becomes a constant."""
        inputs = [each if type(each) is int else self.constant(each) for each in inputs]
        outputs = [self._tensor(shape) for _ in range(results)]
        code = getattr(schema.BuiltinOperator, kind)
        operator = schema.OperatorT(len(self.model.operatorCodes), inputs, outputs)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        return outputs[-1]

    def build(self, *outputs):
        self.graph.outputs, builder = list(outputs), flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


def litert(data, tensor, resolver=OpResolverType.BUILTIN_REF):
    """What LiteRT gives, with its reference kernels."""
    interpreter = Interpreter(model_content=data, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], tensor)
    interpreter.invoke()
    return {o["name"]: interpreter.get_tensor(o["index"]) for o in interpreter.get_output_details()}
