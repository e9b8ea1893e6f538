"""A long run with reloads, resizes and source changes: does anything grow or stutter?"""

import argparse
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import psutil

from common import looped_video, row, street
from engine import Run, context, live_objects
from engine.document.document import Document
from engine.gpu.api import gl
from engine.preview.session import Session
from engine.run import clocks

SCENE = """version: 1
root:
  scene: face
  source: sample
  children:
    - {name: Tint, type: ShaderNode, shader: tint.frag, over: faces, detections_from: ../Detector}
    - {name: Mine, script: mine.py, speed: NUMBER}
"""
FILES = {
    "scene.yaml": SCENE,
    "tint.frag": '#include "engine/effect.glsl"\nvoid main() { COLOR = vec4(NUMBER / 1e4); }\n',
    "mine.py": "from engine import *\nclass Mine(Node):\n    speed: float = export(0.0)\n"
    "    def start(self): self.held = Buffer(1000 + NUMBER)\n",
}
FRAMES_BETWEEN_CHANGES = 1000
FREE_GPU_MEMORY_KB = 0x9049


def gpu_megabytes_free():
    if "GL_NVX_gpu_memory_info" not in context().extensions:
        return "?"
    free = np.zeros(4, np.int32)
    gl.glGetIntegerv(FREE_GPU_MEMORY_KB, free)
    return free[0] // 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=200_000)
    frames = parser.parse_args().frames
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in FILES.items():
            (folder / file).write_text(text.replace("NUMBER", "0"))
        sources = [
            looped_video(folder / f"{w}.mp4", street((w, h)), 2000)
            for w, h in ((640, 360), (360, 480))
        ]
        cv2.imwrite(str(folder / "still.jpg"), street((1920, 1080), 1)[0])
        sources += [folder / "still.jpg", "sample"]
        document = Document(folder / "scene.yaml")
        with Run(document.first_root, interactive=True) as run:
            session = Session(run, clocks.WallClock(False), document)
            soak(session, folder, sources, frames)


def soak(session, folder, sources, frames):
    process, stamps, times = psutil.Process(), [], []

    def after_frame(*_):
        session.after_frame(True)
        context().finish()
        stamps.append(time.perf_counter())

    print(context().renderer)
    row(
        "Frames",
        "Host MB",
        "GPU MB free",
        "GL objects",
        "Threads",
        "Median ms",
        "99th percentile ms",
    )
    rounds = frames // FRAMES_BETWEEN_CHANGES
    for number in range(1, rounds + 1):
        file = list(FILES)[number % len(FILES)]
        (folder / file).write_text(FILES[file].replace("NUMBER", str(number)))
        session.play_file(str(sources[number % len(sources)]))
        stamps[:] = [time.perf_counter()]
        session.run.play(clocks.FrameClock(), [after_frame], FRAMES_BETWEEN_CHANGES)
        assert not session.problems, session.problems
        times.extend(np.diff(stamps) * 1000)
        if number % (max(rounds // 20, 1) * len(sources)) == 0:  # always on the same source
            held = (
                process.memory_info().rss >> 20,
                gpu_megabytes_free(),
                sum(live_objects().values()),
            )
            spread = (f"{ms:.2f}" for ms in np.percentile(times, [50, 99]))
            row(number * FRAMES_BETWEEN_CHANGES, *held, process.num_threads(), *spread)
            times.clear()


if __name__ == "__main__":
    main()
