"""People who are named by photos: which faces to show for their sake, and when they were shown."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine import Frame, Picture, Records
from engine_nodes.identity.diary import Diary
from engine_nodes.identity.history import Archive, History
from engine_nodes.identity.photos import Portrait, portrait_of
from engine_nodes.identity.recogniser import Recogniser
from engine_nodes.identity.verdicts import UNLIKE, Evidence, dissolving, is_newcomer, suggests
from engine_nodes.tracker.boxes import Array, overlaps

_GLANCE_SECONDS = 0.25
_FRAMES_TO_DISMISS = 5
_BEYOND_RIVALS = 0.6


@dataclass(eq=False)
class Person:
    name: str
    portrait: Portrait
    diary: Diary = field(default_factory=Diary)


class People:
    """A face is shown only in a frame where it has itself been examined."""

    def __init__(self, spared: list[Path], only: list[Path], recogniser: Recogniser) -> None:
        names = [photo.name for photo in (*spared, *only)]
        self._spared, self._only = (
            [
                Person(p.name if names.count(p.name) == 1 else str(p), portrait_of(p, recogniser))
                for p in photos
            ]
            for photos in (spared, only)
        )
        self._archive = Archive(recogniser)

    def observe(self, picture: Picture, rows: Records) -> list[int]:
        """Examine this frame's faces. Give the tracks that have just become someone else."""
        histories, time = self._archive.histories, picture.frame.time
        rows = rows.compress([self._is_due(histories.get(n), time) for n in rows["id"].tolist()])
        seen = zip(rows["id"].tolist(), self._archive.note(picture, rows), strict=True)
        return [number for number, each in seen if each and is_newcomer(each)]

    def _is_due(self, history: History | None, time: float) -> bool:
        """A plain stranger stays masked, so a glance now and then will do."""
        if self._only or not history or abs(time - history.looked_at) >= _GLANCE_SECONDS:
            return True
        latest = history.latest(_FRAMES_TO_DISMISS)
        return len(latest) < _FRAMES_TO_DISMISS or any(
            each.vector @ person.portrait.vector >= UNLIKE
            for each in latest
            for person in self._spared
        )

    def split(self, old: int, new: int) -> None:
        self._archive.split(old, new)

    def judge(self, frame: Frame, rows: Records) -> tuple[Array, dict[Person, Array]]:
        """Which rows to show, and for each person, the rows that are probably theirs."""
        evidence = [Evidence(s) if s else None for s in self._archive.sightings(frame, rows)]
        proven = {p: _proven(p.portrait, evidence, rows) for p in (*self._spared, *self._only)}
        shown = np.zeros(len(rows), bool)
        if self._only:
            shown[:] = [
                bool(each and all(each.rules_out(p.portrait) for p in self._only))
                for each in evidence
            ]
            shown &= ~self._in_a_dissolve(frame.time, rows)
        for person in self._spared:
            shown |= proven[person]
        for person in self._only:
            shown &= ~proven[person]
        histories = [self._archive.histories.get(number) for number in rows["id"].tolist()]
        nearby = [history.around(frame.time) if history else [] for history in histories]
        for person, sure in proven.items():
            probable = np.array([suggests(each, person.portrait) for each in nearby], bool)
            sure |= probable & ~shown & ~sure.any()
        self._archive.pass_over(frame)
        return shown, proven

    def _in_a_dissolve(self, time: float, rows: Records) -> Array:
        """A track may break in the middle of one, and its other half knows nothing of them."""
        boxes = [
            box
            for history in self._archive.histories.values()
            for person in self._only
            for box in dissolving(history.around(time), person.portrait, time)
        ]
        result: Array = overlaps(rows["box"], np.reshape(boxes, (-1, 4))).max(1, initial=0) > 0.2
        return result

    def summary(self) -> list[str]:
        return [f"{person.name}: {person.diary}" for person in (*self._spared, *self._only)]


def _proven(portrait: Portrait, evidence: list[Evidence | None], rows: Records) -> Array:
    """No one is in two places, so a fair likeness gives way to a better one elsewhere."""
    likeness = np.array([e.likeness(portrait) if e and e.proves(portrait) else 0 for e in evidence])
    if not likeness.any():
        return np.zeros(len(rows), bool)
    same_face = overlaps(rows["box"], rows["box"][[likeness.argmax()]])[:, 0] > 0.3
    result: Array = (likeness >= _BEYOND_RIVALS) | (same_face & (likeness > 0))
    return result
