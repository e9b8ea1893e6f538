"""Making a survey by running the scene, and keeping it for the next review."""

import itertools
import json
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from engine.batch.analysis import KeptAnalysis, most_bytes, place_for, prune
from engine.batch.plan import Job
from engine.batch.renderer import open_input
from engine.corrections.model import overlap
from engine.errors import EngineError
from engine.files import whole_file
from engine.flow.regions import Flag, Records, without_added_columns
from engine.gpu.textures import Texture
from engine.media.frame import Frame
from engine.review.survey import ROW, Array, Survey, runs
from engine.run.clocks import FrameClock
from engine.run.doubts import Doubt
from engine.run.run import Run
from engine.run.wiring import main_masks
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.tree import Tree

ENTRY_POINT_GROUP = "engine.people"
_LONGEST_SURE_GAP = 0.4
_TOUCHING = 0.3
_FLICKER_SECONDS = 0.15  # a shorter take is not worth recognising
_MOST_GROUPED = 4000  # takes, since each is compared with every other
_MOST_PAIRS = 1 << 20

Watcher = Callable[[Tree, float], None]
"""Called after each frame, with the share that is done."""


class Grouper(Protocol):
    """Tells people apart. A plugin's entry point gives such a class, or None if it cannot."""

    def note(self, picture: Texture, frame: Frame, records: Records) -> None: ...

    def people(self) -> list[list[int]]:
        """Every id that it was shown, with those of one person together."""


def survey_of(job: Job, digest: str, root: Node, watch: Watcher) -> Survey:
    offers = (entry.load()() for entry in entry_points(group=ENTRY_POINT_GROUP))
    grouper: type[Grouper] | None = next(filter(None, offers), None)
    place = None
    with suppress(OSError):
        place = place_for(f"{digest} {bool(grouper)}", list(root.walk()), ".npz")
    with suppress(Exception):  # a damaged one fails its checksum
        return _load(place)
    survey = _run(job, root, _Surveyor(grouper() if grouper else None), watch)
    with suppress(EngineError, OSError):
        if place and survey.rows.nbytes < most_bytes():
            _save(survey, place)
            prune()
    return survey


def _load(place: Any) -> Survey:
    with place.open("rb") as file, np.load(file) as stored:
        (width, height), doubts, people = json.loads(str(stored["notes"]))
        doubts = [Doubt(*doubt) for doubt in doubts]
        survey = Survey(stored["times"], stored["rows"], (width, height), doubts, people)
    place.touch()
    return survey


def _save(survey: Survey, place: Path) -> None:
    notes = json.dumps([survey.size, survey.doubts, survey.people], default=float)
    with whole_file(place) as scratch, scratch.open("wb") as file:
        np.savez(file, times=survey.times, rows=survey.rows, notes=notes)


def _run(job: Job, root: Node, surveyor: "_Surveyor", watch: Watcher) -> Survey:
    feed, masks = open_input(job), main_masks(root)

    def note(tree: Tree, new: bool) -> None:
        surveyor.note(tree, masks)
        watch(tree, min(tree.frame_count / max(feed.reader.count, 1), 1))

    with closing(KeptAnalysis(job.source)) as kept, Run(root, feed, memory=kept) as run:
        run.play(FrameClock(), [note])
        if not feed.ended:
            raise EngineError(f"{job.source}: a node ended the run before the last frame")
    return surveyor.survey(run.doubts)


class _Sighting(NamedTuple):
    take: int
    began: float
    time: float
    standing: tuple[bool, bool]
    """Whether the tracker was sure of it, and whether it touched another."""


class _Surveyor:
    def __init__(self, grouper: Grouper | None) -> None:
        self._grouper = grouper
        self._times: list[float] = []
        self._rows = bytearray()
        self._numbers = itertools.count(1)
        self._tracks: dict[object, int] = defaultdict(self._numbers.__next__)
        self._lasting: set[int] = set()
        self._sightings: dict[int, _Sighting] = {}
        self._size, self._end = (0, 0), 0.0

    def note(self, tree: Tree, masks: list[Mask]) -> None:
        frame = tree.picture.frame
        hiding = [m for m in masks if m.uses_detections]
        for regions in dict.fromkeys(mask.detections for mask in hiding):
            records = regions.records
            rows = np.zeros(len(records), ROW)
            for name in ("box", "cover", "score"):
                rows[name] = records[name]
            rows["frame"], rows["seen"] = len(self._times), records["flags"] & Flag.BRIDGED == 0
            rows["touching"] = _touching(records["box"])
            for mask in hiding:
                if mask.detections is regions and mask.in_force:
                    rows["masked"] |= ~mask.spares(records)
            self._link(rows, records, regions.sensor, frame.time)
            if self._grouper:
                by_take = without_added_columns(records).copy()
                by_take["id"] = rows["take"]
                lasting = [take in self._lasting for take in rows["take"].tolist()]
                self._grouper.note(tree.picture.texture, frame, by_take[np.array(lasting, bool)])
            self._rows += rows.tobytes()
        self._size = self._size if self._times else frame.size
        self._times.append(frame.time)
        self._end = frame.time + (frame.length or 1)

    def _link(self, rows: Array, records: Records, sensor: object, time: float) -> None:
        tracks, takes = [], []
        sure = (records["flags"] & Flag.CERTAIN != 0).tolist()
        columns = records["id"].tolist(), rows["seen"].tolist(), rows["touching"].tolist(), sure
        for number, seen, touching, certain in zip(*columns, strict=True):
            tracks.append(self._tracks[sensor, number] if number else next(self._numbers))
            takes.append(self._take(tracks[-1], time, (certain, touching)) if seen else 0)
        rows["track"], rows["take"] = tracks, takes

    def _take(self, track: int, time: float, standing: tuple[bool, bool]) -> int:
        last = self._sightings.get(track)
        if not last or time - last.time > _LONGEST_SURE_GAP or standing != last.standing:
            last = _Sighting(next(self._numbers), time, time, standing)
        self._sightings[track] = last._replace(time=time)
        if time - last.began >= _FLICKER_SECONDS and len(self._lasting) < _MOST_GROUPED:
            self._lasting.add(last.take)
        return last.take

    def survey(self, doubts: list[Doubt]) -> Survey:
        rows = np.frombuffer(self._rows, ROW)
        people = self._grouper.people() if self._grouper else []
        alone = set(rows["take"][rows["seen"]].tolist()).difference(*people)
        people += [[take] for take in sorted(alone)]
        survey = Survey(np.array([*self._times, self._end]), rows, self._size, doubts, people)
        for numbers in survey.tracks.values():
            takes = np.pad(rows["take"][numbers], 1)
            for gap in runs(np.flatnonzero(takes[1:-1] == 0)):
                before, after = takes[gap[0]], takes[gap[-1] + 2]
                rows["take"][numbers[gap]] = before if before == after != 0 else next(self._numbers)
        return survey


def _touching(boxes: Array) -> Array:
    touching, step = np.zeros(len(boxes), bool), max(_MOST_PAIRS // max(len(boxes), 1), 1)
    for first in range(0, len(boxes), step) if len(boxes) > 1 else ():
        near = overlap(boxes[first : first + step, None], boxes) > _TOUCHING
        touching[first : first + step] = near.sum(axis=1) > 1
    return touching
