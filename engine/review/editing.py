"""What a person can do to tracks and corrections. None of it needs a window."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from engine.corrections.model import Correction, Corrections, Kind, overlap
from engine.errors import EngineError
from engine.flow.keyframes import Keyframes
from engine.flow.picture import Box
from engine.review import paths
from engine.review.history import History
from engine.review.survey import Array, Survey

Thing = Correction | int
"""A box that was drawn, or the number of a track."""
_MOVED_SECONDS = 0.5  # each way, when a track's box is dragged in one frame
_APART = 0.3


class Standing(NamedTuple):
    """Of each row of the survey."""

    showing: Array
    deleted: Array
    bare: Array
    """Either of those, unless a drawn box is in its place."""


class Editor:
    def __init__(self, survey: Survey, history: History) -> None:
        self.survey, self.history = survey, history
        self._rows_under = lru_cache(None)(survey.rows_under)
        self._standing = lru_cache(1)(self._standing_with)

    @property
    def standing(self) -> Standing:
        return self._standing(self.history.now)

    def _standing_with(self, corrections: Corrections) -> Standing:
        under = {kind: np.zeros(len(self.survey.rows), bool) for kind in ("hide", "show", "delete")}
        for item in corrections.items:
            if item.kind != "region":
                under[item.kind][self._rows_under(item)] = True
        bare = (under["show"] | under["delete"] | ~self.survey.rows["masked"]) & ~under["hide"]
        return Standing(bare & ~under["delete"], under["delete"], bare)

    def _change(
        self, changes: dict[Correction, Correction | None], *added: Correction | None
    ) -> None:
        self.history.change(self.survey.size, changes, *added)

    def _along(self, kind: Kind, numbers: Array) -> Correction | None:
        rows = self.survey.rows[numbers]
        return paths.along(self.survey, kind, rows["frame"], rows["box"])

    def draw(self, kind: Kind, frame: int, box: Box) -> Correction:
        drawn = Correction(kind, Keyframes.of({self.survey.time_of(frame): paths.rounded(box)}))
        self._change({}, drawn)
        return drawn

    def followed(self, old: Correction, boxes: dict[int, Array], fresh: bool) -> Correction:
        """Its path where it was followed, and elsewhere as it was. A `fresh` one had no path."""
        survey = self.survey
        before = np.array([], int) if fresh or old.kind == "region" else survey.frames_of(old)
        boxes = {n: np.array(old.path.at(survey.times[n])) for n in before.tolist()} | boxes
        frames = np.array(sorted(boxes))
        new = paths.along(survey, old.kind, frames, np.array([boxes[n] for n in frames])) or old
        if old.kind == "region" and len(old.path.times) > 1:
            start, end = new.extent
            keys = zip(old.path.times, old.path.boxes, strict=True)
            rest = {time: box for time, box in keys if not start <= time <= end}
            path = Keyframes.of(rest | dict(zip(new.path.times, new.path.boxes, strict=True)))
            frames = np.union1d(frames, survey.frames_of(old))
            new = paths.within(survey, Correction("region", path), frames) or old
        new = Correction(new.kind, new.path, new.during, old.note)
        if fresh:
            self.history.amend(old, new)
        else:
            self._change({old: new})
        return new

    def move(self, thing: Thing, frame: int, old: Box, new: Box, throughout: bool) -> Correction:
        """A track's box gives way to one that is drawn."""
        survey, change = self.survey, np.subtract(new, old)
        drawn, numbers = thing, np.array([], int)
        if isinstance(thing, int):
            numbers = survey.tracks[thing]
            numbers = numbers[~self.standing.deleted[numbers]]
            apart = np.abs(survey.times[survey.rows["frame"][numbers]] - survey.times[frame])
            numbers = numbers if throughout else numbers[apart <= _MOVED_SECONDS]
            drawn = self._along("hide", numbers) or thing
        if not isinstance(drawn, Correction):
            raise EngineError("this track is off the picture")
        moved = (
            paths.shifted(drawn, change)
            if throughout
            else paths.with_key(survey, drawn, frame, new)
        )
        if isinstance(thing, int):
            self._change({}, self._along("delete", self._unmistakable(numbers)), moved)
        else:
            self._change({thing: moved})
        return moved

    def trim(self, thing: Thing, frame: int, start: bool) -> Thing:
        """Make it start, or end, at this frame. A drawn box can grow longer so."""
        survey = self.survey
        if isinstance(thing, int):
            frames = survey.rows["frame"][numbers := survey.tracks[thing]]
            if not frames[0] <= frame <= frames[-1]:
                raise EngineError("a track can only be shortened; draw a box where it is missing")
            self._delete(numbers[frames < frame if start else frames > frame])
            return thing
        frames = survey.frames_of(thing)
        if start:
            frames = np.union1d(
                frames[frames >= frame], np.arange(frame, max(frames[0], frame + 1))
            )
        else:
            frames = np.union1d(
                frames[frames <= frame], np.arange(min(frames[-1], frame), frame + 1)
            )
        trimmed = paths.within(survey, thing, frames) or thing
        self._change({thing: trimmed})
        return trimmed

    def delete(self, thing: Thing) -> None:
        if isinstance(thing, int):
            self._delete(self.survey.tracks[thing])
        else:
            self._change({thing: None})

    def _delete(self, numbers: Array) -> None:
        numbers = numbers[~self.standing.deleted[numbers]]
        if len(numbers) and not len(numbers := self._unmistakable(numbers)):
            raise EngineError("it lies on another face, so its mask stays")
        self._change({}, self._along("delete", numbers))

    def set_shown(self, takes: list[int], shown: bool) -> int:
        """Say in how many frames a mask stays, because another face is in the same place."""
        survey, standing = self.survey, self.standing
        groups = [survey.takes[take] for take in takes]
        bare = standing.bare
        groups = [numbers[bare[numbers] != shown] for numbers in groups]
        wanted = np.concatenate(groups)
        changes: dict[Correction, Correction | None] = {}
        still_bare = ~survey.rows["masked"]
        for item in self.history.now.items:
            if item.kind in (("hide",) if shown else ("show", "delete")):
                mine = np.intersect1d(self._rows_under(item), wanted)
                if len(mine):
                    left = np.setdiff1d(survey.frames_of(item), survey.rows["frame"][mine])
                    changes[item] = paths.within(survey, item, left)
            elif not item.hides:
                still_bare[self._rows_under(item)] = True
        groups = [numbers[still_bare[numbers] != shown] for numbers in groups]
        clear = [self._unmistakable(numbers, wanted) for numbers in groups] if shown else groups
        self._change(changes, *(self._along("show" if shown else "hide", n) for n in clear))
        return sum(map(len, groups)) - sum(map(len, clear))

    def _unmistakable(self, numbers: Array, also_bare: Array | None = None) -> Array:
        """Were the analysis made again without this box, its correction would unmask the other."""
        rows, standing = self.survey.rows, self.standing
        covered = ~standing.bare
        covered[numbers] = covered[numbers[:0] if also_bare is None else also_bare] = False

        def is_clear(number: int) -> bool:
            others = self.survey.rows_in(*[rows["frame"][number]] * 2)
            boxes = rows["box"][others[covered[others]]]
            return not (overlap(boxes, rows["box"][number]) > _APART).any()

        clear = ~rows["touching"][numbers]
        clear[~clear] = [is_clear(number) for number in numbers[~clear]]
        kept: Array = numbers[clear]
        return kept
