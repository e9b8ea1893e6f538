import math
from typing import Literal

import numpy as np

from engine import Node, export
from engine_nodes.tracker.boxes import Array, sides, sizes

_HEADROOM = 0.42  # where in the shot the faces sit, from its top
_SLACK = 0.05  # moves under this share of the shot are ignored, so the camera can rest
_PATIENCE_SECONDS = 1.5


class AutoFrameNode(Node):
    """A smooth virtual camera. It crops the finished picture, so other nodes are not affected."""

    follow: Literal["group", "one"] = export(
        "group", doc="`one` stays with the largest face. A clicked face comes before either."
    )
    face_size: float = export(0.36, min=0.05, max=1, doc="A lone face's height, in shot heights.")
    max_zoom: float = export(3.0, min=1, max=10)
    smoothing: float = export(0.8, min=0, max=5, doc="Roughly the seconds that a move takes.")

    def start(self) -> None:
        # A shot is its centre's x and y and its size, all as shares of the picture.
        self._shot: Array | None = None
        self._goal, self._velocity = np.array([0.5, 0.5, 1.0]), np.zeros(3)
        self._followed, self._alone = 0, 0.0

    def update(self, dt: float) -> None:
        picture = self.picture
        boxes = self._boxes() / (picture.size * 2)
        self._alone = 0.0 if len(boxes) else self._alone + dt
        if len(boxes):
            wanted = self._framing(boxes)
            if self._shot is None or np.abs(wanted - self._goal).max() > _SLACK * self._goal[2]:
                self._goal = wanted
        elif self._alone > _PATIENCE_SECONDS:
            self._goal = np.array([0.5, 0.5, 1.0])
        if self._shot is None or picture.frame.jump or not self.smoothing:
            self._shot, self._velocity = self._goal, np.zeros(3)
        else:  # a critically damped spring, solved exactly so that any frame rate gives one path
            rate, away = 4 / self.smoothing, self._shot - self._goal
            push, fade = (self._velocity + rate * away) * dt, math.exp(-rate * dt)
            self._shot = self._goal + (away + push) * fade
            self._velocity = (self._velocity - rate * push) * fade
        (x, y, size), (width, height) = _inside(self._shot).tolist(), picture.size
        half = size / 2
        picture.view = (
            (x - half) * width,
            (y - half) * height,
            (x + half) * width,
            (y + half) * height,
        )

    def _boxes(self) -> Array:
        records, selected = self.detections.records, self.detections.selected
        if selected in records["id"]:
            records = records[records["id"] == selected]
        elif self.follow == "one" and len(records):
            if not self._followed or self._followed not in records["id"]:
                records = records[[sides(records["box"]).argmax()]]
                self._followed = int(records["id"][0])
            records = records[records["id"] == self._followed]
        boxes: Array = records["box"]
        return boxes

    def _framing(self, boxes: Array) -> Array:
        low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
        face = sizes(boxes).max(axis=0)
        size = max(face[1] / self.face_size, *(high - low + 1.4 * face), 1 / self.max_zoom)
        x, y = (low + high) / 2
        return _inside(np.array([x, y + (0.5 - _HEADROOM) * size, size]))


def _inside(shot: Array) -> Array:
    size = min(max(shot[2], 0.05), 1.0)
    return np.append(np.clip(shot[:2], size / 2, 1 - size / 2), size)
