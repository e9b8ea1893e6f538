"""Clips where it is known who is where, and what a scene leaves showing of each of them.

The boxes are model-labelled, by YuNet on the clean frames.
"""

from functools import cache

import cv2
import numpy as np
from PIL import Image

from common import data_path
from engine import Run, Tree, load_scene
from engine.batch.plan import Job
from engine.batch.renderer import open_input
from engine.run.clocks import FrameClock
from engine_nodes.detector import FaceDetectorNode
from hardship import read_frames


@cache
def shot(name, *people):
    """Each frame, with a box for each of these people from left to right."""
    result = []
    with Tree(FaceDetectorNode(model="yunet", threshold=0.5)) as tree:
        for picture in read_frames(data_path(f"video/{name}")):
            best = sorted(tree.process(picture).faces, key=lambda face: -face.score)[: len(people)]
            boxes = sorted(face.box for face in best)
            result.append((picture, dict(zip(people, boxes, strict=False))))
    return result


def actors():
    return (
        shot("two_people.mp4", "woman", "man"),
        shot("man.mp4", "man"),
        shot("woman.mp4", "woman"),
    )


def photo(path, frame):
    Image.fromarray(frame[0]).save(path)
    return path


def with_face_of(body, donor):
    """The donor's face alone on another's head, so that nothing else in the picture changes."""
    (picture, places), (source, faces) = body, donor
    [box], [(name, taken)] = places.values(), faces.items()
    x1, y1, x2, y2 = np.round(box).astype(int)
    left, top, right, bottom = np.round(taken).astype(int).clip(0)
    face = cv2.resize(source[top:bottom, left:right], (x2 - x1, y2 - y1))
    picture = picture.copy()
    picture[y1:y2, x1:x2] = face
    return picture, {name: box}


def taking_turns(first, second, seed, longest=8):
    """Turns as short as one frame."""
    rng, count = np.random.default_rng(seed), min(len(first), len(second))
    turns = np.repeat(np.arange(count) % 2, [8, 1, *rng.integers(1, longest, count - 2)])
    return [(first, second)[turn][n] for n, turn in enumerate(turns[:count])]


def dissolve(first, second, length):
    """A person counts as present while they make up over a third of the picture."""
    result, start = [], (min(len(first), len(second)) - length) // 2
    for number, ((a, before), (b, after)) in enumerate(zip(first, second, strict=False)):
        share = np.clip((number - start) / length, 0, 1)
        present = (before if share < 2 / 3 else {}) | (after if share > 1 / 3 else {})
        result.append((cv2.addWeighted(a, 1 - share, b, share, 0), present))
    return result


def covered(coverage, box):
    """The share of a face's oval that is under a mask."""
    x1, y1, x2, y2 = box
    down, across = np.ogrid[: coverage.shape[0], : coverage.shape[1]]
    radius = np.hypot((2 * across + 1 - x1 - x2) / (x2 - x1), (2 * down + 1 - y1 - y2) / (y2 - y1))
    return coverage[radius <= 1].mean()


def rendered(video, settings, look, scene="anonymize"):
    """What `look(picture)` gives for each frame of a render, and the finished run."""
    seen, feed = [], open_input(Job(video, video, video.name))
    with Run(load_scene(scene, settings), feed) as run:
        run.play(FrameClock(), [lambda tree, new: seen.append(look(tree.picture))])
    return seen, run


def coverages(frames, settings, video=None, rate=12):
    """Of a render of `video`, which holds these frames, or else live."""
    if video:
        return rendered(video, settings, lambda picture: picture.coverage())[0]
    with Tree(load_scene("anonymize", settings)) as tree:
        return [tree.process(each, 1 / rate) and tree.picture.coverage() for each, _ in frames]


def showing(frames, masks):
    """For each person, whether they show in each frame that they are in."""
    result = {}
    for (_, places), coverage in zip(frames, masks, strict=True):
        for name, box in places.items():
            result.setdefault(name, []).append(bool(covered(coverage, box) < 0.9))
    return result
