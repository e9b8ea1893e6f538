"""One review: where it is, what is chosen, and what its keys and buttons do."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

from engine.corrections.model import Correction, Corrections
from engine.errors import EngineError
from engine.flow.picture import Box, device_wants
from engine.media.frame import Frame, Wants
from engine.media.times import clock
from engine.review.editing import Editor, Thing
from engine.review.following import follow
from engine.review.history import History
from engine.review.seeking import Player, Seeker
from engine.review.survey import Array, Survey

Tool = Literal["hide", "region"]
_MESSAGE_SECONDS = 5.0


class _Following(NamedTuple):
    correction: Correction
    fresh: bool
    boxes: Future[dict[int, Array]]


class Review:
    def __init__(self, footage: Path, survey: Survey, history: History) -> None:
        self.footage, self.survey, self.history = footage, survey, history
        self.editor = Editor(survey, history)
        wants = device_wants()._replace(stage=tuple, exact=False)
        self.player, self._scout = (Player(footage, survey, wants) for _ in range(2))
        """The scout waits at the next doubt, and takes over there."""
        self.at = 0
        """The number of the frame that is wanted. The player may be a little behind."""
        self.chosen: Thing | None = None
        self.tool: Tool = "hide"
        self.doubt: int | None = None
        self.visited: set[int] = set()
        self.draft: Corrections | None = None
        """What the corrections would be, were the box that is being dragged let go."""
        self.following: list[_Following] = []
        self._follower, self._impatient = ThreadPoolExecutor(1, "follow"), False
        self._clock: float | None = None
        self._message, self._message_time = "", 0.0

    def say(self, message: str) -> None:
        self._message, self._message_time = message, time.monotonic()

    @property
    def message(self) -> str:
        if self.following:
            return "Following the box both ways. Escape stops there."
        return self._message if time.monotonic() - self._message_time < _MESSAGE_SECONDS else ""

    def attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except EngineError as error:
            self.say(str(error))

    # Time

    @property
    def frame(self) -> Frame | None:
        return self.player.frame

    @property
    def arrived(self) -> bool:
        return bool(self.frame and self.frame.index == self.at)

    @property
    def playing(self) -> bool:
        return self._clock is not None

    def go(self, frame: int) -> None:
        self._clock, self.at = None, min(max(frame, 0), self.survey.count - 1)
        self.player.want(self.at)

    def skip(self, seconds: float) -> None:
        self.go(self.survey.frame_at(self.survey.times[self.at] + seconds))

    def toggle_play(self) -> None:
        paused = not self.playing
        self.go(0 if paused and self.at == self.survey.count - 1 else self.at)
        self._clock = time.monotonic() - self.survey.times[self.at] if paused else None

    def tick(self) -> None:
        """A slow machine plays slowly. It skips nothing, since one frame can give someone away."""
        now, times = time.monotonic(), self.survey.times
        if self._clock is not None and self.arrived and now - self._clock >= times[self.at + 1]:
            clock, last = max(self._clock, now - times[self.at + 1] - 0.05), self.at
            self.go(self.at + 1)
            self._clock = clock if self.at > last else None
        while self.following and self.following[0].boxes.done():
            self.attempt(self._finish_following)
        upcoming = 0 if self.doubt is None else self.doubt + 1
        if self.arrived and not self.playing and upcoming < len(self.survey.doubts):
            self._scout.want(self.survey.frame_at(self.survey.doubts[upcoming].start))

    def go_to_doubt(self, number: int) -> None:
        if not 0 <= number < len(self.survey.doubts):
            raise EngineError("There are no more doubts that way.")
        self.doubt, doubt = number, self.survey.doubts[number]
        self.visited.add(number)
        frame = self.survey.frame_at(doubt.start)
        if self._scout.frame and self._scout.frame.index == frame:
            self.player, self._scout = self._scout, self.player
        self.go(frame)
        self.say(f"Doubt {number + 1} of {len(self.survey.doubts)}: {doubt.reason}")

    def next_doubt(self, step: int) -> None:
        self.go_to_doubt(0 if self.doubt is None else self.doubt + step)

    # Edits

    def draw(self, frame: int, box: Box) -> None:
        self.chosen = drawn = self.editor.draw(self.tool, frame, box)
        if self.tool == "region":
            self.say("Hidden throughout. I and O set its start and end, and F follows it.")
        elif self.survey.count > 1:
            self._follow(drawn, frame, fresh=True)

    def follow(self) -> None:
        if not isinstance(drawn := self._chosen(), Correction):
            raise EngineError("Only a box that you drew can be followed.")
        self._follow(drawn, self.at, fresh=False)

    def _follow(self, drawn: Correction, frame: int, fresh: bool) -> None:
        """From one end of a path it goes outwards only, so that nothing checked is changed."""
        first, last = (self.survey.frame_at(drawn.path.times[end]) for end in (0, -1))
        ways = [1] if first < last <= frame else [-1] if frame <= first < last else [1, -1]

        def work() -> dict[int, Array]:
            box, handover = drawn.path.at(self.survey.times[frame]), drawn.kind == "hide"
            with closing(Seeker(self.footage, self.survey, Wants(exact=False))) as seeker:
                return follow(
                    seeker, self.survey, frame, box, ways, handover, lambda: not self._impatient
                )

        self._impatient = False
        self.following.append(_Following(drawn, fresh, self._follower.submit(work)))

    def _finish_following(self) -> None:
        old, fresh, future = self.following.pop(0)
        boxes = future.result()
        if fresh or old in self.history.now.items:
            new = self.editor.followed(old, boxes, fresh)
            self.chosen = new if self.chosen is old else self.chosen
            first, last = (clock(self.survey.times[end(boxes)]) for end in (min, max))
            self.say(f"Followed from {first} to {last}. Check both ends; F follows on from there.")

    def settle(self) -> None:
        """Wait for the boxes that are being followed."""
        while self.following:
            self.attempt(self._finish_following)

    def _chosen(self) -> Thing:
        if self.chosen is None:
            raise EngineError("Click a box first.")
        if any(each.correction is self.chosen for each in self.following):
            raise EngineError("It is still being followed.")
        return self.chosen

    def move(self, frame: int, old: Box, new: Box, throughout: bool) -> None:
        self.chosen = self.editor.move(self._chosen(), frame, old, new, throughout)

    def trim(self, start: bool) -> None:
        self.chosen = self.editor.trim(self._chosen(), self.at, start)
        self.say(f"It now {'starts' if start else 'ends'} at {clock(self.survey.times[self.at])}.")

    def delete(self) -> None:
        self.editor.delete(self._chosen())
        self.chosen = None
        self.say("Deleted. Ctrl+Z brings it back.")

    def set_shown(self, takes: list[int], shown: bool) -> None:
        left = self.editor.set_shown(takes, shown)
        rest = f", but for {left} frames in which another face is in the same place" * bool(left)
        self.say(f"Shown{rest}." if shown else "Hidden.")

    def toggle_shown(self) -> None:
        numbers = self.survey.rows_in(self.at, self.at)
        here = numbers[self.survey.rows["track"][numbers] == self._chosen()]
        if not len(here):
            raise EngineError("Click a face that was found in this frame first.")
        take = int(self.survey.rows["take"][here[0]])
        self.set_shown([take], not self.editor.standing.showing[here[0]])

    def undo(self, steps: int) -> None:
        self.history.go(steps)
        if isinstance(self.chosen, Correction) and self.chosen not in self.history.now.items:
            self.chosen = None

    def escape(self) -> None:
        self._impatient, self.chosen = True, self.chosen if self.following else None

    def close(self) -> None:
        self._impatient = True
        self.settle()
        self._follower.shutdown()
        self.player.close()
        self._scout.close()
