"""ONNX's own tests of single operators, on the glsl backend. Each passes or is refused by name."""

import re
import warnings

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from engine import EngineError, load_model
from engine.inference.glsl.backend import GlslNetwork
from engine.inference.glsl.lower import OPERATORS

LEAST_PASSED = 502
CLAIMED = {*OPERATORS, "GroupNormalization"}  # ONNX Runtime writes that one out in others
# The cases are stamped with opsets that ONNX Runtime lacks, or that have no Cast like today's.
OPSETS = {"Gemm": 21, "QuantizeLinear": 21, "DequantizeLinear": 21, "Not": 13}


def claimed_cases():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    for case in cases:
        inputs, [node, *others] = case.data_sets[0][0], case.model.graph.node
        plain = all(isinstance(each, np.ndarray | np.generic) for each in inputs)
        if plain and not others and node.op_type in CLAIMED and inputs[0].dtype.kind in "fiub":
            yield case


def with_inputs(case, fed):
    """The case's model. Inputs that are `fed` arrive as float32, and the others are weights."""
    [node], inputs, weights, casts = case.model.graph.node, [], [], []
    for position, array in enumerate(case.data_sets[0][0]):
        name = case.model.graph.input[position].name
        array = np.asarray(array, np.float32 if array.dtype == np.float64 else None)
        if position in fed:
            kind, source = helper.np_dtype_to_tensor_dtype(array.dtype), str(position)
            inputs.append(helper.make_tensor_value_info(source, TensorProto.FLOAT, array.shape))
            casts.append(helper.make_node("Cast", [source], [name], to=kind))
        else:
            weights.append(numpy_helper.from_array(array, name))
    outputs = [onnx.ValueInfoProto(name=o.name, type=o.type) for o in case.model.graph.output]
    for tensor in (output.type.tensor_type for output in outputs):
        if tensor.elem_type == TensorProto.DOUBLE:
            tensor.elem_type = TensorProto.FLOAT
    graph = helper.make_graph([*casts, node], case.name, inputs, outputs, weights)
    opset = OPSETS.get(node.op_type, case.model.opset_import[0].version)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def run(case, fed, path):
    inputs, expected = case.data_sets[0]
    onnx.save(with_inputs(case, fed), path)
    network = GlslNetwork(load_model(path), inputs[0].shape)
    for name, tensor in network.inputs.items():
        tensor.write(inputs[int(name)])
    for tensor, wanted in zip(network.run().values(), expected, strict=True):
        np.testing.assert_allclose(tensor.read(), np.float32(wanted), 1e-3, 1e-4, strict=True)


def outcome(case, folder):
    """With every float and truth value computed, or else with only the first."""
    inputs, kind = case.data_sets[0][0], case.model.graph.node[0].op_type
    computed = {0} | {n for n, x in enumerate(inputs) if x.size and x.dtype in ("float32", "bool")}
    for fed in [computed, {0}][: 1 + (len(computed) > 1)]:
        try:
            run(case, fed, folder / f"{case.name}{len(fed)}.onnx")
            return "passed"
        except EngineError as error:
            refusal = str(error)
        except Exception as error:
            return repr(error)
    return "refused" if re.search(rf"operator \w+ \(node|\b{kind}\b|is empty", refusal) else refusal


def test_each_case_passes_or_is_refused_by_name(tmp_path):
    outcomes = {case.name: outcome(case, tmp_path) for case in claimed_cases()}
    assert {
        name: text for name, text in outcomes.items() if text not in ("passed", "refused")
    } == {}
    passed = list(outcomes.values()).count("passed")
    print(f"{passed} of {len(outcomes)} passed")
    assert passed >= LEAST_PASSED
