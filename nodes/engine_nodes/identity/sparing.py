"""Whom one mask shows. A tracker lets it see each frame, in a render well before that is drawn."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine import EngineError, Flag, Frame, Mask, Picture, Records, Regions, Run, owned_by
from engine_nodes.identity.chosen import ChosenTracks
from engine_nodes.identity.diary import Diary
from engine_nodes.identity.people import People
from engine_nodes.identity.recogniser import Recogniser
from engine_nodes.tracker import FaceTrackerNode


class Sparing:
    def __init__(self, mask: Mask, spared: list[Path], only: list[Path]) -> None:
        self._mask, self._run = mask, mask.find_input(Run)
        self._made: Recogniser | None = None
        self._people = People(spared, only, self._recogniser()) if spared or only else None
        self._chosen = ChosenTracks(self._recogniser)
        self._tracker: FaceTrackerNode | None = None
        self._observed = False
        self._judged: tuple[object, NDArray[np.bool_]] = None, np.zeros(0, bool)
        self._diaries: dict[int, Diary] = defaultdict(Diary)
        self._appeared: set[int] = set()

    def _recogniser(self) -> Recogniser:
        with owned_by(self._mask):
            self._made = self._made or Recogniser()
        return self._made

    def follow(self, found: Regions, ids: list[int]) -> None:
        self._chosen.ids = [*ids, *filter(None, [found.selected])]
        sensors = (found.sensor, *found.sensor.upstream())
        trackers = [sensor for sensor in sensors if isinstance(sensor, FaceTrackerNode)]
        # The one that gives the ids, since any below it only pass them on.
        if (tracker := trackers[-1] if trackers else None) is not self._tracker:
            self._leave_tracker()
            self._tracker, self._observed = tracker, False
        if tracker:
            tracker.watchers[self._mask] = self

    def _leave_tracker(self) -> None:
        if self._tracker:
            self._tracker.watchers.pop(self._mask, None)

    # What a tracker asks of a watcher

    @property
    def watching(self) -> bool:
        return bool(self._people or self._chosen.ids)

    @property
    def recognising(self) -> bool:
        return self._people is not None

    @property
    def unrecognised(self) -> list[int]:
        return self._chosen.unrecognised

    def observe(self, picture: Picture, rows: Records, as_written: bool) -> list[int]:
        self._observed = True
        with owned_by(self._mask):
            if not as_written:
                self._chosen.observe(picture, rows)
            return self._people.observe(picture, rows) if self._people else []

    def split(self, old: int, new: int) -> None:
        if self._people:
            self._people.split(old, new)

    def vouch(self, frame: Frame, rows: Records) -> None:
        self._chosen.vouch(frame, rows)

    def forget(self, number: int) -> None:
        self._chosen.forget(number)

    # What the mask asks

    def shown(self, found: Regions) -> NDArray[np.bool_]:
        """For each of this frame's records, whether to show it. Empty, if it spares no one."""
        if not self.watching:
            return np.zeros(0, bool)  # without waiting for the GPU
        rows, ids, count = found.records, self._chosen.ids, len(found.records)
        if len(dismissed := found.sensor.dismissed):
            rows = np.concatenate([rows, dismissed])
        sure = rows["flags"] & (Flag.CERTAIN | Flag.BRIDGED) == Flag.CERTAIN
        anyway, picture = sure & np.isin(rows["id"], ids), self._mask.picture
        anyway[count:] = True  # nothing masks them
        if self._judged[0] != (stamp := (picture, picture.serial, rows.tobytes())):
            self._judged = stamp, self._judge(picture, rows, anyway)
        shown: NDArray[np.bool_] = anyway | self._judged[1]
        return shown[:count]

    def _judge(
        self, picture: Picture, rows: Records, anyway: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        frame, by_face = picture.frame, np.zeros(len(rows), bool)
        theirs = {self._diaries[n]: rows["id"] == n for n in self._chosen.ids}
        self._appeared.update(n for n in self._chosen.ids if n in rows["id"])
        if self._people:
            if not (self._tracker and self._observed):
                self._people.observe(picture, rows)
            by_face, people = self._people.judge(frame, rows)
            theirs |= {person.diary: places for person, places in people.items()}
        run = self._run
        if run and run.renders and (not run.part.start or run.part.holds(frame)):
            shown = anyway | by_face | (not self._mask.in_force)
            for diary, places in theirs.items():
                if places.any():
                    diary.note(frame, bool(shown[places].any()))
        return by_face

    def finish(self, ids: list[int]) -> None:
        self._leave_tracker()
        if not (run := self._run) or run.interactive or self._judged[0] is None:
            return
        run.reports += self._people.summary() if self._people else []
        run.reports += [f"id {number}: {self._diaries[number]}" for number in ids]
        absent = [str(number) for number in ids if number not in self._appeared]
        if absent and run.feed and run.feed.ended:
            advice = "find ids with --detections" if self._tracker else "ids need a FaceTrackerNode"
            raise EngineError(f"spare_ids: no face has the id {' or '.join(absent)}; {advice}")
