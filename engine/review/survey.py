"""What a scene finds and hides in every frame of one piece of footage."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.corrections.model import SAME_PLACE, Correction, overlap
from engine.media.times import Span
from engine.run.doubts import Doubt

Array = NDArray[Any]
ROW = np.dtype(
    [
        ("frame", "i4"),
        ("box", "f4", 4),
        ("cover", "f4", 4),
        ("score", "f4"),
        ("track", "i4"),
        ("take", "i4"),
        ("seen", "?"),
        ("masked", "?"),
        ("touching", "?"),
    ]
)
"""One face in one frame. A take is a stretch of a track in which the person cannot have changed.
`touching` says that another box lies so close that a correction could be taken for its."""
_NEAR_SECONDS = 0.001


@dataclass(eq=False)
class Survey:
    times: Array
    """Of each frame, and then the end of the last."""
    rows: Array
    """In the order of their frames."""
    size: tuple[int, int]
    doubts: list[Doubt]
    people: list[list[int]]
    """The takes in which a face was seen, with those of one person together."""

    @property
    def count(self) -> int:
        return len(self.times) - 1

    def time_of(self, frame: int) -> float:
        """As a corrections file holds it."""
        return round(max(float(self.times[frame]), 0), 3)

    def frame_at(self, time: float) -> int:
        after = int(self.times.searchsorted(time + _NEAR_SECONDS, "right"))
        return min(max(after - 1, 0), self.count - 1)

    @cached_property
    def _firsts(self) -> Array:
        return np.searchsorted(self.rows["frame"], np.arange(self.count + 1))

    def rows_in(self, first: int, last: int) -> Array:
        """The numbers of the rows in these frames, both included."""
        return np.arange(self._firsts[first], self._firsts[last + 1])

    @cached_property
    def tracks(self) -> dict[int, Array]:
        return _grouped(self.rows["track"])

    @cached_property
    def takes(self) -> dict[int, Array]:
        return _grouped(self.rows["take"])

    def frames_of(self, correction: Correction) -> Array:
        ranges = [np.arange(self.frame_at(a), self.frame_at(b) + 1) for a, b in correction.spans]
        return np.unique(np.concatenate(ranges))

    def spans_of(self, frames: Array) -> tuple[Span, ...]:
        return tuple(Span(self.time_of(run[0]), self.time_of(run[-1])) for run in runs(frames))

    def rows_under(self, correction: Correction) -> Array:
        """What `Corrections.claims` gives frame by frame, for all of them at once."""
        frames = self.frames_of(correction)
        numbers = self.rows_in(frames[0], frames[-1])
        numbers = numbers[np.isin(self.rows["frame"][numbers], frames)]
        rows, path = self.rows[numbers], correction.path
        times = self.times[rows["frame"]]
        boxes = np.transpose([np.interp(times, path.times, e) for e in np.transpose(path.boxes)])
        shares = overlap(rows["box"], boxes)
        order = np.lexsort((-shares, rows["frame"]))
        best = order[np.unique(rows["frame"][order], return_index=True)[1]]
        found: Array = numbers[best[shares[best] >= SAME_PLACE]]
        return found


def runs(frames: Array) -> Iterator[Array]:
    """Rising numbers, split where one is left out."""
    yield from np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1) if len(frames) else ()


def _grouped(keys: Array) -> dict[int, Array]:
    order = np.argsort(keys, kind="stable")
    names, firsts = np.unique(keys[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, firsts[1:]), strict=False))
