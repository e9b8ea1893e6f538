"""Detections: an append buffer on the GPU, read to the host only when something asks."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine import limits
from engine.errors import EngineError
from engine.flow.picture import Box, Picture
from engine.gpu.buffers import AppendBuffer

RECORD = np.dtype(
    [
        ("box", "f4", 4),
        ("cover", "f4", 4),
        ("landmarks", "f4", (5, 2)),
        ("score", "f4"),
        ("id", "i4"),
        ("flags", "u4"),
        ("order", "u4"),
        ("unused", "u4", 2),
    ]
)
"""`struct Detection` of shaders/detections.glsl."""
Records = NDArray[Any]
Point = tuple[float, float]


class Flag:
    """The bits of a record's flags; see shaders/detections.glsl."""

    HAS_LANDMARKS = 1
    WEAK = 2
    BRIDGED = 4
    CERTAIN = 8


@dataclass(frozen=True, slots=True)
class Face:
    """One detection, in pixels of the upright picture from its top left."""

    box: Box
    score: float
    landmarks: tuple[Point, ...] | None = None
    """Two eyes, the nose and two mouth corners, picture-left first, if the model gives them."""
    id: int | None = None
    bridged: bool = False
    """Not seen in this frame, but placed by a tracker."""

    @property
    def center(self) -> Point:
        return (self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2

    @property
    def size(self) -> Point:
        return self.box[2] - self.box[0], self.box[3] - self.box[1]

    @property
    def roll(self) -> float:
        """The tilt of the eyes in degrees, clockwise; 0 without landmarks."""
        if self.landmarks is None:
            return 0.0
        (x1, y1), (x2, y2) = self.landmarks[:2]
        return math.degrees(math.atan2(y2 - y1, x2 - x1))

    def contains(self, point: Point) -> bool:
        return self.box[0] <= point[0] <= self.box[2] and self.box[1] <= point[1] <= self.box[3]


def to_faces(records: Records) -> list[Face]:
    columns = (records[name].tolist() for name in ("box", "score", "landmarks", "id", "flags"))
    return [
        Face(
            tuple(box),
            score,
            tuple(map(tuple, points)) if flags & Flag.HAS_LANDMARKS else None,
            number or None,
            bool(flags & Flag.BRIDGED),
        )
        for box, score, points, number, flags in zip(*columns, strict=True)
    ]


class Detections:
    def __init__(self) -> None:
        self.refines: Detections | None = None
        """The detections that these improve on, and so replace in `--detections`."""
        self.buffer = AppendBuffer(RECORD, limits.DETECTIONS)
        self.tracked = False
        """They have ids already, so a tracker passes them on as they are."""
        self.selected: int | None = None
        """The id of the face that the user clicked."""
        self.spared: dict[object, list[int]] = {}
        """The ids that each mask shows. A tracker watches these for a change of person."""
        self.wants_weak = False
        """Set by a tracker, which can use detections under the threshold."""
        self.scout: Callable[[Picture], Callable[[], Records]] | None = None
        """Set by a provider that can start on a picture still to come. The result waits for it."""
        self._last_count = 0
        self._stamp: tuple[Picture, int] | None = None
        self._records: Records | None = np.zeros(0, RECORD)
        self._faces: list[Face] | None = None

    @property
    def spared_ids(self) -> list[int]:
        return [number for numbers in self.spared.values() for number in numbers]

    def written_for(self, picture: Picture) -> None:
        """Say that shaders have filled the buffer with this picture's detections."""
        self._stamp = (picture, picture.serial)
        self._records = self._faces = None

    def write(self, records: Records, picture: Picture) -> None:
        """Fill the buffer from the host. Weak records come last."""
        if len(records) > self.buffer.capacity:
            raise _too_many()
        strong = np.count_nonzero(records["flags"] & Flag.WEAK == 0)
        header = np.array([strong, len(records), 0, 0], np.uint32)
        self.buffer.write(np.frombuffer(header.tobytes() + records.tobytes(), np.uint8))
        self.written_for(picture)
        self._records = records

    def belong_to(self, picture: Picture) -> bool:
        return self._stamp == (picture, picture.serial)

    def with_weak(self) -> Records:
        """The records, weak ones too. The first call in a frame waits for the GPU."""
        if self._records is None:
            # Each read costs a round trip, so the first takes as many as there probably are.
            header, likely = self.buffer.HEADER, min(2 * self._last_count + 16, limits.DETECTIONS)
            data = self.buffer.read(np.uint8, header + likely * RECORD.itemsize)
            _, count, overflowed, _ = data[:header].view(np.uint32).tolist()
            if overflowed:
                raise _too_many()
            self._last_count, self._records = count, data[header:].view(RECORD)[:count]
            if count > likely:
                self._records = self.buffer.read(RECORD, count, header)
        return self._records

    @property
    def records(self) -> Records:
        """The detections as a structured array, which is quicker than `faces` for a crowd."""
        records = self.with_weak()
        strong: Records = records[records["flags"] & Flag.WEAK == 0]
        return strong

    @property
    def faces(self) -> list[Face]:
        if self._faces is None:
            self._faces = to_faces(self.records)
        return list(self._faces)


def _too_many() -> EngineError:
    return EngineError(
        f"one frame has more detections than the limit of {limits.DETECTIONS:,}, or more than "
        "three times as many candidates; raise the threshold"
    )
