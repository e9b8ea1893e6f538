"""The tracker beside the raw detector: jitter, lag, id switches, and the cost of a crowd."""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np

from common import FRAMES, looped_video, show, stepper, timed
from engine import Tree, context, load_scene
from engine.gpu.tuning import SOFTWARE
from engine.run.detections_output import final_records
from peers import has_cuda
from scenery import crowd, staged

SIZE = (640, 360)
rng = np.random.default_rng(0)


def follow(pictures):
    """Each frame's faces from the detector, and from the tracker."""
    with Tree(load_scene("stickers")) as tree:
        for picture in pictures:
            noisy = np.clip(picture + rng.normal(0, 6, picture.shape), 0, 255).astype(np.uint8)
            tracked = tree.process(noisy).faces
            yield tree.root.get_node("Detector").faces, tracked


def quality():
    still = np.array(
        [
            [faces[0].box for faces in pair]
            for pair in follow([staged(SIZE, [(0, 250, 90)], 160)] * 300)
        ]
    )
    raw, smooth = np.diff(still[30:], axis=0).std(axis=(0, 2))
    print(
        f"jitter between frames: detector {raw:.3f} px, tracker "
        f"{smooth:.3f} px, {raw / smooth:.1f}× less"
    )
    for speed in (1, 4, 12):
        xs = np.round(250 + 200 * np.sin(np.arange(200) * speed / 200)).astype(int)
        pairs = follow(staged(SIZE, [(0, x, 90)], 160) for x in xs)
        behind = np.array([raw[0].center[0] - tracked[0].center[0] for raw, tracked in pairs])[1:]
        print(
            f"lag at up to {speed} px a frame: "
            f"{behind @ np.diff(xs) / (np.diff(xs) ** 2).sum():.2f} frames"
        )
    switches = 0
    for speed, drop in itertools.product((2, 4, 8), (0, 20, 50)):
        steps = range(0, 400, speed)
        results = list(
            follow(staged(SIZE, [(0, 50 + n, 90), (1, 450 - n, 90 + drop)], 140) for n in steps)
        )
        first, last = (
            [face.id for face in sorted(results[n][1], key=lambda f: f.center)] for n in (0, -1)
        )
        switches += first != last[::-1]
    print(f"crossings with an id switch: {switches} of 9")


def cost():
    """A whole 1080p frame of `anonymize`, from decoded YUV to finished."""
    with tempfile.TemporaryDirectory() as folder:
        pictures = [crowd((1920, 1080), 500, n) for n in (0, 1, 2, 3, 2, 1)]
        video = looped_video(Path(folder, "crowd.mp4"), pictures, FRAMES)
        for label, on in (("detected, tracked and masked", True), ("detected only", False)):
            run = stepper(
                "anonymize", {"Tracker.enabled": on, "Mask.enabled": on}, video, staged=True
            )
            [figures] = timed(run, runs=30 if context().tuning is SOFTWARE else 300)
            print(f"{len(final_records(run.tree))} faces {label}: {show(figures)} ms")


if __name__ == "__main__":
    print(context().renderer)
    if "--crowd-only" not in sys.argv:
        quality()
    cost()
    if has_cuda():  # a data-centre card slows down under a light load, unless CUDA holds it
        from cuda.bindings import runtime

        runtime.cudaFree(0)
        print("with a CUDA context open:")
        cost()
