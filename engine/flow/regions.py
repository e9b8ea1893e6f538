"""Regions: an append buffer on the GPU, read to the host only when something asks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine import limits
from engine.errors import EngineError
from engine.flow.mesh_columns import MESH_COLUMNS, mesh_column
from engine.flow.picture import Box, Picture
from engine.gpu.buffers import AppendBuffer
from engine.gpu.resource import owned_by
from engine.gpu.transfer import LateCount, staging_pool
from engine.vector import Vec2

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
_COLUMNS = list(RECORD.names or ())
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
    mesh: NDArray[np.float32] | None = field(default=None, compare=False, repr=False)
    """478 points of x, y and z, below a FaceMeshNode. z is in pixels too, away from the camera."""
    pose: tuple[float, float, float] | None = None
    """With a mesh: yaw, pitch and roll."""
    expressions: Mapping[str, float] | None = field(default=None, compare=False, repr=False)
    """With a mesh: 52 values from 0 to 1, by name."""

    @property
    def center(self) -> Vec2:
        return Vec2((self.box[0] + self.box[2]) / 2, (self.box[1] + self.box[3]) / 2)

    @property
    def size(self) -> Vec2:
        return Vec2(self.box[2] - self.box[0], self.box[3] - self.box[1])

    @property
    def yaw(self) -> float | None:
        """Degrees that the nose is turned to the picture's right; None without a mesh."""
        return self.pose[0] if self.pose else None

    @property
    def pitch(self) -> float | None:
        """Degrees that the nose is raised; None without a mesh."""
        return self.pose[1] if self.pose else None

    @property
    def roll(self) -> float:
        """The tilt of the eyes in degrees, clockwise; 0 without landmarks or a mesh."""
        if self.pose:
            return self.pose[2]
        if self.landmarks is None:
            return 0.0
        (x1, y1), (x2, y2) = self.landmarks[:2]
        return math.degrees(math.atan2(y2 - y1, x2 - x1))

    def contains(self, point: Point) -> bool:
        return self.box[0] <= point[0] <= self.box[2] and self.box[1] <= point[1] <= self.box[3]


def to_faces(records: Records) -> list[Face]:
    columns = [records[name].tolist() for name in ("box", "score", "landmarks", "id", "flags")]
    columns += [mesh_column(records, name) for name in MESH_COLUMNS]
    return [
        Face(
            tuple(box),
            score,
            tuple(map(tuple, points)) if flags & Flag.HAS_LANDMARKS else None,
            number or None,
            bool(flags & Flag.BRIDGED),
            mesh,
            pose,
            expressions,
        )
        for box, score, points, number, flags, mesh, pose, expressions in zip(*columns, strict=True)
    ]


def make_records(boxes: ArrayLike, **columns: ArrayLike) -> Records:
    """Records for boxes of x1, y1, x2, y2. A column that `RECORD` lacks is added to them."""
    boxes = np.reshape(np.asarray(boxes, np.float32), (-1, 4))
    sound = np.isfinite(boxes).all(axis=1) & (boxes[:, :2] <= boxes[:, 2:]).all(axis=1)
    if not sound.all():  # a mask would miss it without a word
        raise EngineError(f"a box is x1, y1, x2, y2, and {boxes[~sound][0].tolist()} is not")
    values = {name: np.asarray(column) for name, column in columns.items()}
    added = [(name, v.dtype, v.shape[1:]) for name, v in values.items() if name not in _COLUMNS]
    records = np.zeros(len(boxes), RECORD.descr + added)
    records["box"] = records["cover"] = boxes
    records["score"], records["flags"] = 1, Flag.HAS_LANDMARKS * ("landmarks" in columns)
    for name, column in values.items():
        records[name] = column if len(boxes) else 0
    return records


def without_added_columns(records: Records) -> Records:
    return records if records.dtype == RECORD else records[_COLUMNS].astype(RECORD)


def with_columns(records: Records, columns: Mapping[str, Sequence[Any]]) -> Records:
    """A copy that has these further columns, of one object for each record."""
    kept = [name for name in records.dtype.names or () if name not in columns]
    fields = [(name, records.dtype[name]) for name in kept]
    wider = np.empty(len(records), fields + [(name, np.dtype(object)) for name in columns])
    wider[kept] = records[kept]
    for name, values in columns.items():
        wider[name] = np.fromiter(values, object, len(records))
    return wider


def _covered(records: Records) -> Records:
    """Masks go by `cover`, so it must hold the box, wherever a script has moved that."""
    box, cover = records["box"], records["cover"]
    grown = np.hstack([np.fmin(box[:, :2], cover[:, :2]), np.fmax(box[:, 2:], cover[:, 2:])])
    if (grown != cover).any():
        records = records.copy()
        records["cover"] = grown
    return records


class AddedColumns(NamedTuple):
    """What `sense` gives to pass on the regions above, with columns that are read on demand."""

    regions: "Regions"
    read: Callable[[int], Mapping[str, Sequence[Any]]]
    """Given the number of records, weak ones too, it gives each column's value for each."""


class Regions:
    """What one sensor found in one frame. The nodes below it only read this."""

    def __init__(self, sensor: Any) -> None:
        self.sensor = sensor
        self.buffer = self._own_buffer = AppendBuffer(RECORD, limits.DETECTIONS)
        self._added: AddedColumns | None = None
        self.selected: int | None = None
        """The id of the face that the user clicked."""
        self._last_count = 0
        self._stamp: tuple[Picture, int] | None = None
        self._records: Records | None = np.zeros(0, RECORD)
        self._faces: list[Face] | None = None
        self._late: LateCount | None = None
        self._likely = (-2, 0)
        """The serial of the last picture whose count was guessed, and the guess."""

    def publish(self, picture: Picture, records: Records | AddedColumns | None) -> None:
        """Take this picture's records. None says that shaders have filled the buffer."""
        self._added, self.buffer = None, self._own_buffer
        if isinstance(records, AddedColumns):
            self._added, self.buffer, records = records, records.regions.buffer, None
        if records is not None:
            if not set(_COLUMNS) <= set(getattr(records, "dtype", np.dtype(float)).names or ()):
                raise EngineError("detections are records; make them with make_records(boxes)")
            if len(records) > self.buffer.capacity:
                raise _too_many()
            weak = records["flags"] & Flag.WEAK != 0
            if (weak[:-1] > weak[1:]).any():  # shaders read only as far as the first weak one
                records = records[np.argsort(weak, kind="stable")]
            records = _covered(records)
            plain = without_added_columns(records)
            header = np.array([len(weak) - weak.sum(), len(weak), 0, 0], np.uint32)
            self.buffer.write(np.frombuffer(header.tobytes() + plain.tobytes(), np.uint8))
        self._stamp, self._records, self._faces = (picture, picture.serial), records, None

    def belong_to(self, picture: Picture) -> bool:
        return self._stamp == (picture, picture.serial)

    def count(self) -> int:
        """How many there are, weak ones apart. This may wait for the GPU."""
        if self._added:
            return self._added.regions.count()
        if self._records is None:
            return int(self.buffer.read(np.uint32, 1)[0])
        return int(np.count_nonzero(self._records["flags"] & Flag.WEAK == 0))

    def likely_count(self) -> int:
        """The count, if it can be had without waiting. Otherwise the last frame's, at least 1."""
        if self._added:
            return self._added.regions.likely_count()
        if self._records is not None or not self._stamp or not staging_pool().usable:
            return self.count()
        if self._late is None:
            with owned_by(self.sensor):
                self._late = LateCount()
        if (serial := self._stamp[1]) != self._likely[0]:
            follows = serial == self._likely[0] + 1
            self._likely = serial, max(self._late.take(), 1) if follows else self.count()
            self._late.send(self.buffer)
        return self._likely[1]

    def with_weak(self) -> Records:
        """The records, weak ones too. The first call in a frame waits for the GPU."""
        if self._records is None and self._added:
            plain = self._added.regions.with_weak()
            self._records = with_columns(plain, self._added.read(len(plain)))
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
