"""Frames of a drag and its undo among 1,000 sprites, beside just playing. It needs a display."""

import tempfile
import time
from pathlib import Path

import numpy as np

from common import row
from engine import Run, context
from engine.document.document import Document
from engine.gpu.context import open_context
from engine.preview.window import Preview
from engine.run.clocks import FrameClock, WallClock

SPRITE = """\
    - name: Crown{}
      type: SpriteNode
      texture: crown.png
      size: [30, 20]
      position: [{}, {}]
"""


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.yaml")
        sprites = (SPRITE.format(n, 16 + n % 40 * 32, 14 + n // 40 * 28) for n in range(1000))
        path.write_text("version: 1\nroot:\n  name: Scene\n  children:\n" + "".join(sprites))
        document = Document(path)
        open_context("Facestage")
        with (
            Run(document.first_root, interactive=True) as run,
            Preview(run, WallClock(False), document) as preview,
        ):
            measure(run, preview)


def measure(run, preview):
    window, session, clock, times = context().window, preview.session, FrameClock(), {}
    sprite = run.tree.root.children[500]

    def frame(name="", action=int):
        began = time.thread_time()  # a software renderer's own threads are left out
        action()
        run.play(clock, [preview, lambda *_: context().finish()], 1)
        times.setdefault(name, []).append(1000 * (time.thread_time() - began))

    def mouse(event, step, *rest):
        x, y, _ = preview.view @ (*start, 1)
        return lambda: window.dispatch_event(event, x + step, window.height - y, *rest)

    window._enable_event_queue = False
    start = sprite.position
    for _ in range(5):
        session.inspecting = False
        for name in ["", *["playing, no editor"] * 6]:
            frame(name)
        session.inspecting = True
        frame()
        frame("picking a sprite", mouse("on_mouse_press", 0, 1, 0))
        for step in range(4, 40, 3):
            frame("dragging it", mouse("on_mouse_drag", step, 3, 0, 1, 0))
        frame("letting go", mouse("on_mouse_release", step, 1, 0))
        assert session.document.modified and sprite.position != start
        frame("undo", session.undo)
        frame("duplicate", preview.editor.duplicate)
        frame("undo of that", session.undo)
    del times[""]
    peer = np.median(times["playing, no editor"])
    for name, spent in times.items():
        row(name, f"{np.median(spent):.0f} ms", f"{np.median(spent) / peer:.2f}×")


if __name__ == "__main__":
    main()
