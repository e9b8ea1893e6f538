"""Feeds hand frames to the render thread, and decode them elsewhere."""

import itertools
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Protocol

from engine.media.frame import Frame, MediaError

log = logging.getLogger("engine")

TICKS_A_SECOND = 30
_TICKS_A_PAGE = 2 * TICKS_A_SECOND
_FRAMES_AHEAD = 3
_STALL_SECONDS = 3.0
_FIRST_FRAME_SECONDS = 10.0
_LONGEST_RETRY_SECONDS = 2.0


class Reader(Protocol):
    name: str
    count: int
    start: float
    size: tuple[int, int]
    paged: bool
    """Its frames are unrelated stills."""

    @property
    def duration(self) -> float | None: ...

    def frames(self, start: float | None = None) -> Iterator[Frame]: ...

    def close(self) -> None: ...


class Feed:
    """A feed with no frames of its own, for a caller who passes them to the tree."""

    live = False
    """Frames come at the source's pace, and only the newest is kept."""
    timed = False
    """Frames have a speed of their own, which those of a still or a drawn picture do not."""
    ended = False
    start = 0.0
    """The first frame's timestamp."""
    duration: float | None = None
    """Seconds, if the feed can seek."""
    notice = ""
    """What is wrong with the source just now, if anything."""

    def read(self, timeout: float | None = None) -> Frame | None:
        """The next frame, or None if none came in time or the feed has ended."""
        return None

    def seek(self, seconds: float) -> None:
        """Go to this time from the start, if the feed can."""

    def again(self) -> "Feed | None":
        """A second feed of the same frames, if a node may read ahead."""
        return None

    def close(self) -> None:
        """Stop decoding."""


class TickFeed(Feed):
    """Endless empty frames, for a picture that nodes draw."""

    SIZE = (1280, 720)

    def __init__(self, name: str) -> None:
        self._frames = _repeated(Frame(self.SIZE, source=name))

    def read(self, timeout: float | None = None) -> Frame | None:
        return next(self._frames)


def _repeated(frame: Frame) -> Iterator[Frame]:
    for n in itertools.count():
        yield replace(frame, index=n, time=n / TICKS_A_SECOND, jump=frame.jump and n == 0)


class FileFeed(Feed):
    """Every frame of a file in order, decoded a few ahead."""

    def __init__(
        self,
        reader: Reader,
        loop: bool = False,
        repeat_still: bool = False,
        reopen: Callable[[], Reader] | None = None,
    ) -> None:
        self.reader, self._reopen = reader, reopen
        self.start, self.duration = reader.start, reader.duration
        self.timed = self.reader.count != 1
        self._loop, self._repeat_still = loop, repeat_still
        self._worker = ThreadPoolExecutor(1, "decode")
        self._pending: deque[Future[Frame | None]] = deque()
        self._restart(None)

    def _all_frames(self, start: float | None) -> Iterator[Frame]:
        jump = start is not None
        while True:
            for frame in self.reader.frames(start):
                if frame.still and self._repeat_still and not self.timed:
                    yield from _repeated(frame)
                elif frame.still and self._repeat_still and self._loop:
                    yield from itertools.islice(_repeated(frame), _TICKS_A_PAGE)
                else:
                    yield replace(frame, jump=True) if jump else frame
                jump = False
            if not self._loop:
                return
            start, jump = None, True

    def _restart(self, start: float | None) -> None:
        while self._pending:
            self._pending.pop().cancel()
        self._frames, self.ended = self._all_frames(start), False
        for _ in range(_FRAMES_AHEAD):
            self._request()

    def _request(self) -> None:
        frames = self._frames
        self._pending.append(self._worker.submit(lambda: next(frames, None)))

    def read(self, timeout: float | None = None) -> Frame | None:
        if self.ended or not wait([self._pending[0]], timeout).done:
            return None
        self._request()
        frame = self._pending.popleft().result()
        self.ended = frame is None
        return frame

    def seek(self, seconds: float) -> None:
        if self.duration:
            self._restart(min(max(seconds, 0.0), self.duration))

    def again(self) -> Feed | None:
        return type(self)(self._reopen()) if self._reopen else None

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        # The generator refers back to this feed, and on Python 3.12.3 closing it does not let go.
        self._frames = iter(())
        self._pending.clear()
        self.reader.close()
        self.ended = True


class SourceEndedError(MediaError):
    """A live source has said that it is over, as opposed to dropping."""


class LiveFeed(Feed):
    """The newest frame of a camera or stream, which is opened again whenever it drops."""

    live = timed = True

    def __init__(
        self, name: str, connect: Callable[[], Reader], first: Reader | None, endless: bool
    ) -> None:
        """With no `first` reader it connects on its own thread, since a camera that is silent
        cannot be interrupted. Unless it is `endless`, `read` fails if that brings no frame.
        """
        self._name, self._endless = name, endless
        self._on_trial = first is None and not endless
        self._newest: Frame | None = None
        self._failure, self._over = "", False
        self._arrival = threading.Condition()
        self._closing = threading.Event()
        self._started = self._last_arrival = time.perf_counter()
        self._count = 0
        self._thread = threading.Thread(
            target=self._run, args=(first, connect), name="live source", daemon=True
        )
        self._thread.start()

    def _run(self, reader: Reader | None, connect: Callable[[], Reader]) -> None:
        pause = 0.0
        while reader or not self._closing.wait(pause):
            before, over = self._count, False
            try:
                reader = reader or connect()
                self._pump(reader)
                cause = f"{self._name}: the source ended"
            except MediaError as error:
                cause, over = str(error), isinstance(error, SourceEndedError)
            finally:
                if reader:
                    reader.close()
                reader = None
            if self._on_trial or (over and not self._endless):
                with self._arrival:
                    self._failure, self._over = "" if over else cause, True
                    self._arrival.notify()
                return
            if not self._closing.is_set():
                self._tell(f"{cause}; reconnecting")
            pause = 0.1 if self._count > before else min(2 * pause + 0.1, _LONGEST_RETRY_SECONDS)

    def _pump(self, reader: Reader) -> None:
        jump = True
        for frame in reader.frames():
            if self._closing.is_set():
                return
            with self._arrival:
                self._last_arrival = time.perf_counter()
                jump = jump or bool(self._newest and self._newest.jump)
                elapsed = self._last_arrival - self._started
                self._newest = replace(frame, index=self._count, time=elapsed, jump=jump)
                self._count, self._on_trial = self._count + 1, False
                self._arrival.notify()
            jump = False
            if self.notice:
                self.notice = ""
                log.info("%s: receiving frames", self._name)

    def _tell(self, notice: str) -> None:
        if notice != self.notice:
            self.notice = notice
            log.warning("%s", notice)

    def read(self, timeout: float | None = None) -> Frame | None:
        now = time.perf_counter()
        end = math.inf if timeout is None else now + timeout
        with self._arrival:
            while self._newest is None and not self._over:
                self._notice_silence(now - self._last_arrival)
                if now >= end:
                    break
                self._arrival.wait(min(end - now, _STALL_SECONDS / 4))
                now = time.perf_counter()
            frame, self._newest = self._newest, None
            if self._failure:
                raise MediaError(self._failure)
            self.ended = self._over and frame is None
        return frame

    def _notice_silence(self, seconds: float) -> None:
        if self._on_trial and seconds > _FIRST_FRAME_SECONDS:
            raise MediaError(
                f"{self._name}: no frame came in {_FIRST_FRAME_SECONDS:g} s; check its cable "
                "and its privacy switch, and close other programs that use it"
            )
        if not self.notice and seconds > _STALL_SECONDS:
            self._tell(f"{self._name}: no frames are coming; waiting")

    def close(self) -> None:
        self._closing.set()
        self._thread.join(timeout=0.5)  # a stalled read cannot be interrupted
