"""Any frame of the footage by its number, as soon as it can be had."""

import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from engine.errors import EngineError
from engine.media.frame import Frame, Wants
from engine.media.sources import open_reader
from engine.review.survey import Survey

Step = tuple[int, Callable[[], Frame]]
_WORTH_A_SEEK = 1.5  # seconds ahead; anything nearer is quicker to decode through
_KEPT_BYTES = 256 << 20
_KEPT_BEHIND = 24  # frames, for stepping back without decoding from the key frame again
_WORTH_A_GLIMPSE = 8  # frames


class Seeker:
    """For one thread."""

    def __init__(self, path: Path, survey: Survey, wants: Wants) -> None:
        self._reader, self._survey = open_reader(path, wants), survey
        self._steps: Iterator[Step] = iter(())
        self._at: int | None = None
        self._last: tuple[int, Frame] | None = None

    def towards(self, goal: int) -> Iterator[Step]:
        """The frames that are decoded on the way, and last of all the one that is wanted."""
        times, back = self._survey.times, 0.0
        if self._at is None or not 0 < times[goal] - times[self._at] < _WORTH_A_SEEK:
            self._start(times[goal])
        while True:
            self._at = None
            if (step := next(self._steps, None)) and step[0] <= goal:
                self._at = step[0]
                yield step
                if step[0] == goal:
                    return
            elif times[goal] - back < times[0]:
                raise EngineError(f"frame {goal} cannot be found again; has the file changed?")
            else:  # some indexes point a little late
                back = 4 * back or 0.25
                self._start(times[goal] - back)

    def _start(self, time: float) -> None:
        def still(frame: Frame) -> tuple[float, Callable[[], Frame]]:
            return frame.time, lambda: frame

        approach = getattr(self._reader, "approach", None)
        steps = approach(float(time)) if approach else map(still, self._reader.frames())
        self._steps = ((self._survey.frame_at(time), convert) for time, convert in steps)

    def frame(self, number: int) -> Frame:
        if not self._last or self._last[0] != number:
            self._last = number, deque(self.towards(number), 1)[0][1]()
        return self._last[1]

    def close(self) -> None:
        self._steps = iter(())
        self._reader.close()


class Player:
    """Decodes on a thread of its own, and drops a search as soon as another frame is wanted."""

    def __init__(self, path: Path, survey: Survey, wants: Wants) -> None:
        self._seeker = Seeker(path, survey, wants)
        self.frame: Frame | None = None
        """The one that is wanted, or until that is ready, the key frame before it."""
        self.problem = ""
        self._goal: int | None = 0
        self._backwards = self._glimpse = False
        self._kept: OrderedDict[int, Frame] = OrderedDict()
        self._change = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="seek", daemon=True)
        self._thread.start()

    def want(self, number: int) -> None:
        with self._change:
            if self._goal is not None and number != self._goal:
                self._backwards = -_KEPT_BEHIND < number - self._goal < 0
                self._glimpse = abs(number - self._goal) > _KEPT_BEHIND
                self._goal = number
                self.frame = self._kept.get(number, self.frame)
                self._change.notify()

    def _work(self) -> None:
        done = None
        while True:
            with self._change:
                while self._goal is not None and self._goal == done:
                    self._change.wait()
                if (goal := self._goal) is None:
                    return
            try:
                done = goal if self._reach(goal) else None
            except EngineError as error:
                self.problem, done = str(error), goal

    def _reach(self, goal: int) -> bool:
        if goal in self._kept:
            self._kept.move_to_end(goal)
            self.frame = self._kept[goal]
            return True
        glimpse = self._glimpse
        for number, convert in self._seeker.towards(goal):
            if number == goal or (glimpse and goal - number > _WORTH_A_GLIMPSE):
                self.frame = self._keep(number, convert)
            elif self._backwards and goal - number < _KEPT_BEHIND:
                self._keep(number, convert)
            glimpse = False
            if self._goal is None or abs(self._goal - goal) >= _KEPT_BEHIND:
                return False
        return True

    def _keep(self, number: int, convert: Callable[[], Frame]) -> Frame:
        frame = replace(convert(), index=number, stored=None, deep=None)
        with self._change:
            self._kept[number] = frame
            room = _KEPT_BYTES // sum(plane.nbytes for plane in frame.planes)
            while len(self._kept) > min(max(room, 1), 500):
                self._kept.popitem(last=False)
        return frame

    def close(self) -> None:
        with self._change:
            self._goal = None
            self._change.notify()
        self._thread.join()
        self._seeker.close()
