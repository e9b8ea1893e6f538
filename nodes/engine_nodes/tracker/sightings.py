"""What the tracker fetches from the GPU for a frame, and fetching it for frames still to come."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from engine import ComputeProgram, Feed, Frame, Picture, Records, Texture, context
from engine_nodes.tracker.glimpse import Glimpse

_GLIMPSE_SIDE = 384

Scout = Callable[[Picture], Callable[[], Records]]


class Sighting(NamedTuple):
    frame: Frame
    found: Records
    glimpse: Glimpse | None


class Observer:
    def __init__(self) -> None:
        self._shrink = ComputeProgram("engine/face/glimpse.comp")
        self._small = Texture(1, 1, "r8")

    def start_glimpse(self, picture: Picture) -> Callable[[], Glimpse]:
        shrink = max(max(picture.size) / _GLIMPSE_SIDE, 1)
        self._small.resize(*(max(round(side / shrink), 1) for side in picture.size))
        self._shrink.run(*self._small.size, picture=picture.texture, small=self._small)
        return lambda: Glimpse(self._small.read(), picture.size)

    def start(self, picture: Picture, found: Callable[[], Records]) -> Callable[[], Sighting]:
        """Give the GPU its part. The result waits for it; call that before starting another."""
        frame = replace(picture.frame, planes=())
        glimpse = None if frame.still else self.start_glimpse(picture)
        return lambda: Sighting(frame, found(), glimpse() if glimpse else None)


class Lookahead:
    """The GPU is kept a frame ahead, so that it works while the tracker does."""

    def __init__(self, feed: Feed) -> None:
        self._feed, self._picture, self._observer = feed, Picture(), Observer()
        self._started: Callable[[], Sighting] | None = None
        feed.read()  # the first frame, which the detector has seen

    def next(self, scout: Scout) -> Sighting | None:
        if not self._started:
            self._start(scout)
        sighting = self._started() if self._started else None
        self._start(scout)
        return sighting

    def _start(self, scout: Scout) -> None:
        self._started = None
        if frame := self._feed.read():
            self._picture.load(frame)
            self._started = self._observer.start(self._picture, scout(self._picture))
            context().flush()

    def close(self) -> None:
        self._feed.close()
