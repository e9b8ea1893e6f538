"""Every bundled scene through play, render and the Python API, on inputs made for the purpose."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from common import ENGINE, SIZES, command, data_path, looped_video, row, timed
from engine import Run, Tree, context, load_scene
from engine.batch.batch import Batch
from engine.batch.plan import plan_jobs
from engine.batch.progress import ProgressDisplay
from engine.document.loader import find_scene
from engine.inference.cuda import cuda_problem
from engine.media.encoders import Encoding
from engine.run import clocks
from scenery import crowd

SCENES = ("face", "anonymize", "stickers", "autoframe")


def through_each_interface(scene, settings, pictures, video, count):
    """Milliseconds a frame. Launching is left out here, and timed apart."""
    with Tree(load_scene(scene, settings)) as tree:
        [api] = timed(
            lambda: tree.process(pictures[tree.frame_count % len(pictures)]),
            runs=min(count, 20),
            rounds=1,
        )
    began = time.perf_counter()
    with Run(load_scene(scene, settings | {"Source.source": video})) as run:
        run.play(clocks.FrameClock(), [lambda *_: context().finish()])
    played = time.perf_counter()
    batch = Batch(find_scene(scene), settings, Encoding("libx264"), overwrite=True)
    assert not batch.run(
        plan_jobs([str(video)], str(video.with_name("out.mp4"))), ProgressDisplay()
    ).failed
    rendered = time.perf_counter()
    return " / ".join(
        f"{ms:.1f}"
        for ms in (1000 * (played - began) / count, 1000 * (rendered - played) / count, api[0])
    )


def videos(folder, count):
    print("\nms a frame: play (unpaced) / render / Tree.process")
    row("Size", "Faces", "Backend", *SCENES)
    backends = [name for name in context().tuning.backends if name != "cuda" or not cuda_problem()]
    for label, size in SIZES.items():
        for faces in (0, 1, 500):
            pictures = [crowd(size, faces, n) for n in (0, 1, 2, 1)]
            video = looped_video(folder / "in.mp4", pictures, count)
            for backend in backends if (label, faces) == ("1080p", 1) else backends[:1]:
                settings = {"Detector.backend": backend}
                row(
                    label,
                    faces,
                    backend,
                    *(through_each_interface(s, settings, pictures, video, count) for s in SCENES),
                )


def photos(folder, most):
    rng, originals = np.random.default_rng(7), sorted(data_path("photos").iterdir())
    counts = (1, most // 10, most)
    for number in range(most):
        scale = rng.uniform(0.3, 1.5)
        photo = cv2.resize(
            cv2.imread(str(originals[number % len(originals)])), None, fx=scale, fy=scale
        )
        for count in (count for count in counts if number < count):
            (folder / str(count)).mkdir(exist_ok=True)
            cv2.imwrite(str(folder / str(count) / f"{number}.jpg"), photo[:, ::-1])
    print("\nengine render, whole command: seconds (peak MB)")
    row("Photos", *SCENES)
    for count in (1, *counts):  # the first round fills the shader caches
        results = [
            command(*ENGINE, "render", s, folder / str(count), "-o", folder / "out", "--overwrite")
            for s in SCENES
        ]
        row(count, *(f"{seconds:.2f} ({memory:.0f})" for seconds, memory in results))


def first_frame(scene, folder):
    """Seconds from starting the command to the end of its first frame."""
    (folder / "stamp.py").write_text(
        "from engine import Node, context\nclass Stamp(Node):\n"
        "    def render(self): context().finish(); print(flush=True)"
    )
    (folder / "s.yaml").write_text(
        f"version: 1\nroot: {{scene: {scene}, source: sample, children: [{{script: stamp.py}}]}}"
    )
    began = time.perf_counter()
    with subprocess.Popen(
        [*ENGINE, "play", folder / "s.yaml", "--headless", "--frames", "1"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        assert process.stdout.readline()
        return time.perf_counter() - began


def launches(folder):
    print("\nseconds, median of five")
    row("engine --help", f"{np.median([command(*ENGINE, '--help')[0] for _ in range(5)]):.2f}")
    for scene in SCENES:
        row(
            f"{scene}, launch to first frame",
            f"{np.median([first_frame(scene, folder) for _ in range(5)]):.2f}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["launches", "videos", "photos"])
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--photos", type=int, default=1000)
    options = parser.parse_args()
    print(context().renderer, sys.version.split()[0])
    with tempfile.TemporaryDirectory() as name:
        parts = {
            "launches": [launches],
            "videos": [videos, options.frames],
            "photos": [photos, options.photos],
        }
        for part, *arguments in map(parts.get, options.parts):
            part(Path(name), *arguments)


if __name__ == "__main__":
    main()
