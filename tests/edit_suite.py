"""Small clips in which red squares are faces, and a scene that hides them."""

import hashlib

import numpy as np

from helpers import decoded, exact_rgb, make_video, scene_with, write
from toy_models import with_red_squares

SIZE = (160, 120)


def hiding(spotter, mask=""):
    mask = f"{{name: Mask, type: FaceMaskNode, mode: solid, {mask}}}"
    tracker = f"{{name: Tracker, type: FaceTrackerNode, memory: 0.4, children: [{mask}]}}"
    detector = f"name: Detector, type: FaceDetectorNode, model: {spotter}, backend: cpu"
    return f"{{{detector}, children: [{tracker}]}}"


def anonymiser(folder, spotter, mask=""):
    return scene_with(folder, hiding(spotter, mask))


def squares(path, corners, **options):
    """`corners` has a list for each frame."""
    return make_video(path, [with_red_squares(SIZE, each, 16) for each in corners], **options)


def black_at(path, x, y):
    """The numbers of the frames that are black there. Each may be a function of that number."""
    at = [value if callable(value) else lambda _, value=value: value for value in (x, y)]
    frames = enumerate(map(exact_rgb, decoded(path)))
    return [n for n, frame in frames if np.max(frame[round(at[1](n)), round(at[0](n))]) < 25]


def corrections_for(video, text):
    digest = hashlib.sha256(video.read_bytes()).hexdigest()[:16]
    head = f"version: 1\nfootage: {digest}\ncorrections:\n"
    return write(video.with_suffix(".yaml"), head + text.lstrip("\n"))
