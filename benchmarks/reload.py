"""From saving a file to the end of the first frame that shows the change, playing at 30 fps."""

import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from common import row
from engine import Run, context
from engine.document.document import Document
from engine.preview.session import Session
from engine.run import clocks

TEXTS = {
    "scene.yaml": "version: 1\nroot:\n  scene: face\n  source: sample\n  children:\n"
    "  - {type: ShaderNode, shader: a.frag}\n  - {script: a.py}\n"
    "  - {type: SpriteNode, texture: a.png, rotation: NUMBER}\n",
    "a.frag": '#include "engine/effect.glsl"\nvoid main() { COLOR.r += NUMBER.0 / 1e9; }',
    "a.py": "from engine import Node\nclass A(Node):\n    number = NUMBER\n",
}


def save(path):
    number = time.time_ns() % 10**6  # new each time, so that no shader cache has it
    if path.name in TEXTS:
        path.write_text(TEXTS[path.name].replace("NUMBER", str(number)))
    else:
        Image.new("RGB", (512, 512), number).save(path)


def main():
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name, file) for file in (*TEXTS, "a.png")]
        for file in files:
            save(file)
        clock = clocks.WallClock(drop_late=True)
        document = Document(files[0])
        with Run(document.first_root, interactive=True) as run:
            reloader = Session(run, clock, document).reloader

            def frame():
                run.play(clock, [lambda *_: context().finish()], 1)
                return reloader.poll()

            for file in files:
                waits = []
                for _ in range(10):
                    for _ in range(5):
                        frame()
                    save(file)
                    began = time.perf_counter()
                    while not frame():
                        pass
                    frame()
                    waits.append(1000 * (time.perf_counter() - began))
                assert not (reloader.problems or run.tree.errors)
                row(file.name, f"{np.median(waits):.0f} ms", f"at most {max(waits):.0f} ms")


if __name__ == "__main__":
    main()
