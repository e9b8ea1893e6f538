"""A frame of mesh.yaml with expressions, from decoded to painted: 1080p on a GPU, else 720p.

MediaPipe is timed beside it if MEDIAPIPE_PYTHON names a Python that has mediapipe 0.10.21.
"""

import os
import pickle
import subprocess
import tempfile
import time
from itertools import islice
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from common import FRAMES, data_path, looped_video, row, show, stepper, timed
from engine import Node, Run, context
from engine_nodes.mesh import meshes_for


class AsksForExpressions(Node):
    """As a shader that reads them does."""

    def render(self):
        meshes_for(self).expressions()


def ask_mediapipe(pictures, faces, rate):
    return run_mediapipe([(pictures, faces, rate)])[0]


def run_mediapipe(jobs):
    request = [([(*p.shape[:2], p.tobytes()) for p in pictures], *more) for pictures, *more in jobs]
    command = [os.environ["MEDIAPIPE_PYTHON"], Path(__file__).with_name("mediapipe_peer.py")]
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        command, input=pickle.dumps(request), capture_output=True, env=environment, check=False
    )
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return pickle.loads(done.stdout)


def talking_heads(size, across, down):
    with av.open(str(data_path("video/carphone.mp4"))) as file:
        frames = [frame.to_image() for frame in islice(file.decode(video=0), FRAMES)]
    cell, part = (size[0] // across, size[1] // down), (45, 15, 135, 115)
    tiles = (
        ImageOps.fit(each.crop(part) if across > 1 else each, cell, Image.BILINEAR)
        for each in frames
    )
    return [np.tile(tile, (down, across, 1)) for tile in tiles]


def engine_run(video, window):
    run = stepper("mesh", {}, video, staged=True)
    run.tree.root.get_node("%Mesh").add_child(AsksForExpressions())
    if window:  # which does not wait for the number of faces
        run.tree.services[Run] = Run(Node(), interactive=True)
    run.prepare()
    run()
    return run


def main():
    on_gpu = context().tuning.own_memory
    size, runs = ((1920, 1080), 300) if on_gpu else ((1280, 720), 60)
    print(f"{context().renderer}, {size[0]}×{size[1]}; ms, median (99th percentile)")
    row("Meshes", "Start, s", "Window", "Render", "MediaPipe", "Its meshes", "Ratio")
    for across, down in ((1, 1), (4, 2)):
        pictures = talking_heads(size, across, down)
        with tempfile.TemporaryDirectory() as folder:
            video, began = looped_video(Path(folder, "a.mp4"), pictures, FRAMES), time.monotonic()
            steps = [engine_run(video, window) for window in (True, False)]
            start = time.monotonic() - began
        figures = timed(*steps, runs=runs)
        meshes = sum(face.mesh is not None for face in steps[0].tree.root.get_node("%Mesh").faces)
        peer = ["", "", ""]
        if "MEDIAPIPE_PYTHON" in os.environ:
            answers = ask_mediapipe(pictures, across * down, 30)[4:]
            theirs = np.percentile([1000 * seconds for seconds, _ in answers], [50, 99])
            peer = [show(theirs), len(answers[-1][1]), f"{theirs[0] / figures[0][0]:.1f}×"]
        row(meshes, f"{start:.1f}", *map(show, figures), *peer)
        for step in steps:
            step.tree.close()


if __name__ == "__main__":
    main()
