"""FaceTrackerNode. The linker follows faces frame by frame; the timeline adds hindsight."""

from weakref import WeakKeyDictionary

import numpy as np

from engine import (
    RECORD,
    Detections,
    EngineError,
    Face,
    Flag,
    InputEvent,
    Node,
    Picture,
    Records,
    Signal,
    Tree,
    export,
    to_faces,
)
from engine_nodes.tracker.boxes import Array, centres, lengths, sides
from engine_nodes.tracker.identity import SECONDS_COMPARED, Identities, doubt
from engine_nodes.tracker.review import Review
from engine_nodes.tracker.sightings import Lookahead, Observer, Scout, Sighting
from engine_nodes.tracker.smoothing import Smoother
from engine_nodes.tracker.timeline import Timeline

_MOST_FRAMES_AHEAD = 600
# Ids are never reused in a tree, even by a restarted tracker, so none can pass to someone else.
_last_ids: WeakKeyDictionary[Tree, int] = WeakKeyDictionary()


class FaceTrackerNode(Node):
    """Gives faces stable ids and steady boxes, and carries them across gaps."""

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
        self._tracked = self.provide(Detections())
        self._timeline = Timeline(self.hold, self.memory, self._new_ids)
        self._smoother, self._review, self._identities = Smoother(), Review(), Identities()
        self._observer = Observer()
        self._shown, self._time = np.zeros(0, RECORD), 0.0
        self._ahead: Lookahead | None = None
        self._input().wants_weak = True

    def _input(self) -> Detections:
        if (found := self.find_input(Detections, above=True)) is None:
            raise EngineError("a tracker needs a FaceDetectorNode above it, or detections_from")
        return found

    def _new_ids(self, count: int) -> Array:
        last = _last_ids[self.tree] = _last_ids.get(self.tree, 0) + count
        return np.arange(last - count + 1, last + 1)

    def update(self, dt: float) -> None:
        picture, found = self.picture, self._input()
        found.wants_weak, self._tracked.refines = True, found
        if not found.belong_to(picture):
            raise EngineError("its detections are not this frame's; the detector must come first")
        if self._tracked.belong_to(picture):  # paused
            return
        rows = (self._pass_on if found.tracked else self._track)(picture, found)
        self._tracked.write(rows, picture)
        before, self._shown, self._time = self._shown, rows, picture.frame.time
        if self._ahead:
            self._review.note(picture.frame.time, rows)
        for signal, these, others in (
            (self.face_exited, before, rows),
            (self.face_entered, rows, before),
        ):
            if signal.connected:
                for face in to_faces(these[~np.isin(these["id"], others["id"])]):
                    signal.emit(face)

    def _track(self, picture: Picture, found: Detections) -> Records:
        timeline, frame = self._timeline, picture.frame
        timeline.linker.hold, timeline.linker.memory = self.hold, self.memory
        begins = frame.index == 0 and not frame.still and picture is self.tree.picture
        if begins and found.scout and self.tree.feed and (feed := self.tree.feed.again()):
            self._ahead = Lookahead(feed)
        if not timeline.moments:
            self._add(self._observer.start(picture, found.with_weak)())
        if self._ahead and found.scout:
            self._read_ahead(self._ahead, found.scout, frame.time + self.memory)
        if timeline.moments[0].index != frame.index:
            raise EngineError("the frames read ahead are out of step with those being drawn")
        rows = timeline.take()
        on_picture = (rows["cover"][:, 2:] > 0) & (rows["cover"][:, :2] < picture.size)
        dt = max(frame.time - self._time, 1e-3)
        return self._smoother.smooth(rows.compress(on_picture.all(axis=1)), dt, self.smoothing)

    def _read_ahead(self, ahead: Lookahead, scout: Scout, until: float) -> None:
        moments = self._timeline.moments
        while len(moments) < 2 or (moments[-1].time < until and len(moments) < _MOST_FRAMES_AHEAD):
            if (sighting := ahead.next(scout)) is None:
                return
            self._add(sighting)

    def _add(self, sighting: Sighting) -> None:
        (frame, found, glimpse), moments = sighting, self._timeline.moments
        # The first frame of another source starts a new shot too.
        self._timeline.add(frame.index, frame.time, found, glimpse, frame.jump or frame.index == 0)
        if glimpse and (spared := self._tracked.spared_ids):
            drifted = self._identities.check(moments[-1].rows, spared, glimpse, frame.time)
            for moment in moments if drifted else ():
                if moment.time > frame.time - SECONDS_COMPARED:
                    doubt(moment.rows, drifted)

    def _pass_on(self, picture: Picture, found: Detections) -> Records:
        rows = found.records
        if spared := self._tracked.spared_ids:
            glimpse = self._observer.start_glimpse(picture)()
            self._identities.check(rows, spared, glimpse, picture.frame.time)
        return rows

    def input(self, event: InputEvent) -> None:
        if event.kind == "mouse_down" and event.button == "left" and len(self._shown):
            boxes = self._shown["box"]
            distances = lengths(centres(boxes) - event.position) / sides(boxes)
            number = int(self._shown["id"][distances.argmin()]) if distances.min() < 0.9 else None
            self.select(None if number == self._tracked.selected else number)
        elif event.kind == "mouse_down" and event.button == "left":
            self.select(None)

    def select(self, number: int | None) -> None:
        """Choose the face that masks spare and cameras follow. Choosing it vouches for its id."""
        self._tracked.selected = number
        self._identities.vouch(number or 0)
        tracks, shown = self._timeline.linker.tracks, self._shown
        tracks.flags[tracks.id == number] |= Flag.CERTAIN
        self.face_selected.emit(next(iter(to_faces(shown[shown["id"] == number])), None))

    def describe(self) -> str:
        selected = f", {self._tracked.selected} selected" if self._tracked.selected else ""
        return f"{len(self._shown)} tracked{selected}"

    def destroy(self) -> None:
        self.tree.reports += self._review.lines()
        if self._ahead:
            self._ahead.close()
        self._timeline.moments.clear()
