"""FaceTrackerNode. The linker follows faces frame by frame; the timeline adds hindsight."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np

from engine import (
    RECORD,
    Face,
    Flag,
    InputEvent,
    Node,
    Records,
    Run,
    Sensor,
    Signal,
    Tree,
    export,
    to_faces,
)
from engine_nodes.tracker.boxes import Array, centres, lengths, sides
from engine_nodes.tracker.linker import Moment
from engine_nodes.tracker.logbook import Logbook
from engine_nodes.tracker.resemblance import SECONDS_COMPARED, Resemblance, doubt
from engine_nodes.tracker.review import find_doubts
from engine_nodes.tracker.smoothing import Smoother
from engine_nodes.tracker.thumbnail import Shrinker
from engine_nodes.tracker.timeline import Timeline
from engine_nodes.tracker.watcher import Watcher

# So that no spared id passes to someone else, a tracker that is restarted goes on counting, and one
# that joins a running tree, perhaps in another's place, starts above every id so far.
_last_ids: WeakKeyDictionary[Node | Tree, int] = WeakKeyDictionary()
# Ids that recognition splits off are numbered apart, so that naming people changes no other id.
_split_ids: WeakKeyDictionary[Tree, Iterator[int]] = WeakKeyDictionary()
_FIRST_SPLIT_ID = 1_000_001


class FaceTrackerNode(Sensor):
    """Gives faces stable ids and steady boxes, and carries them across gaps."""

    refines = True

    hold: float = export(
        1.0, min=0, max=10, doc="Seconds that a face is kept after its last trace."
    )
    memory: float = export(
        8.0,
        min=0,
        max=20,
        doc="Seconds within which a face can return. A render looks this far ahead.",
    )
    smoothing: float = export(
        1.0, min=0, max=1, doc="0 passes the detector's boxes on as they are."
    )

    face_entered = Signal[Face]()
    face_exited = Signal[Face]()
    face_selected = Signal[Face | None]()

    def start(self) -> None:
        super().start()
        _last_ids.setdefault(self, _last_ids.setdefault(self.tree, 0))
        self._timeline = Timeline(self.tracks, self.hold, self.memory, self._new_ids)
        self._smoother, self._logbook, self._resemblance = Smoother(), Logbook(), Resemblance()
        self._shrinker = Shrinker()
        self._shown, self._time = np.zeros(0, RECORD), 0.0
        self._unlinked: Moment | None = None
        self._split_ids = _split_ids.setdefault(self.tree, count(_FIRST_SPLIT_ID))

    @cached_property
    def watchers(self) -> dict[Node, Watcher]:
        """By the mask that each serves. They outlast a restart."""
        return {}

    def _new_ids(self, wanted: int) -> Array:
        last = _last_ids[self] = _last_ids[self] + wanted
        _last_ids[self.tree] = max(_last_ids[self.tree], last)
        return np.arange(last - wanted + 1, last + 1)

    @property
    def gives_ids(self) -> bool:
        return True

    @property
    def _passes_on(self) -> bool:
        return any(sensor.gives_ids for sensor in self.upstream())

    @property
    def lookahead(self) -> float:
        idle = self._passes_on and not any(each.recognising for each in self._watching())
        return 0.0 if idle else max(self.memory, 1e-3)

    def _watching(self) -> list[Watcher]:
        return [each for mask, each in self.watchers.items() if mask.enabled and each.watching]

    def sense(self) -> Records:
        """Linking is a frame behind, so that the GPU detects while the host links."""
        found, frame = self.above, self.picture.frame
        if self._passes_on:
            for watcher in self._watching():
                watcher.observe(self.picture, found.records, as_written=True)
            return found.records
        fetch = None if frame.still else self._shrinker.start(self.picture)
        self._link()
        # The first frame of another source starts a new shot too.
        cut = frame.jump or frame.index == 0
        self._unlinked = Moment(frame.index, frame.time, found.with_weak(), fetch and fetch(), cut)
        return np.zeros(0, RECORD)

    def store(self) -> None:
        super().store()
        if self._watching():  # they need the picture, which is about to be replaced
            self._link()

    def _link(self) -> None:
        (moment, self._unlinked), timeline = (self._unlinked, None), self._timeline
        if moment is None:
            return
        timeline.linker.hold, timeline.linker.memory = self.hold, self.memory
        timeline.add(moment)
        watchers, rows = self._watching(), self.tracks[moment.index]
        if watchers and moment.index == self.picture.frame.index:
            held = rows.compress(rows["flags"] & Flag.WEAK == 0)
            changed = {n for each in watchers for n in each.observe(self.picture, held, False)}
            for old, new in zip(sorted(changed), self._split_ids, strict=False):
                timeline.rename(old, new)
                for watcher in watchers:
                    watcher.split(old, new)
        if moment.thumbnail and (spared := [n for each in watchers for n in each.unrecognised]):
            drifted = self._resemblance.check(rows, spared, moment.thumbnail, moment.time)
            for earlier in timeline.moments if drifted else ():
                if earlier.time > moment.time - SECONDS_COMPARED:
                    doubt(self.tracks[earlier.index], drifted)

    def update(self, dt: float) -> None:
        picture = self.picture
        if self.detections.belong_to(picture):  # paused
            return
        rows = self._pass_on() if self._passes_on else self._track()
        self.detections.publish(picture, rows)
        self.tracks.pass_over(picture.frame)
        before, self._shown, self._time = self._shown, rows, picture.frame.time
        for signal, these, others in (
            (self.face_exited, before, rows),
            (self.face_entered, rows, before),
        ):
            if signal.connected:
                for face in to_faces(these[~np.isin(these["id"], others["id"])]):
                    signal.emit(face)

    def _track(self) -> Records:
        picture, frame = self.picture, self.picture.frame
        if not (read_ahead := self.tracks.find(frame) is not None):
            self.tracks.add(frame, self.sense())
        if self._unlinked and (self._unlinked.index == frame.index or self.tracks.complete):
            self._link()
        rows = self._timeline.take(frame.index)
        on_picture = (rows["cover"][:, 2:] > 0) & (rows["cover"][:, :2] < picture.size)
        dt = max(frame.time - self._time, 1e-3)
        rows = self._smoother.smooth(rows.compress(on_picture.all(axis=1)), dt, self.smoothing)
        for watcher in self._watching():
            watcher.vouch(frame, rows)
        run, moment = self.find_input(Run), self._timeline.taken
        rendered = read_ahead or (frame.still and run and run.renders)
        if rendered and moment and picture is self.tree.picture:
            self._logbook.note(moment, frame.length, self.tracks[frame.index], picture.size)
        return rows

    def _pass_on(self) -> Records:
        frame = self.picture.frame
        if not self.lookahead or (rows := self.tracks.find(frame)) is None:
            self.tracks.add(frame, rows := self.sense())
        return rows

    def input(self, event: InputEvent) -> None:
        if event.kind == "mouse_down" and event.button == "left" and len(self._shown):
            boxes = self._shown["box"]
            distances = lengths(centres(boxes) - event.position) / sides(boxes)
            number = int(self._shown["id"][distances.argmin()]) if distances.min() < 0.9 else None
            self.select(None if number == self.detections.selected else number)
        elif event.kind == "mouse_down" and event.button == "left":
            self.select(None)

    def select(self, number: int | None) -> None:
        """Choose the face that masks spare and cameras follow. Choosing it vouches for its id."""
        self.detections.selected = number
        self._resemblance.vouch(number or 0)
        for watcher in self.watchers.values():
            watcher.forget(number or 0)
        tracks, shown = self._timeline.linker.tracks, self._shown
        tracks.flags[tracks.id == number] |= Flag.CERTAIN
        self.face_selected.emit(next(iter(to_faces(shown[shown["id"] == number])), None))

    def describe(self) -> str:
        selected = f", {self.detections.selected} selected" if self.detections.selected else ""
        return f"{len(self._shown)} tracked{selected}"

    def destroy(self) -> None:
        if run := self.find_input(Run):
            run.doubts += find_doubts(self._logbook, self._timeline.shot_end)
        self._timeline.moments.clear()
