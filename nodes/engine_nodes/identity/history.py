"""How each track has looked, in the seconds around the frame that is being drawn."""

from collections import deque
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from engine import Flag, Frame, Picture, Records
from engine_nodes.identity.recogniser import Recogniser
from engine_nodes.tracker.boxes import Array, overlaps

SECONDS_AROUND = 3.0
_BEST_KEPT = 5
_RECENT = 12
# One person's likeness from frame to frame is over 0.6; two people's is nearly always under 0.4.
_UNBROKEN = 0.5
_SAME_BOX = 0.6
_SECONDS_REMEMBERED = 20.0  # the longest that a tracker keeps an unseen face


@dataclass(eq=False)
class Stretch:
    """Sightings that lead from one to the next without a jump, and so should be of one person."""

    best: list["Sighting"] = field(default_factory=list)
    """The clearest, however long ago."""


@dataclass(eq=False)
class Sighting:
    time: float
    box: Array
    vector: Array
    clarity: float
    stretch: Stretch
    history: "History"


class History:
    def __init__(self) -> None:
        self.sightings: deque[Sighting] = deque()
        self.looked_at = 0.0

    def latest(self, count: int = _RECENT) -> list[Sighting]:
        return list(islice(reversed(self.sightings), count))

    def add(
        self, time: float, box: Array, vector: Array, clarity: float, guessed: bool
    ) -> Sighting | None:
        """A box that the tracker `guessed` may be holding a place for someone behind this face."""
        like = max(self.latest(), key=lambda each: each.vector @ vector, default=None)
        if like and like.vector @ vector >= _UNBROKEN:
            stretch = like.stretch
        elif guessed:
            return None
        else:
            stretch = Stretch()
        self.sightings.append(sighting := Sighting(time, box, vector, clarity, stretch, self))
        stretch.best = sorted([*stretch.best, sighting], key=lambda s: -s.clarity)[:_BEST_KEPT]
        return sighting

    def around(self, time: float) -> list[Sighting]:
        return [each for each in self.sightings if abs(each.time - time) <= SECONDS_AROUND]


class Archive:
    """Frames are noted in order, perhaps well before they are drawn."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self.histories: dict[int, History] = {}
        self._frames: dict[int, tuple[float, Records, list[Sighting | None]]] = {}
        self._index = -1

    def note(self, picture: Picture, rows: Records) -> list[Sighting | None]:
        frame = picture.frame
        if frame.index <= self._index:  # a seek, a loop or other footage
            self.histories.clear()
            self._frames.clear()
        self._index, seen = frame.index, []
        found = zip(rows, *self._recogniser.examine(picture.texture, rows["box"]), strict=True)
        for row, vector, clarity in found:
            number, guessed = int(row["id"]), bool(row["flags"] & Flag.BRIDGED)
            history = self.histories.setdefault(number, History()) if number else History()
            history.looked_at = frame.time
            box = row["box"].copy()
            seen.append(history.add(frame.time, box, vector, clarity, guessed) if clarity else None)
        self._frames[frame.index] = frame.time, rows.copy(), seen
        return seen

    def split(self, old: int, new: int) -> None:
        """The frame last noted begins another track."""
        time, rows, seen = self._frames[self._index]
        history = self.histories[new] = History()
        history.looked_at = time
        for place in np.flatnonzero(rows["id"] == old):
            rows["id"][place] = new
            if first := seen[place]:
                first.history.sightings.remove(first)
                seen[place] = history.add(
                    time, first.box, first.vector, first.clarity, guessed=False
                )

    def sightings(self, frame: Frame, rows: Records) -> list[Sighting | None]:
        """What was seen in these very boxes, which a tracker may have smoothed since."""
        time, noted, seen = self._frames.get(frame.index, (None, rows[:0], []))
        if time != frame.time or not len(noted):
            return [None] * len(rows)
        shared = overlaps(rows["box"], noted["box"]) * (rows["id"][:, None] == noted["id"])
        return [seen[np.argmax(each)] if each.max() > _SAME_BOX else None for each in shared]

    def pass_over(self, frame: Frame) -> None:
        while self._frames and (first := next(iter(self._frames))) < frame.index:
            del self._frames[first]
        for number, history in list(self.histories.items()):
            sightings = history.sightings
            while len(sightings) > _RECENT and sightings[0].time < frame.time - SECONDS_AROUND:
                sightings.popleft()
            if history.looked_at < frame.time - _SECONDS_REMEMBERED:
                del self.histories[number]
