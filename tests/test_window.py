"""The real window, under Xvfb."""

import numpy as np
import pytest
from PIL import Image

from desktop import ProbedWindow, Window, until
from helpers import decoded, engine, exact_rgb, make_video, rgb, write

MESA = "/usr/share/glvnd/egl_vendor.d/50_mesa.json"
BACKDROP = (14, 14, 19)
SHADER = """#include "engine/effect.glsl"
uniform float red = 0.0;  // min=0 max=1
void main() { COLOR = vec4(red, 0.0, float(UV.x < 0.5), 1.0); }
"""
LISTENER = """
    from engine import Node

    class Listener(Node):
        def input(self, event):
            if event.kind in ("mouse_down", "key_down"):
                with open("events", "a") as file:
                    print(event.key or event.button, *map(round, event.position), file=file)
            assert event.key != "x"
"""
SCENE = """\
version: 1
root:
  name: Source
  type: SourceNode
  source: still.png
  children:
    - {name: Paint, type: ShaderNode, shader: paint.frag}  # mine
    - {script: listener.py}
"""


@pytest.fixture
def folder(tmp_path):
    Image.new("RGB", (200, 200)).save(tmp_path / "still.png")
    write(tmp_path / "paint.frag", SHADER)
    write(tmp_path / "listener.py", LISTENER)
    write(tmp_path / "scene.yaml", SCENE)
    return tmp_path


def last_event(folder):
    return (folder / "events").exists() and (folder / "events").read_text().splitlines()[-1]


def test_the_picture_keeps_its_aspect_and_input_is_in_its_pixels(display, folder):
    with Window(display, folder, "scene.yaml") as window:
        window.wait_for(285, 360, (0, 0, 255))
        assert window.shows(275, 360, BACKDROP)
        window.click(280 + 180, 540)
        until(lambda: last_event(folder) == "left 50 150")
        window.xdo("windowsize", window.id, 400, 800)
        window.wait_for(5, 205, (0, 0, 255))
        assert window.shows(5, 195, BACKDROP)
        window.slowly("key m")
        window.wait_for(395, 400, (0, 0, 255))
        window.click(20, 240)
        until(lambda: last_event(folder) == "left 190 20")
        window.slowly("key x")
        until(lambda: "listener.py:8" in window.log)
        window.wait_for(395, 590, (0, 0, 255))
        window.slowly("key Escape")
        assert window.process.wait(10) == 1


def test_drag_a_slider_save_then_break_a_shader_and_mend_it(display, folder):
    with ProbedWindow(display, folder, "scene.yaml") as window:
        window.wait_for(700, 360, (0, 0, 0))
        window.keys("Tab")
        window.drag(window.find("red/value", 0.1), window.find("red/value", 1.05))
        window.wait_for(1000, 360, (255, 0, 0))
        window.slowly("key ctrl+z")  # the whole drag is one step
        window.wait_for(1000, 360, (0, 0, 0))
        window.slowly("key ctrl+shift+z")
        window.wait_for(1000, 360, (255, 0, 0))
        window.slowly("key ctrl+s", "key s", "key r", "key space", "key r")
        until(lambda: window.log.count("saved") == 3)
        assert (folder / "scene.yaml").read_text() == SCENE.replace("frag}", "frag, red: 1.0}")
        write(folder / "paint.frag", SHADER.replace("0.0, float", "nope, float"))
        until(lambda: "paint.frag:3:" in window.log)
        until(
            lambda: (
                (np.asarray(window.grab())[60:110, 380:900] == (255, 133, 145)).all(axis=2).any()
            )
        )
        assert window.shows(1000, 360, (255, 0, 0))
        write(folder / "paint.frag", SHADER.replace("0.0, float", "1.0, float"))
        window.wait_for(1000, 360, (255, 255, 0))
        window.press((window.find("Switch")[0], window.find("Paint")[1]))
        window.wait_for(1000, 360, (0, 0, 0))
    assert window.process.returncode == 0
    expected = np.repeat([[(255, 0, 255), (255, 0, 0)]], 100, axis=1).repeat(200, axis=0)
    assert np.array_equal(rgb(next(folder.glob("scene-*.png"))), expected)
    assert np.abs(exact_rgb(decoded(next(folder.glob("scene-*.mp4")))[-1]) - expected).mean() < 3


def test_pause_step_seek_help_and_full_screen(display, plain, tmp_path):
    frames = [np.full((36, 64, 3), 20 * (n // 25), np.uint8) for n in range(250)]
    with ProbedWindow(
        display, tmp_path, plain, "--source", make_video(tmp_path / "v.mp4", frames)
    ) as window:
        window.slowly("key space", "key Tab")
        window.wait_for(5, 700, (25, 24, 36))
        window.press(window.find("seek", 0.995))
        window.wait_for(800, 200, (180, 180, 180))
        window.slowly("key Left", "key Tab")
        window.wait_for(5, 700, (80, 80, 80))
        window.slowly("key period")
        window.wait_for(5, 700, (100, 100, 100))
        window.slowly("key h")
        until(lambda: not window.shows(640, 360, (100, 100, 100)))
        window.slowly("key Escape", "key f")
        window.wait_for(1390, 450, (100, 100, 100))


def test_a_dropped_file_is_played(plain, tmp_path):
    from engine import Run
    from engine.document.document import Document
    from engine.preview.window import Preview
    from engine.run import clocks

    Image.new("RGB", (30, 20)).save(tmp_path / "a b.png")
    document = Document(plain)
    with Run(document.first_root, interactive=True) as run:
        preview = Preview(run, clocks.WallClock(False), document)
        for name, size in (("a b.png", (30, 20)), ("gone.png", (30, 20))):
            preview.on_file_drop(0, 0, [str(tmp_path / name)])
            run.play(clocks.FrameClock(), [], 1)
            assert run.tree.picture.size == size
        assert "there is no file" in preview.session.message


def test_no_display_and_old_gl_say_what_to_do(plain):
    assert "--headless" in engine("play", plain, status=1, env={"DISPLAY": ""})
    old_mesa = {"MESA_GL_VERSION_OVERRIDE": "3.3", "__EGL_VENDOR_LIBRARY_FILENAMES": MESA}
    for command in (("play", plain, "--headless"), ("doctor",)):
        output = engine(*command, status=1, env=old_mesa)
        assert "OpenGL 4.3" in output
        assert "Install or update the graphics driver" in output


def test_the_window_answers_during_a_compilation_and_keeps_its_input(display, tmp_path):
    script = """
        from concurrent.futures import ThreadPoolExecutor
        from pathlib import Path
        import time
        from engine import Node, context

        def compile():
            while not Path("done").exists():
                time.sleep(0.02)

        class Slow(Node):
            def update(self, dt):
                if not Path("done").exists():
                    context().window.push_handlers(on_resize=lambda *_: Path("resized").touch())
                    context().wait_for(ThreadPoolExecutor().submit(compile), "Compiling")

            def input(self, event):
                if event.key == "j":
                    Path("key").write_text(str(Path("done").exists()))
    """
    write(tmp_path / "slow.py", script)
    write(tmp_path / "scene.yaml", "version: 1\nroot: {name: A, script: slow.py}")
    with Window(display, tmp_path, "scene.yaml") as window:
        until(lambda: "Compiling" in window.xdo("getwindowname", window.id))
        window.xdo("key", "j")
        (tmp_path / "resized").unlink(missing_ok=True)
        window.xdo("windowsize", window.id, 700, 500)
        until((tmp_path / "resized").exists)
        (tmp_path / "done").touch()
        assert (
            until(lambda: (tmp_path / "key").exists() and (tmp_path / "key").read_text()) == "True"
        )
        assert "Compiling" not in window.xdo("getwindowname", window.id)
