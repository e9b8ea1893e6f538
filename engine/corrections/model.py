"""Corrections are boxes in time. They name no track, so they outlive any one analysis."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.flow.keyframes import Keyframes
from engine.flow.picture import Box
from engine.media.frame import Frame
from engine.media.times import Span

Kind = Literal["hide", "region", "show", "delete"]
SAME_PLACE = 0.5
"""The overlap at which a detection is the one that `show` or `delete` means."""


@dataclass(frozen=True, eq=False)
class Correction:
    kind: Kind
    path: Keyframes
    during: tuple[Span, ...] = ()
    note: str = ""
    places: tuple[str, ...] = field(default=())
    """The file and line of each box, if it was read from one."""

    @property
    def hides(self) -> bool:
        return self.kind in ("hide", "region")

    @cached_property
    def spans(self) -> tuple[Span, ...]:
        """Unless told, a region lasts throughout, and the rest from the first box to the last."""
        whole = Span() if self.kind == "region" else Span(self.path.times[0], self.path.times[-1])
        return self.during or (whole,)

    @cached_property
    def extent(self) -> Span:
        return Span(min(span.start for span in self.spans), max(span.end for span in self.spans))

    def applies(self, frame: Frame) -> bool:
        test = Span.touches if self.hides else Span.holds
        return any(test(span, frame) for span in self.spans)


class Corrections:
    """Answers for one frame quickly, however many there are."""

    def __init__(self, items: Iterable[Correction] = ()) -> None:
        self.items = tuple(items)
        self._starts, self._ends = np.reshape([item.extent for item in self.items], (-1, 2)).T

    def at(self, frame: Frame, *kinds: Kind) -> list[Correction]:
        near = (self._starts <= frame.time + frame.length + 1) & (self._ends >= frame.time - 1)
        items = (self.items[number] for number in np.flatnonzero(near))
        return [item for item in items if item.kind in kinds and item.applies(frame)]

    def boxes(self, frame: Frame, kind: Kind) -> list[Box]:
        return [item.path.at(frame.time) for item in self.at(frame, kind)]

    def claims(self, frame: Frame, boxes: NDArray[Any]) -> dict[int, Correction]:
        """Which of these detections go unmasked, and why. Each correction takes one at most."""
        claimed = {}
        for item in self.at(frame, "show", "delete") if len(boxes) else ():
            shares = overlap(boxes, item.path.at(frame.time))
            if shares.max() >= SAME_PLACE:
                claimed[int(shares.argmax())] = item
        return claimed


def overlap(these: ArrayLike, those: ArrayLike) -> NDArray[np.float64]:
    """Intersection over union."""
    a, b = np.asarray(these, float), np.asarray(those, float)
    inner = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    common = inner.clip(0).prod(-1)
    both = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1)
    shares: NDArray[np.float64] = common / np.maximum(both - common, 1e-9)
    return shares
