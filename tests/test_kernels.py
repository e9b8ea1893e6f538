"""The compiler's kernels in each of their forms, and how its programs are made and dispatched."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from engine import EngineError, Networks, context, load_model
from engine.gpu.context import DeviceLimits
from engine.gpu.linking import Program
from engine.gpu.precompile import Precompilers
from engine.gpu.source import ShaderSource
from engine.gpu.tuning import HARDWARE, SOFTWARE
from engine.inference.glsl import backend, tiling
from engine.inference.glsl.compiler import compile_model
from engine.inference.glsl.tiling import Layer, Tiling
from random_graphs import RandomGraph
from test_glsl import assert_agrees, check_graph, run
from toy_models import reference

LARGE_GPU = DeviceLimits(buffer_bytes=1 << 30, units=100, waits=True)


def graph_of(*shape):
    graph = RandomGraph(0)
    graph.shape = list(shape)
    return graph


def plan_of(graph, outputs, folder, limits=LARGE_GPU):
    model = load_model(graph.save(folder / "planned.onnx", *outputs))
    stored = compile_model(model, tuple(graph.shape), limits)
    return json.loads(stored["plan"].tobytes()), stored["weights"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_TILINGS", 10))))
def test_any_tiling_gives_the_same_convolution(seed, tmp_path, monkeypatch):
    def any_tiling(layer, units):
        tiles = tiling.candidates(layer)
        pick = np.random.default_rng(seed).integers(len(tiles.chunk))
        return 0, Tiling(layer, *map(int, tiles.where(pick)[1:]))

    monkeypatch.setattr(tiling, "_best", any_tiling)
    graph = RandomGraph(seed)
    groups, size = graph.pick(1, 1, 2, 4), graph.pick([1, 1], [3, 3], [2, 5], [3, 1])
    inputs, outputs = graph.pick(5, 24, 100), graph.pick(2, 12, 40)
    graph.shape[1] = groups * inputs
    weights, bias = graph.normal(groups * outputs, inputs, *size), graph.normal(groups * outputs)
    window = {"strides": [graph.pick(1, 1, 2)] * 2, "auto_pad": "SAME_UPPER", "group": groups}
    x = graph.op("Conv", graph.pick("x", graph.op("Tanh", "x")), weights, bias, **window)
    check_graph(graph, [graph.op("Relu", x)], tmp_path)


def test_every_candidate_fits_the_least_that_gl_promises():
    rng = np.random.default_rng(0)
    for _ in range(40):
        size, stride = (tuple(rng.integers(1, top, 2).tolist()) for top in (12, 5))
        counts = rng.integers(1, 300, 3).tolist()
        tiles = tiling.candidates(Layer(1, (50, 70), size, stride, 1, *counts, False))
        assert 0 < 16 * tiles.shared_quads.max() <= DeviceLimits().shared_bytes
        assert (tiles.lanes * tiles.columns * tiles.parts <= tiling.THREADS).all()
        assert (tiles.turns * tiles.parts == tiles.chunk * size[1]).all()


def test_groups_and_transposed_strides_multiply_no_zeros(tmp_path):
    graph = graph_of(1, 256, 8, 8)
    grouped, transposed = graph.normal(256, 16, 3, 3), graph.normal(256, 64, 4, 4)
    outputs = [graph.op("Conv", "x", grouped, group=16)]
    assert plan_of(graph, outputs, tmp_path)[1].size < 1.6 * grouped.size
    plan, _ = plan_of(graph, [graph.op("ConvTranspose", "x", transposed, strides=[2, 2])], tmp_path)
    assert "interleave_" in plan["steps"][-1][0]


def test_transposed_convolutions(tmp_path):
    graph = graph_of(2, 6, 5, 4)
    forms = [
        ((2, 2), [2, 2], [0] * 4),
        ((4, 3), [2, 3], [1, 0, 1, 1]),
        ((1, 5), [2, 2], [0, 3, 0, 0]),
    ]
    outputs = [
        graph.op(
            "ConvTranspose", "x", graph.normal(6, 5, *size), graph.normal(5), strides=by, pads=pads
        )
        for size, by, pads in forms
    ]
    check_graph(graph, outputs, tmp_path)


LARGE_WINDOW = {"kernel_shape": [13, 9], "strides": [7, 8], "pads": [6, 4, 6, 4]}


@pytest.mark.parametrize(
    ("shape", "kind", "operands", "attributes"),
    [
        ((2, 6, 95, 90), "ReduceMean", [[2, 3]], {}),
        ((2, 38, 5, 9), "ReduceMax", [[1]], {}),
        ((1, 5, 70, 3), "ReduceMean", [[2]], {}),
        ((2, 6, 5, 9), "ReduceMean", [[0, 1, 2, 3]], {}),
        ((7, 900), "ReduceMin", [[1]], {}),
        ((1, 5, 20, 30), "MaxPool", [], LARGE_WINDOW),
        ((1, 5, 20, 30), "AveragePool", [], LARGE_WINDOW),
        ((1, 5, 20, 30), "AveragePool", [], {"kernel_shape": [20, 30]}),
        ((2, 640), "MatMul", [np.random.default_rng(0).normal(size=(640, 8))], {}),
    ],
)
def test_long_sums_of_every_form(shape, kind, operands, attributes, tmp_path):
    graph = graph_of(*shape)
    check_graph(graph, [graph.op(kind, "x", *operands, **attributes)], tmp_path)


def ladder(rungs):
    graph, x = graph_of(1, 8, 20, 12), "x"
    for _ in range(rungs):
        wide = graph.op("Conv", x, graph.normal(8, 8, 3, 3), pads=[1] * 4)
        x = graph.op("Add", x, graph.op("Mul", wide, graph.op("GlobalAveragePool", wide)))
    return graph, x


def test_small_levels_share_a_dispatch_only_where_groups_can_wait(tmp_path):
    graph, x = ladder(6)
    together, apart = (
        plan_of(graph, [x], tmp_path, replace(LARGE_GPU, waits=waits))[0]["steps"]
        for waits in (True, False)
    )
    assert 4 * len(together) < len(apart)
    assert not any("wait_for(" in text or "#extension" in text for text, _, _ in apart)


def levels_in_one_dispatch_agree(folder):
    graph, x = ladder(2)
    if context().tuning is SOFTWARE:
        context().limits = replace(context().limits, waits=True)
    model = load_model(graph.save(Path(folder) / "ladder.onnx", x))
    network = Networks(model, "glsl").at(tuple(graph.shape))
    for seed in range(30):
        tensor = np.random.default_rng(seed).normal(size=graph.shape).astype(np.float32)
        assert_agrees(network, model, tensor)


def test_levels_in_one_dispatch_agree_run_after_run(tmp_path):
    # llvmpipe gives up on a long wait, and with one thread it never has to wait.
    code = f"import test_kernels as t; t.levels_in_one_dispatch_agree({str(tmp_path)!r})"
    path = os.pathsep.join(sys.path)
    environment = os.environ | {"LP_NUM_THREADS": "1", "PYTHONPATH": path}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0


def test_half_precision_is_close_and_only_by_request(tmp_path, monkeypatch):
    graph = graph_of(1, 68, 12, 12)
    model = load_model(
        graph.save(tmp_path / "m.onnx", graph.op("Conv", "x", graph.normal(8, 68, 3, 3)))
    )
    monkeypatch.setattr(tiling, "_WORTH_HALVING", np.inf)
    if not context().limits.halves:  # the packing is tested, with the products in floats
        floats = "#define f16vec2 vec2\n#define unpackFloat2x16 unpackHalf2x16\n//"
        generated = ShaderSource.generated
        monkeypatch.setattr(context(), "limits", replace(context().limits, halves=True))
        monkeypatch.setattr(
            ShaderSource,
            "generated",
            lambda text, name: generated(text.replace("#extension", floats), name),
        )
    tensor = np.random.default_rng(0).normal(size=graph.shape).astype(np.float32)
    [expected] = reference(model.with_input(tensor.shape), tensor).values()
    full, half = (
        np.abs(next(iter(run(Networks(model, name).at(tensor.shape), tensor).values())) - expected)
        for name in ("glsl", "glsl-half")
    )
    assert full.max() < 2e-5 < half.max() < 2e-2


def test_programs_come_from_other_processes_and_any_failure_falls_back(tmp_path, monkeypatch):
    graph, x = ladder(1)
    monkeypatch.setattr(context(), "tuning", context().tuning._replace(compiles_apart=True))
    monkeypatch.setattr(backend, "_SMALL_MODEL_BYTES", 0)
    monkeypatch.setattr(backend, "_MOST_PRECOMPILERS", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Program, "_compile", lambda *_: pytest.fail("compiled in this process"))
        check_graph(graph, [x], tmp_path)

    text = "#version 430\nlayout(local_size_x = 3) in;\nvoid main() {}"
    with Precompilers(1) as precompilers:
        sound, broken, after = precompilers.binaries([text, "nonsense", "x"])
    assert sound
    assert not broken + after
    damaged = sound[:40] + bytes(len(sound) - 40)
    for binary in (sound, damaged, b"other format"):
        assert Program([ShaderSource.generated(text, "test")], binary).group_size == [3, 1, 1]


def test_a_network_that_the_driver_gets_wrong_is_never_used(tmp_path, monkeypatch):
    graph = graph_of(1, 8, 6, 6)
    scores = graph.op("Sigmoid", graph.op("Conv", "x", graph.normal(8, 8, 1, 1)))
    model, shape = load_model(graph.save(tmp_path / "m.onnx", scores)), tuple(graph.shape)
    monkeypatch.setenv("ENGINE_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(context(), "tuning", HARDWARE._replace(compiles_apart=False))
    monkeypatch.setattr(backend, "_SMALL_MODEL_BYTES", 0)
    with monkeypatch.context() as patch:
        generated = ShaderSource.generated
        patch.setattr(
            ShaderSource,
            "generated",
            lambda text, name: generated(text.replace("(-x, 80", "(x, 80"), name),
        )
        for _ in ("compiled", "from the cache"):
            with pytest.raises(EngineError, match="differs from ONNX Runtime's"):
                Networks(model, "glsl").at(shape)
        assert Networks(model).at(shape).backend != "glsl"
    assert Networks(model, "glsl").at(shape).backend == "glsl"
