"""Making labelled clips and photos harder, and counting the faces that are left visible."""

import json

import av
import cv2
import numpy as np
from PIL import Image

LEVELS = ("easy", "medium", "hard", "ignore")


def read_frames(path):
    with av.open(str(path)) as file:
        yield from (frame.to_ndarray(format="rgb24") for frame in file.decode(video=0))


def write_frames(path, frames, rate=25):
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", rate, {"crf": "14", "preset": "ultrafast"})
        for pixels in frames:
            if not stream.codec_context.is_open:
                stream.height, stream.width = pixels.shape[:2]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        file.mux(stream.encode(None))
    return path


def labelled_clip(folder):
    """The labelled frames of david.webm, and their boxes as x, y, width, height."""
    labels = json.loads((folder / "david.labels.json").read_text())
    frames = list(read_frames(folder / "david.webm"))
    return [frames[int(n)] for n in labels], [np.array(box, float) for box in labels.values()]


def _occlude(frame, box, part, texture):
    x, y, w, h = box
    left, top, right, bottom = np.maximum(np.multiply(part, (w, h, w, h)) + (x, y, x, y), 0).astype(
        int
    )
    patch = frame[top:bottom, left:right]
    patch[:] = cv2.resize(texture, patch.shape[1::-1])


def harder(frames, boxes, kinds, seed, rate=25):
    """Adds any of: occluders (2 to 4 s each), jumps (40 px), blackouts, tilts (up to 90°).

    An occluder hides half of the face, or with `heavy` all but the forehead.
    `capsized` turns the clip upside down.
    """
    rng = np.random.default_rng(seed)
    frames, boxes = [frame.copy() for frame in frames], [box.copy() for box in boxes]
    halves = [
        (-0.2, 0.5, 1.2, 1.3),
        (-0.3, -0.1, 0.5, 1.2),
        (0.5, -0.1, 1.3, 1.2),
        (-0.2, -0.2, 1.2, 0.5),
    ]
    start = int(rng.integers(0, rate))
    while "occluders" in kinds and start < len(frames):
        end, part = start + int(rng.integers(2 * rate, 4 * rate)), halves[rng.integers(4)]
        book, hand = (
            rng.integers(40, 255, (6, 5, 3)),
            (190, 140, 115) + rng.integers(-25, 25, (1, 9, 1)),
        )
        texture = (book if rng.random() < 0.5 else hand).astype(np.uint8)
        part = (-0.1, 0.2, 1.1, 1.2) if "heavy" in kinds else part
        for frame, box in zip(frames[start:end], boxes[start:end], strict=True):
            _occlude(frame, box, part, texture)
        start = end + int(rng.integers(rate // 2, rate))
    shift, height, width = np.zeros(2), *frames[0].shape[:2]
    for number, (frame, box) in enumerate(zip(frames, boxes, strict=True)):
        if "jumps" in kinds and rng.random() < 0.05:
            shift = np.zeros(2) if shift.any() else 40.0 * rng.permutation([rng.choice([-1, 1]), 0])
        angle = 90 * np.sin(number / 40 + seed) * ("tilts" in kinds) + 180 * ("capsized" in kinds)
        move = cv2.getRotationMatrix2D(tuple(box[:2] + box[2:] / 2), angle, 1)
        move[:, 2] += shift
        frame[:] = cv2.warpAffine(frame, move, (width, height), borderMode=cv2.BORDER_REPLICATE)
        box[:2] += shift
    for start in rng.integers(0, len(frames), 6 * ("blackouts" in kinds)):
        for frame in frames[start : start + rng.integers(2, 12)]:
            frame[:] = 0
    return frames, boxes


def _ellipse(shape, box, scale):
    x, y, w, h = box
    down, across = np.ogrid[: shape[0], : shape[1]]
    radii = np.maximum([w * scale / 2, h * scale / 2], 1)
    return np.hypot((across + 0.5 - x - w / 2) / radii[0], (down + 0.5 - y - h / 2) / radii[1]) <= 1


def judge(picture, boxes):
    """`judge_cover` for a picture with black masks."""
    return judge_cover(np.maximum.reduce(np.moveaxis(picture, 2, 0).copy()) <= 12, boxes)


def judge_cover(covered, boxes):
    """Which faces show, and the share of the picture that is covered far from all.

    A face shows if less than 90% of its whole oval is covered. Far is beyond 2.5 times the oval.
    """
    stray, visible = covered.copy(), []
    for x, y, w, h in boxes:
        left, top = max(int(x - w), 0), max(int(y - h), 0)
        near = np.s_[top : int(y + 2 * h) + 2, left : int(x + 2 * w) + 2]
        shape, local = covered[near].shape, (x - left, y - top, w, h)
        visible.append(bool(covered[near][_ellipse(shape, local, 1)].mean() < 0.9))
        stray[near] &= ~_ellipse(shape, local, 2.5)
    return visible, stray.mean()


def judge_clip(path, boxes):
    """The frames that show the face, and the mean stray percentage."""
    results = [judge(frame, [box]) for frame, box in zip(read_frames(path), boxes, strict=True)]
    shown = [number for number, (visible, _) in enumerate(results) if visible[0]]
    return shown, 100 * np.mean([stray for _, stray in results])


def labelled_photos(folder, pictures=None):
    """Each photo, or its namesake in `pictures`, with its boxes and their places in LEVELS."""
    for name, faces in json.loads(folder.with_suffix(".labels.json").read_text()).items():
        yield (
            np.asarray(Image.open((pictures or folder) / name).convert("RGB")),
            np.array([face["box"] for face in faces], float),
            np.array([LEVELS.index(face["level"]) for face in faces]),
        )


def judge_photos(folder, outputs):
    """How many faces show, up to each level of difficulty, and the mean stray percentage."""
    missed, strays = [], []
    for picture, boxes, levels in labelled_photos(folder, outputs):
        visible, stray = judge(picture, boxes.astype(int))
        missed.extend(levels[visible]), strays.append(stray)
    return np.bincount(missed, minlength=3).cumsum()[:3].tolist(), 100 * np.mean(strays)


def turned(picture, boxes, degrees):
    """The whole photo on a canvas that holds it. Each box becomes the one round its turned oval."""
    size = np.array(picture.shape[1::-1])
    move = cv2.getRotationMatrix2D(tuple((size - 1) / 2), degrees, 1)
    turn = move[:, :2]
    canvas = (np.abs(turn) @ size).round().astype(int)
    move[:, 2] += (canvas - size) / 2
    centres = (boxes[:, :2] + boxes[:, 2:] / 2 - size / 2) @ turn.T + canvas / 2
    sizes = np.sqrt(boxes[:, 2:] ** 2 @ turn.T**2)
    return cv2.warpAffine(picture, move, tuple(canvas)), np.hstack([centres - sizes / 2, sizes])


def darkened(picture, boxes, gain=0.05):
    return (picture * np.float32(gain)).round().astype(np.uint8), boxes


def shadowed(picture, boxes, gain=0.05):
    """Each face and its surroundings lie in a soft-edged shadow. The rest stays bright."""
    shadow = np.zeros(picture.shape[:2], np.float32)
    for x, y, w, h in boxes:
        axes = (round(1.2 * w) + 4, round(1.2 * h) + 4)
        cv2.ellipse(shadow, (round(x + w / 2), round(y + h / 2)), axes, 0, 0, 360, 1, -1)
    light = 1 - (1 - gain) * cv2.blur(shadow, (9, 9))
    return (picture * light[..., None]).round().astype(np.uint8), boxes


HARD_PHOTOS = {
    "upside down": lambda picture, boxes: turned(picture, boxes, 180),
    "sideways": lambda picture, boxes: turned(picture, boxes, 90),
    "at 45°": lambda picture, boxes: turned(picture, boxes, 45),
    "at 5% brightness": darkened,
    "faces in a 5% shadow": shadowed,
}


def eyes_alone(picture, box, width=960):
    """A close-up from the brows to the cheeks."""
    x, y, w, h = box
    eyes = picture[int(y + 0.22 * h) : int(y + 0.55 * h), int(x + 0.05 * w) : int(x + 0.95 * w)]
    return cv2.resize(eyes, (width, width * len(eyes) // eyes.shape[1]))
