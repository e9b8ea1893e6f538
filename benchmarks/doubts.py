"""The share of exposed frames that lie in the tenth of the time that the doubts rank first.

python benchmarks/doubts.py [tuning|report] [DETECTOR] [CLIPS]

Each clip is real shots, joined, with short spells in which a face is hard to see. A frame is
exposed if under 90% of any face's oval is masked. The weights were set on the tuning set, and
on the other footage's seeds below 14.
"""

import sys
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import cast
from common import data_path, row
from hardship import labelled_clip, write_frames

RATE, SIZE, SHOTS, SPELLS = 25, (320, 240), 5, 5


def _fitted(frames):
    scale = SIZE[1] / frames[0][0].shape[0]
    left = (frames[0][0].shape[1] * scale - SIZE[0]) / 2
    move = np.array([[scale, 0, -left], [0, scale, 0]])
    return [
        (
            cv2.warpAffine(picture, move, SIZE, borderMode=cv2.BORDER_REPLICATE),
            [np.multiply(box, scale) - (left, 0, left, 0) for box in places.values()],
        )
        for picture, places in frames
    ]


@cache
def footage(purpose):
    if purpose == "report":
        shots = [*cast.actors(), cast.shot("short_hamilton_clip.mp4", "singer")[82:211]]
    else:
        pictures, boxes = labelled_clip(data_path("video"))
        david = [{"David": (x, y, x + w, y + h)} for x, y, w, h in boxes]
        david, leaving = list(zip(pictures, david, strict=True)), cast.shot("face_noface.mov", "x")
        leaving = leaving[:73] + [(picture, {}) for picture, _ in leaving[73:]]
        shots = [david[:235], david[235:], cast.shot("carphone.mp4", "caller"), leaving]
    return list(map(_fitted, shots))


def _spoil(picture, box, kind, rng):
    x1, y1, x2, y2 = box
    near = np.zeros(picture.shape[:2], np.float32)
    centre, axes = (int(x1 + x2) // 2, int(y1 + y2) // 2), (int(x2 - x1), int(y2 - y1))
    near = cv2.blur(cv2.ellipse(near, centre, axes, 0, 0, 360, 1, -1), (15, 15))[..., None]
    if kind == "dark":
        return picture * 0.015 + rng.normal(1, 1, picture.shape)
    if kind == "shadow":
        return picture * (1 - 0.99 * near) + rng.normal(0, 1.5, picture.shape)
    if kind == "glare":
        return picture + 215 * near
    if kind == "smear":
        return cv2.blur(picture, (max(int(0.9 * (x2 - x1)), 1), 3))
    down, across = np.indices(picture.shape[:2]) / (x2 - x1)
    if kind == "mesh":
        bars = ((across + down) * 4 % 1 < 0.4) | ((across - down) * 4 % 1 < 0.4)
        return np.where(bars[..., None] & (near > 0.1), 40, picture)
    picture = picture.copy()
    picture[max(int(y1 + 0.2 * (y2 - y1)), 0) :, max(int(x1) - 8, 0) : int(x2) + 8] = (70, 90, 150)
    return picture


def make_clip(purpose, seed):
    """In a spell, the picture may also swing aside, and leave behind a mask that stays put."""
    rng, frames, starts = np.random.default_rng([seed, purpose == "report"]), [], []
    for number in np.resize(rng.permutation(4), SHOTS):
        source = footage(purpose)[number]
        there_and_back = source + source[::-1]
        starts.append(len(frames))
        frames += [there_and_back[n % len(there_and_back)] for n in range(rng.integers(130, 230))]
    for begin, end in zip(starts[:SPELLS], [*starts[1:], len(frames)], strict=False):
        length = int(rng.choice([1, 3, 12, 25, 40, 50]))
        first = rng.choice([begin, end - length, *rng.integers(begin, end - length, 2)])
        kind = rng.choice(["dark", "shadow", "glare", "smear", "mesh", "cover"])
        swing = rng.choice([0, -1, 1, -1, 1]) * rng.uniform(40, 80)
        for step, (picture, boxes) in enumerate(frames[first : first + length]):
            if boxes:
                picture = _spoil(picture, boxes[0], kind, rng).clip(0, 255).astype(np.uint8)
                aside = swing * np.sin(np.pi * (step + 1) / (length + 1))
                move = np.array([[1, 0, aside], [0, 1, 0]])
                picture = cv2.warpAffine(picture, move, SIZE, borderMode=cv2.BORDER_REPLICATE)
                frames[first + step] = picture, [box + (aside, 0, aside, 0) for box in boxes]
    return frames


def exposures(frames, folder, settings):
    """Whether each frame is exposed, and the doubts."""
    video = write_frames(folder / "clip.mp4", [picture for picture, _ in frames], RATE)

    def is_exposed(picture):
        boxes = frames[picture.frame.index][1]
        inside = [box for box in boxes if 0 < box[0] + box[2] < 2 * SIZE[0]]
        return any(cast.covered(picture.coverage(), box) < 0.9 for box in inside)

    exposed, run = cast.rendered(video, {"Mask.mode": "solid"} | settings, is_exposed)
    return np.array(exposed), run.doubts


def ranked(doubts):
    """The frames, in the order that someone sees them who goes down the list."""
    doubts = sorted(doubts, key=lambda doubt: -doubt.urgency)
    spans = (range(round(each.start * RATE), round(each.end * RATE)) for each in doubts)
    return list(dict.fromkeys(frame for span in spans for frame in span))


def report(name, exposed, doubts):
    listed, count = ranked(doubts), len(exposed)
    found = exposed[listed[: count // 10]].sum(), exposed[listed].sum()
    row(name, count, exposed.sum(), *found, f"{100 * len(listed) / count:.0f}")


def main(folder, purpose="report", detector="builtin", clips="8"):
    row("Seed", "Frames", "Exposed", "In the first tenth", "In any doubt", "Time in doubt, %")
    whole, all_doubts = np.zeros(0, bool), []
    for seed in range(14, 14 + int(clips)) if purpose == "report" else range(int(clips)):
        exposed, doubts = exposures(make_clip(purpose, seed), folder, {"Detector.model": detector})
        report(seed, exposed, doubts)
        later = len(whole) / RATE
        all_doubts += [d._replace(start=d.start + later, end=d.end + later) for d in doubts]
        whole = np.append(whole, exposed)
        report("All so far, as one video", whole, all_doubts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *sys.argv[1:])
