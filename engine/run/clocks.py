"""Clocks decide when the next frame runs, and with which picture."""

import math
import time
from typing import NamedTuple

from engine.media.feeds import Feed
from engine.media.frame import Frame

_USUAL_DT = 1 / 30
_LONGEST_WAIT = 0.05  # then the window is drawn anyway, so that it stays responsive
_TOO_LATE = 0.1
_MOST_DROPPED = 8


class Tick(NamedTuple):
    dt: float
    frame: Frame | None
    """None means that the last picture is drawn again."""


class FrameClock:
    """Every frame, as fast as it comes, with time taken from the timestamps."""

    def __init__(self, last: Frame | None = None) -> None:
        self._last = last

    def tick(self, feed: Feed) -> Tick | None:
        """What to run now, or None if there is nothing."""
        frame = feed.read(_LONGEST_WAIT)
        if frame is None:
            return None
        last, self._last = self._last, frame
        return Tick(_USUAL_DT if last is None or frame.jump else frame.time - last.time, frame)


class WallClock:
    """Frames at their own speed. A live feed sets its own pace."""

    def __init__(self, drop_late: bool) -> None:
        self.paused = False
        self._drop_late = drop_late
        self._single_step = False
        self._feed: Feed | None = None
        self._held: Frame | None = None
        self._offset: float | None = None
        self._last_tick: float | None = None

    def step_once(self) -> None:
        self.paused = self._single_step = True

    def seek(self, feed: Feed, seconds: float) -> None:
        feed.seek(seconds)
        self._held = self._offset = None
        self._single_step = self.paused

    def tick(self, feed: Feed) -> Tick:
        if feed is not self._feed:
            self._feed, self._held, self._offset = feed, None, None
            self._single_step = self.paused
        if self.paused:
            self._offset = self._last_tick = None
            if self._single_step and (frame := self._take(feed)):
                self._single_step = False
                return Tick(_USUAL_DT, frame)
            time.sleep(_USUAL_DT / 2)
            return Tick(0.0, None)
        frame = self._take(feed) if feed.live else self._due_frame(feed)
        last, self._last_tick = self._last_tick, time.perf_counter()
        return Tick(_USUAL_DT if last is None else self._last_tick - last, frame)

    def _take(self, feed: Feed) -> Frame | None:
        frame, self._held = self._held or feed.read(_LONGEST_WAIT), None
        return frame

    def _due_frame(self, feed: Feed) -> Frame | None:
        if (frame := self._take(feed)) is None:
            return None
        now = time.perf_counter()
        if self._offset is None or frame.jump:
            # Timed from the next frame on, because the first one also pays for compiling.
            self._offset = float("nan")
            return frame
        if math.isnan(self._offset):
            self._offset = now - frame.time
        early = frame.time + self._offset - now
        if early > 0:
            time.sleep(min(early, _LONGEST_WAIT))
            if early > _LONGEST_WAIT:
                self._held = frame
                return None
        for _ in range(_MOST_DROPPED if self._drop_late else 0):
            if frame.jump or time.perf_counter() - self._offset - frame.time < _TOO_LATE:
                break
            frame = feed.read(_LONGEST_WAIT) or frame
        if frame.jump or time.perf_counter() - self._offset - frame.time > 1:
            self._offset = (
                time.perf_counter() - frame.time
            )  # after a stall, do not race to catch up
        return frame
