"""The mesh, pose and expressions beside MediaPipe's, on the photos and the clips.

MEDIAPIPE_PYTHON names a Python that has mediapipe 0.10.21.
"""

from itertools import islice

import av
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from common import data_path, row
from engine import EXPRESSIONS, Face, Tree, load_scene
from engine.media.frame import array_frame
from mesh import ask_mediapipe, run_mediapipe

CLIPS = {
    "man.mp4": 1,
    "woman.mp4": 1,
    "two_people.mp4": 2,
    "carphone.mp4": 1,
    "david.webm": 1,
    "face_noface.mov": 1,
    "short_hamilton_clip.mp4": 1,
}
VARIES = 0.05
"""The standard deviation above which an expression counts as varying."""


def ours(pictures, rate, settings):
    with Tree(load_scene("mesh", settings)) as tree:
        for index, picture in enumerate(pictures):
            timing = {"index": index, "time": index / rate} if rate else {"still": True}
            tree.step(1 / 30, array_frame(picture, **timing))
            yield [face for face in tree.root.get_node("%Mesh").faces if face.mesh is not None]


def theirs_shifted(pictures, faces, rate):
    """MediaPipe on the same pictures moved by two pixels, which shows how alike it is to itself."""
    moved = [np.pad(picture, ((2, 0), (2, 0), (0, 0)), "edge") for picture in pictures]
    return [as_faces(found, 2) for _, found in ask_mediapipe(moved, faces, rate)]


def as_faces(found, shift=0):
    meshes = [np.subtract(each["mesh"], (shift, shift, 0)) for each in found]
    return [
        Face((0, 0, 0, 0), 1, mesh=mesh, expressions=each["expressions"])
        for mesh, each in zip(meshes, found, strict=True)
    ]


def compare(pictures, faces, rate):
    theirs = ask_mediapipe(pictures, faces, rate)
    others = ours(pictures, rate, {}), theirs_shifted(pictures, faces, rate)
    return [list(pairs(theirs, other)) for other in others]


def pairs(theirs, others):
    """Each of MediaPipe's faces, with the other for it or None, and the error in face heights."""
    for (_, references), found in zip(theirs, others, strict=True):
        for reference in references:
            points = np.array(reference["mesh"])
            height = np.linalg.norm(points[10] - points[152])
            errors = [np.hypot(*(f.mesh - points)[:, :2].T).mean() / height for f in found]
            near = min(errors, default=1) < 0.3
            yield reference, found[np.argmin(errors)] if near else None, min(errors, default=1)


def turn_between(reference, face):
    """Degrees. MediaPipe assumes a lens, so its pose differs away from the picture's middle."""
    turn = Rotation.from_euler("ZYX", [-face.roll, face.yaw, -face.pitch], degrees=True)
    theirs = Rotation.from_matrix(np.array(reference["matrix"])[:3, :3])
    return np.degrees((turn.inv() * theirs).magnitude())


def correlations(compared):
    theirs = np.array([[r["expressions"][key] for key in EXPRESSIONS] for r, *_ in compared])
    own = np.array([[face.expressions[key] for key in EXPRESSIONS] for _, face, _ in compared])
    varying = np.flatnonzero(theirs.std(axis=0) > VARIES)
    each = np.array([np.corrcoef(theirs[:, n], own[:, n])[0, 1] for n in varying])
    return f"{np.median(each):.2f}; {(each > 0.9).sum()} of {len(each)}"


def report(name, compared, with_itself):
    both = [each for each in compared if each[1]]
    errors = 100 * np.percentile([error for *_, error in both], [50, 95])
    turn = np.median([turn_between(reference, face) for reference, face, _ in both])
    found, error = f"{len(both)} of {len(compared)}", "{:.2f}% ({:.2f}%)".format(*errors)
    ceiling = correlations([each for each in with_itself if each[1]])
    row(name, found, error, f"{turn:.1f}°", correlations(both), ceiling)


def report_photos():
    files = sorted(data_path("photos").iterdir())
    photos = [np.asarray(Image.open(file).convert("RGB")) for file in files]
    first = ask_mediapipe(photos, 8, None)
    photos, first = zip(*((p, a) for p, a in zip(photos, first, strict=True) if a[1]), strict=True)
    own = list(ours(photos, None, {"Detector.max_size": 640}))
    report("photos", list(pairs(first, own)), list(pairs(first, theirs_shifted(photos, 8, None))))
    # Shown a photo twice as a slow video, it too takes its crop from its first mesh.
    jobs = [([p, p], len(found), 0.001) for p, (_, found) in zip(photos, first, strict=True)]
    second = [answers[1] for answers in run_mediapipe(jobs)]
    with_first = pairs(second, (as_faces(found) for _, found in first))
    report("photos, its second pass", list(pairs(second, own)), list(with_first))


def main():
    print("Expressions: the median correlation of those that vary, and how many are over 0.9")
    row("", "Faces", "Error, median (95th)", "Pose", "Expressions", "MediaPipe with itself")
    report_photos()
    clips = [[], []]
    for name, faces in CLIPS.items():
        with av.open(str(data_path("video") / name)) as file:
            rate = float(file.streams.video[0].average_rate)
            frames = [f.to_ndarray(format="rgb24") for f in islice(file.decode(video=0), 480)]
        report(name, *(compared := compare(frames, faces, rate)))
        clips = [so_far + more for so_far, more in zip(clips, compared, strict=True)]
    report("all clips", *clips)


if __name__ == "__main__":
    main()
