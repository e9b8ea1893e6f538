"""Converted .tflite models beside LiteRT, and the reading of damaged files."""

import io
import os
import random
import zipfile
from collections import Counter

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType

from engine import EngineError, Networks, Tree, limits, load_model, load_scene
from engine.document.property_values import files_read_by
from engine.inference import model as model_module
from engine.inference.tflite import convert
from engine.inference.tflite.operators import OPERATORS
from helpers import scene_with
from tflite_models import SAME, VALID, Lite, litert

SHAPE = (1, 6, 8, 4)


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape) / 2


def pointwise(lite):
    op = lite.op
    positive = op("ADD", [op("ABS", [0], SHAPE), 0.5], SHAPE, "Add")
    for kind in "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1 TANH LOGISTIC HARD_SWISH ELU NEG EXP".split():  # noqa: SIM905
        yield op(kind, [0], SHAPE)
    for kind in ("LOG", "SQRT", "RSQRT", "SQUARE", "SIN", "COS"):
        yield op(kind, [positive], SHAPE)
    yield from (op(kind, [0], SHAPE) for kind in ("FLOOR", "CEIL"))
    yield op("LEAKY_RELU", [0], SHAPE, "LeakyRelu", alpha=0.3)
    yield op("GELU", [0], SHAPE, "Gelu", approximate=True)
    yield op("PRELU", [0, normal(1, 1, 4)], SHAPE)
    yield op("POW", [positive, normal(4)], SHAPE)
    yield op("DIV", [normal(8, 1), positive], SHAPE, "Div", fusedActivationFunction=3)
    row = op("MEAN", [0, [0, 1]], (8, 4), "Reducer")
    for kind in ("SUB", "MUL", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE"):
        yield op(kind, [0, row], SHAPE)


def windows(lite):
    op, unit = lite.op, {"strideW": 1, "strideH": 1}
    halved = {"padding": SAME, "strideW": 2, "strideH": 2}
    weights = op("DEQUANTIZE", [lite.constant(normal(5, 3, 3, 4), np.float16)], (5, 3, 3, 4))
    yield op("CONV_2D", [0, weights, normal(5)], (1, 3, 4, 5), "Conv2D", **halved)
    dilated = {"padding": VALID, "dilationWFactor": 2, "fusedActivationFunction": 1}
    yield op(
        "CONV_2D", [0, normal(6, 2, 3, 2), normal(6)], (1, 5, 4, 6), "Conv2D", **unit, **dilated
    )
    doubled = [0, normal(1, 3, 2, 8), normal(8)]
    yield op(
        "DEPTHWISE_CONV_2D", doubled, (1, 3, 4, 8), "DepthwiseConv2D", depthMultiplier=2, **halved
    )
    for padding, shape in [(SAME, (1, 12, 16, 3)), (VALID, (1, 13, 17, 3))]:
        inputs = [shape, normal(3, 3, 3, 4), 0, normal(3)]
        yield op("TRANSPOSE_CONV", inputs, shape, "TransposeConv", **halved | {"padding": padding})
    for kind in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        yield op(kind, [0], (1, 3, 4, 4), "Pool2D", filterWidth=3, filterHeight=5, **halved)
        yield op(
            kind, [0], (1, 1, 1, 4), "Pool2D", padding=VALID, filterWidth=8, filterHeight=6, **unit
        )
    for kind in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        for form in ({}, {"alignCorners": True}, {"halfPixelCenters": True}):
            for size in ([11, 16], [3, 5]):
                yield op(kind, [0, size], (1, *size, 4), kind.title().replace("_", ""), **form)


def rearrangements(lite):
    op, pads = lite.op, [[0, 0], [1, 2], [0, 3], [2, 0]]
    yield op("PAD", [0, pads], (1, 9, 11, 6))
    yield op("PADV2", [0, pads, 1.5], (1, 9, 11, 6))
    yield op("MIRROR_PAD", [0, pads], (1, 9, 11, 6), "MirrorPad")
    yield op("TRANSPOSE", [0, [0, 3, 1, 2]], (1, 4, 6, 8))
    yield op("CONCATENATION", [0, normal(1, 6, 2, 4)], (1, 6, 10, 4), "Concatenation", axis=-2)
    yield op("SPLIT", [np.int32(3), 0], (1, 6, 8, 2), "Split", results=2, numSplits=2)
    yield op("SLICE", [0, [0, 1, 2, 1], [1, -1, 3, 2]], (1, 5, 3, 2))
    bounds = [[0, 2, -1, 0], [1, 3, 0, 3], [1, 1, -2, 2]]
    yield op("STRIDED_SLICE", [0, *bounds], (1, 4, 2), "StridedSlice", endMask=4, shrinkAxisMask=2)
    yield op("DEPTH_TO_SPACE", [0], (1, 12, 16, 1), "DepthToSpace", blockSize=2)
    yield op("SPACE_TO_DEPTH", [0], (1, 3, 4, 16), "SpaceToDepth", blockSize=2)
    rows = op("RESHAPE", [0, [1, 12, 16]], (1, 12, 16))
    wide = op("EXPAND_DIMS", [rows, [2]], (1, 12, 1, 16))
    yield from (rows, wide, op("SQUEEZE", [wide], (12, 16), "Squeeze"))
    for kind in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"):
        yield op(kind, [0, [1, 2]], (1, 4), "Reducer")
        yield op(kind, [0, [-2]], (1, 6, 1, 4), "Reducer", keepDims=True)
    yield op("SOFTMAX", [0], SHAPE, "Softmax", beta=2.0)
    yield op("L2_NORMALIZATION", [0], SHAPE, "L2Norm")
    yield op("FULLY_CONNECTED", [0, normal(3, 192), normal(3)], (1, 3), "FullyConnected")
    yield op("BATCH_MATMUL", [0, 0], (1, 6, 8, 8), "BatchMatMul", adjY=True)
    steps = schema.QuantizationParametersT(scale=[0.01], zeroPoint=[3])
    weights = lite.constant(normal(4) * 50, np.int8, quantization=steps)
    yield op("MUL", [0, op("DEQUANTIZE", [weights], (4,))], SHAPE)


def built(family):
    lite = Lite(*SHAPE)
    return lite.build(*family(lite))


def zipped(data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        archive.writestr(zipfile.ZipInfo("inner/m.tflite"), data, method)
    return file.getvalue()


def check(model, data, backend, count, tolerance=1e-3, **options):
    items = np.random.default_rng(0).normal(size=(count, *model.input_shape[1:])).astype("f4")
    network = Networks(model, backend).at(items.shape)
    network.input.write(items)
    results, expected = network.run(), litert(data, items[-1:], **options)
    assert list(results) == list(expected)
    for name, wanted in expected.items():
        wanted = wanted[0] if len(wanted) == 1 else wanted
        np.testing.assert_allclose(results[name].read()[-1], wanted, 1e-3, tolerance, err_msg=name)


@pytest.mark.parametrize("family", [pointwise, windows, rearrangements])
def test_each_operator(family, backend, tmp_path):
    (tmp_path / "m.tflite").write_bytes(data := built(family))
    for count in (1, 2) if backend == "cpu" else (2,):
        check(load_model(tmp_path / "m.tflite"), data, backend, count)


def test_no_operator_goes_untested():
    lite = Lite(*SHAPE)
    assert [*pointwise(lite), *windows(lite), *rearrangements(lite)]
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    tested = {names[code.builtinCode] for code in lite.model.operatorCodes}
    assert set(OPERATORS) - tested == {"Convolution2DTransposeBias"}  # the matte has that one


@pytest.mark.parametrize(
    "member", ["", "face_detector", "face_landmarks_detector", "face_blendshapes"]
)
def test_mediapipes_models(models, member):
    if member:
        model = load_model(models / "face_landmarker.task", member=f"{member}.tflite")
        data = zipfile.Path(models / "face_landmarker.task", f"{member}.tflite").read_bytes()
    else:
        model = load_model(models / "selfie_segmenter.tflite")
        data = model.path.read_bytes()
    check(model, data, "cpu", 1, resolver=OpResolverType.AUTO)
    graph = onnx.load_from_string(model.with_input(model.input_shape)).graph
    if member != "face_blendshapes":  # which transposes as part of its work
        kinds = Counter(node.op_type for node in graph.node)
        assert kinds["Transpose"] <= 5  # at the ends only


def test_a_member_of_a_zip_in_a_scene_is_converted_once(tmp_path, monkeypatch):
    lite = Lite(1, 4, 4, 3)
    (tmp_path / "a.task").write_bytes(
        b"\0\0" + zipped(lite.build(lite.op("NEG", [0], (1, 4, 4, 3))))
    )
    scene = scene_with(tmp_path, "{type: ModelNode, model: a.task\\inner/m.tflite}")
    assert tmp_path / "a.task" in files_read_by(load_scene(scene))  # so it is watched, and kept
    for _ in range(2):
        with Tree(load_scene(scene)) as tree:
            tree.process(np.full((4, 4, 3), (255, 0, 51), np.uint8))
            [result] = tree.root.children[0].arrays().values()
        assert result[0, 1, 2] == pytest.approx([-1, 0, -0.2], abs=1e-3)
        model_module._load.cache_clear()
        monkeypatch.setattr(convert, "convert", None)


def test_what_cannot_be_read_is_named(tmp_path, monkeypatch):
    def refused(message, content, name="m.tflite", member=""):
        (tmp_path / name).write_bytes(content)
        model_module._load.cache_clear()
        with pytest.raises(EngineError, match=message):
            load_model(tmp_path / name, member)

    lite, sound = Lite(4), built(windows)
    refused("m.tflite: operator CUMSUM is not supported", lite.build(lite.op("CUMSUM", [0], [4])))
    lite.graph.tensors[0].type = schema.TensorType.UINT8
    refused("must be float32; use the model's float version", lite.build(1))
    refused("not a TensorFlow Lite model", b"<html>")
    refused("damaged or cut-off", sound[: len(sound) // 2])
    refused("name a model in it.*choose from inner/m.tflite", zipped(sound), "a.task")
    refused("holds no m.tflite; did you mean 'inner/m.tflite'", zipped(sound), "a.task", "m.tflite")
    refused("not a zip", sound, "a.task", "m.tflite")
    refused("unpack it first", zipped(sound, zipfile.ZIP_BZIP2), "a.task", "inner/m.tflite")
    monkeypatch.setattr(limits, "MODEL_OPERATORS", 5)
    refused("more than the limit of 5 operators", sound + b"\0")
    monkeypatch.setattr(limits, "MODEL_BYTES", 1 << 20)
    refused("larger than the limit of 1 MB", zipped(bytes(2 << 20)), "a.task", "inner/m.tflite")
    lite = Lite(40_000)
    weights = lite.constant(np.zeros(40_000))
    sums = [lite.op("ADD", [0, weights], [40_000]) for _ in range(20)]
    monkeypatch.setattr(limits, "MODEL_OPERATORS", 100)
    refused("passes the limit of 1 MB of weights", lite.build(*sums))


@pytest.mark.parametrize("packed", [False, True], ids=["tflite", "zip"])
def test_a_damaged_file_is_refused_or_runs(packed, tmp_path):
    outcomes, sound = Counter(), [built(each) for each in (pointwise, windows, rearrangements)]
    for seed in range(int(os.environ.get("FUZZ_CASES", 120))):
        rng = random.Random(seed)
        data = bytearray(zipped(sound[seed % 3]) if packed else sound[seed % 3])
        for _ in range(rng.choice([1, 1, 2, 8])):
            at = rng.randrange(-150 if packed else 0, 60 if packed else len(data))
            data[at] = rng.choice([0, 1, 127, 255, data[at] ^ 1, rng.randrange(256)])
        path = tmp_path / f"{seed}.tflite"
        path.write_bytes(data[: rng.randrange(len(data))] if seed % 10 == 0 else data)
        try:
            model = load_model(path, "inner/m.tflite" * packed)
            networks = Networks(model, "cpu")
            outcomes["ran"] += bool(networks.at(model.input_shape).run())
            networks.release()
        except EngineError as error:
            assert path.name in str(error), seed
            outcomes["refused"] += 1
    assert min(outcomes["ran"], outcomes["refused"]) > 10
