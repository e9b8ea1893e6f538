"""The OpenGL layer, as a custom node uses it."""

import gc
import random
import subprocess
import sys

import numpy as np
import pytest

from engine import (
    AppendBuffer,
    Buffer,
    ComputeProgram,
    DispatchArguments,
    DrawProgram,
    EngineError,
    GpuTimer,
    Texture,
    Tree,
    context,
    live_objects,
    load_scene,
    load_source,
)
from engine.gpu.api import calls_that_keep_the_gil, gl
from engine.gpu.chain import DispatchChain
from engine.gpu.source import ShaderSource
from engine.gpu.transfer import Download, StagedPlanes, staging_pool, upload
from helpers import ROOT, noise, write
from test_scene_files import mutated
from toy_models import with_red_squares

EVENS = """
    layout(local_size_x = 64) in;
    layout(std430) buffer Items { uint count; uint spare[3]; uint items[]; };
    uniform uint below;
    uniform uint step_size = 2u;
    uniform mat2 turn;
    void main() {
        uint n = gl_GlobalInvocationID.x;
        if (n < below && n % step_size == 0u)
            items[atomicAdd(count, 1u)] = n + uint((turn * vec2(0, 1)).x);
    }
"""


def test_append_buffers_and_inputs_by_name(tmp_path):
    path, items = write(tmp_path / "evens.comp", EVENS), AppendBuffer(np.uint32, 100)
    threes, twos = ComputeProgram(path), ComputeProgram(path)  # they share one GL program
    threes.run(10, Items=items, below=10, step_size=3, turn=np.array([[0, 100], [0, 0]]))
    assert sorted(items.read_items()) == [100, 103, 106, 109]
    items.clear()
    twos.run(100, Items=items, below=7)
    assert sorted(items.read_items()) == [0, 2, 4, 6]
    groups, more = DispatchArguments(), AppendBuffer(np.uint32, 200)
    groups.copy_count(items)
    twos.run_indirect(groups, Items=more, below=999)
    assert len(more.read_items()) == 4 * 64 // 2


def test_a_barrier_parts_a_draw_from_the_next_dispatch(tmp_path, monkeypatch):
    text = "#version 430\nlayout(local_size_x = 1) in; void main() {}"
    idle, chain = (
        ComputeProgram(write(tmp_path / "i.comp", text)),
        DispatchChain([(text, 1, 1)], []),
    )
    copier = DrawProgram("engine/draw/whole.vert", "engine/draw/whole.frag")
    calls = []
    for name in ("glMemoryBarrier", "glDispatchCompute", "glDispatchComputeIndirect"):
        monkeypatch.setattr(gl, name, lambda *_, name=name: calls.append("Barrier" in name))
    for dispatch in (
        lambda: idle.run(1),
        lambda: idle.run_indirect(DispatchArguments()),
        chain.run,
    ):
        copier.draw(Texture(1, 1), image=Texture(1, 1))
        for barriers in (1, 0):
            calls.clear()
            dispatch()
            assert calls.index(False) == barriers


def test_uniform_arrays_keep_their_defaults_and_may_be_partly_used(tmp_path):
    text = """layout(local_size_x = 1) in;
        buffer Out { float sum; };
        uniform float w[4] = float[](1.0, 2.0, 3.0, 4.0);
        void main() { sum = 10.0 * w[0] + w[1]; }"""
    path, out = write(tmp_path / "w.comp", text), Buffer(4)
    first, second = ComputeProgram(path), ComputeProgram(path)
    first.run(1, Out=out, w=[7, 8, 9, 9])
    assert out.read()[0] == 78
    second.run(1, Out=out)
    assert out.read()[0] == 12


def test_wrong_inputs_are_named(tmp_path):
    program = ComputeProgram(write(tmp_path / "evens.comp", EVENS))
    with pytest.raises(EngineError, match="no input named 'bellow'; did you mean 'below'"):
        program.run(1, bellow=1)
    with pytest.raises(EngineError, match="nothing was given for 'Items'"):
        program.run(1)
    with pytest.raises(EngineError, match="wrong value for 'turn': it takes 4 numbers, not 3"):
        program.run(1, Items=Buffer(64), turn=(1, 2, 3))
    with pytest.raises(EngineError, match="not in a buffer of 8"):
        Buffer(8).write(np.zeros(3, np.float32))
    with pytest.raises(EngineError, match="outside this GPU's limit"):
        Texture(10**6, 1)


def test_a_new_buffer_keeps_what_is_written_first():
    for size in (16, 4096, 1 << 20):
        buffer, values = Buffer(size), np.arange(size // 8, dtype=np.float32)
        buffer.write(values)
        assert np.array_equal(buffer.read(), np.concatenate([values, 0 * values]))


def test_errors_name_the_users_file_and_line(tmp_path):
    write(tmp_path / "lib" / "a.glsl", "/* größe\n */\nfloat f() { return nope; }\n")
    main = write(
        tmp_path / "m.comp",
        '#version 430\n#include "lib/a.glsl"\n#include '
        '"lib\\a.glsl"\nlayout(local_size_x=1) in;\nvoid main() {}',
    )
    with pytest.raises(EngineError, match=r"lib/a\.glsl:3: .*nope"):
        ComputeProgram(main)
    with pytest.raises(EngineError, match=r"m\.comp:2: cannot include .*gone\.glsl"):
        ComputeProgram(write(main, '// #include "no"\n#include "gone.glsl"'))


@pytest.mark.parametrize("log", ["0:2(5): error: x", "0(2) : error C1008: x", "ERROR: 0:2: x"])
def test_each_drivers_log_is_understood(log):
    assert ShaderSource(["a", "b"], ["one:1", "two:7"]).explain(log).startswith("two:7: ")


def test_defines_cannot_carry_code(tmp_path):
    with pytest.raises(EngineError, match="a define is a name and a number"):
        load_source(write(tmp_path / "a.comp", ""), {"X": "1\nvoid main() {}"})


def test_includes_are_bounded(tmp_path):
    for number in range(120):
        write(tmp_path / f"{number}.glsl", f'#include "{number + 1}.glsl"\n#include "0.glsl"\n' * 2)
    with pytest.raises(EngineError, match="limit of 100 includes"):
        load_source(tmp_path / "0.glsl")


def test_fuzzed_shaders_are_read_or_refused(tmp_path):
    from engine_nodes.uniforms import uniform_properties

    rng, original, read = random.Random(2), (ROOT / "assets/project/spotlight.frag").read_text(), 0
    pieces = [
        *'"<>#/*\\\n\r\0(),;=',
        "",
        "/*",
        "*/",
        '\n#include "f.frag"\n',
        "\n#include ",
        "\n#version 9",
        "é",
        "uniform int ",
        "1e999",
        "min=.",
    ]
    for _ in range(1000):
        (tmp_path / "f.frag").write_text(mutated(original, rng, pieces))
        try:
            source = load_source(tmp_path / "f.frag")
            list(uniform_properties(source.files))
        except EngineError as error:
            assert "f.frag:" in str(error)
        else:
            assert source.text.isascii()
            assert len(source.lines) == len(source.origins)
            read += 1
    assert read > 300


def test_timers_measure_work(tmp_path):
    timer, program = GpuTimer(), ComputeProgram(write(tmp_path / "evens.comp", EVENS))
    for _ in range(6):
        with timer:
            program.run(100_000, Items=AppendBuffer(np.uint32, 50_000), below=100_000)
    context().finish()
    assert timer.seconds > 0


def test_staged_frames_never_mix(monkeypatch):
    monkeypatch.setattr(staging_pool(), "usable", True)
    texture, waiting = Texture(33, 17), []
    for number in range(40):
        pixels = np.dstack([noise(33, 17, number), np.full((17, 33), number, np.uint8)])
        upload(texture, staging_pool().stage((pixels,)))
        waiting.append((pixels, Download([texture])))
        del waiting[: -(3 if number < 10 else 30)]  # later, more are held than the pool has
        assert all(np.array_equal(download.take()[0], sent) for sent, download in waiting)
    assert isinstance(waiting[0][1].take(), StagedPlanes)


def test_the_decoders_thread_finds_a_buffer_for_each_frame(monkeypatch):
    monkeypatch.setattr(staging_pool(), "usable", True)
    texture, planes = Texture(64, 64), (np.zeros((64, 64, 4), np.uint8),)
    gc.collect()
    upload(texture, planes)
    for _ in range(50):
        staged = staging_pool().stage(planes)
        assert isinstance(staged, StagedPlanes)
        upload(texture, staged)


def test_calls_that_keep_the_gil_draw_the_same(spotter, each_conversion, monkeypatch):
    def draw():
        with Tree(
            load_scene("face", {"Detector.model": spotter, "Detector.backend": "glsl"})
        ) as tree:
            return tree.process(with_red_squares((160, 120), [(20, 20)], 16))

    expected = draw()
    for name, call in calls_that_keep_the_gil().items():
        monkeypatch.setattr(gl, name, call)
    image, faces = draw()
    assert len(faces) == 1
    np.testing.assert_array_equal(image, expected.image)


def test_dropped_objects_are_freed():
    before = live_objects().get("Texture", 0)
    texture = Texture(8, 8)
    texture.resize(9, 9)
    assert live_objects()["Texture"] <= before + 1
    del texture
    assert live_objects().get("Texture", 0) <= before


def test_running_out_of_gpu_memory_is_an_error(monkeypatch):
    from engine.gpu.api import gl

    monkeypatch.setattr(gl, "glGetError", lambda: gl.GL_OUT_OF_MEMORY)
    with pytest.raises(EngineError, match="no memory left for a 64×64 picture"):
        Texture(64, 64)


def test_no_gl_objects_are_left_on_exit(spotter, backend):
    script = f"""
from engine import *
from engine.run import clocks
device = context()
for scene in ("face", "anonymize", "stickers"):
    settings = {{"Source.source": "sample", "Detector.model": {str(spotter)!r},
                "Detector.backend": {backend!r}}}
    with Run(load_scene(scene, settings)) as run:
        run.play(clocks.FrameClock(), [], 2)
        assert live_objects()["Texture"]
    assert set(live_objects()) <= {{"Buffer", "Program", "Staging"}}  # of the kept networks
device.close()
assert not +device.live, device.live
"""
    subprocess.run([sys.executable, "-c", script], check=True)
