"""A box that moves: given at some times, and interpolated between them."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from engine.flow.picture import Box
from engine.media.times import clock, parse_time

_LARGEST_FRACTION = 1.5  # a box in 0 to 1 units may run over the picture's edge
_FARTHEST = 1e6


def box_slip(box: Box, size: tuple[int, int] | None = None) -> str | None:
    """Why a typed box would not hide what was meant, if it would not."""
    if not all(abs(value) <= _FARTHEST for value in box):
        return "a box is in pixels, and no picture is that large"
    if max(map(abs, box)) <= _LARGEST_FRACTION:
        return "a box is in pixels, not in fractions of the picture from 0 to 1"
    if box[0] > box[2] or box[1] > box[3]:
        return "a box is x1, y1, x2, y2, not x, y, width, height"
    if box[0] == box[2] or box[1] == box[3]:
        return "the box has no area, so it would hide nothing"
    if size and min(box[2], box[3], size[0] - box[0], size[1] - box[1]) <= 0:
        return f"the box is wholly outside the picture, which is {size[0]}×{size[1]}"
    return None


@dataclass(frozen=True)
class Keyframes:
    """Before the first time and after the last, the box stays where it is."""

    times: tuple[float, ...]
    boxes: tuple[Box, ...]

    @classmethod
    def of(cls, boxes: Mapping[float, Box]) -> Self:
        times = tuple(sorted(boxes))
        return cls(times, tuple(boxes[time] for time in times))

    @classmethod
    def parse(cls, typed: Mapping[str | float, Box]) -> Self:
        """From times as people type them. A ValueError says what is wrong."""
        boxes: dict[float, Box] = {}
        for text, box in typed.items():
            if (time := parse_time(str(text))) in boxes:
                raise ValueError(f"there are two boxes at {clock(time)}")
            if slip := box_slip(box):
                raise ValueError(f"at {text}, {slip}" if len(typed) > 1 else slip)
            boxes[time] = box
        return cls.of(boxes)

    def at(self, time: float) -> Box:
        after = bisect_right(self.times, time)
        if not 0 < after < len(self.times):
            return self.boxes[max(after - 1, 0)]
        share = (time - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        pairs = zip(self.boxes[after - 1], self.boxes[after], strict=True)
        x1, y1, x2, y2 = (before + share * (later - before) for before, later in pairs)
        return x1, y1, x2, y2

    def check_within(self, size: tuple[int, int]) -> None:
        """A box may move off the picture, but one that is never on it is a slip."""
        if all(slips := [box_slip(box, size) for box in self.boxes]):
            raise ValueError(slips[0])
