"""From boxes in frames to corrections, and changes to those."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from engine.corrections.model import Correction, Kind
from engine.flow.keyframes import Keyframes
from engine.flow.picture import Box
from engine.review.survey import Array, Survey, runs

# How far a path may stray from the boxes that it stands for, as a share of their size.
_TOLERANCE: dict[Kind, float] = {"hide": 0.04, "region": 0.015, "show": 0.08, "delete": 0.08}
_LONGEST_PIECE = 1000  # frames; it bounds the time that simplifying takes
_EASE_SECONDS = 0.2


def rounded(box: Box | Array) -> Box:
    x1, y1, x2, y2 = (round(float(value), 1) for value in box)
    return x1, y1, x2, y2


def along(survey: Survey, kind: Kind, frames: Array, boxes: Array) -> Correction | None:
    """For just these frames, with few keyframes."""
    within_picture = np.minimum(boxes[:, 2:], survey.size) - np.maximum(boxes[:, :2], 0)
    sound = (within_picture >= 2).all(axis=1)  # a file may hold no others
    frames, boxes, keys = frames[sound], boxes[sound], {}
    for run in runs(frames):
        own = boxes[frames.searchsorted(run[0]) :][: len(run)]
        for kept in _simplified(survey.times[run], own, _TOLERANCE[kind]):
            keys[survey.time_of(run[kept])] = rounded(own[kept])
    return within(survey, Correction(kind, Keyframes.of(keys)), frames) if keys else None


def _simplified(times: Array, boxes: Array, tolerance: float) -> set[int]:
    """Douglas and Peucker's method."""
    allowed = tolerance * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    ends = [*range(0, len(times) - 1, _LONGEST_PIECE), len(times) - 1]
    kept, pieces = set(ends), list(pairwise(ends))
    while pieces:
        first, last = pieces.pop()
        if last - first > 1:
            share = (times[first:last] - times[first]) / (times[last] - times[first])
            line = boxes[first] + share[:, None] * (boxes[last] - boxes[first])
            errors = (np.abs(boxes[first:last] - line) / allowed[first:last]).max(axis=1)
            if errors.max() > 1:
                kept.add(worst := first + int(errors.argmax()))
                pieces += [(first, worst), (worst, last)]
    return kept


def within(survey: Survey, correction: Correction, frames: Array) -> Correction | None:
    """It lasts for these frames instead."""
    if not len(frames):
        return None
    spans, path = survey.spans_of(frames), correction.path
    start, end = spans[0].start, spans[-1].end
    keys = {min(max(time, start), end): 0 for time in path.times}
    path = Keyframes.of({time: rounded(path.at(time)) for time in keys})
    plain = replace(correction, path=path, during=(), places=())
    return (
        plain if np.array_equal(survey.frames_of(plain), frames) else replace(plain, during=spans)
    )


def with_key(survey: Survey, correction: Correction, frame: int, box: Box) -> Correction:
    """Keys close by make way, so that the box does not jump there and back."""
    time, path = survey.time_of(frame), correction.path
    ends = (path.times[0], path.times[-1])
    pairs = zip(path.times, path.boxes, strict=True)
    keys = {at: old for at, old in pairs if abs(at - time) > _EASE_SECONDS or at in ends}
    return replace(correction, path=Keyframes.of(keys | {time: rounded(box)}), places=())


def shifted(correction: Correction, change: Array) -> Correction:
    """Every box moves alike."""
    boxes = tuple(rounded(box + change) for box in np.array(correction.path.boxes))
    return replace(correction, path=replace(correction.path, boxes=boxes), places=())
