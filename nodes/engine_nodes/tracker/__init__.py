"""FaceTrackerNode. The linker follows faces frame by frame; the timeline adds hindsight."""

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
from engine_nodes.tracker.identity import SECONDS_COMPARED, Identities, doubt
from engine_nodes.tracker.linker import Moment
from engine_nodes.tracker.review import Review
from engine_nodes.tracker.smoothing import Smoother
from engine_nodes.tracker.thumbnail import Shrinker
from engine_nodes.tracker.timeline import Timeline

# So that no spared id passes to someone else, a tracker that is restarted goes on counting, and one
# that joins a running tree, perhaps in another's place, starts above every id so far.
_last_ids: WeakKeyDictionary[Node | Tree, int] = WeakKeyDictionary()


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
        self._smoother, self._review, self._identities = Smoother(), Review(), Identities()
        self._shrinker = Shrinker()
        self._shown, self._time = np.zeros(0, RECORD), 0.0
        self._unlinked: Moment | None = None
        self._spared: dict[Node, list[int]] = {}

    def _new_ids(self, count: int) -> Array:
        last = _last_ids[self] = _last_ids[self] + count
        _last_ids[self.tree] = max(_last_ids[self.tree], last)
        return np.arange(last - count + 1, last + 1)

    @property
    def gives_ids(self) -> bool:
        return True

    @property
    def _passes_on(self) -> bool:
        return any(sensor.gives_ids for sensor in self.upstream())

    @property
    def lookahead(self) -> float:
        return 0.0 if self._passes_on else max(self.memory, 1e-3)

    def watch(self, mask: Node, ids: list[int]) -> None:
        """This mask shows these tracks, so notice if one becomes another person."""
        self._spared[mask] = ids

    def sense(self) -> Records:
        """Linking is a frame behind, so that the GPU detects while the host links."""
        found, frame = self.above, self.picture.frame
        fetch = None if frame.still else self._shrinker.start(self.picture)
        self._link()
        # The first frame of another source starts a new shot too.
        cut = frame.jump or frame.index == 0
        self._unlinked = Moment(frame.index, frame.time, found.with_weak(), fetch and fetch(), cut)
        return np.zeros(0, RECORD)

    def _link(self) -> None:
        (moment, self._unlinked), timeline = (self._unlinked, None), self._timeline
        if moment is None:
            return
        timeline.linker.hold, timeline.linker.memory = self.hold, self.memory
        timeline.add(moment)
        if moment.thumbnail and (spared := self._spared_ids()):
            rows = self.tracks[moment.index]
            drifted = self._identities.check(rows, spared, moment.thumbnail, moment.time)
            for earlier in timeline.moments if drifted else ():
                if earlier.time > moment.time - SECONDS_COMPARED:
                    doubt(self.tracks[earlier.index], drifted)

    def _spared_ids(self) -> list[int]:
        return [number for ids in self._spared.values() for number in ids]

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
        if read_ahead and picture is self.tree.picture:
            self._review.note(frame.time, rows)
        return rows

    def _pass_on(self) -> Records:
        rows = self.above.records
        if spared := self._spared_ids():
            thumbnail = self._shrinker.start(self.picture)()
            self._identities.check(rows, spared, thumbnail, self.picture.frame.time)
        self.tracks.add(self.picture.frame, rows)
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
        self._identities.vouch(number or 0)
        tracks, shown = self._timeline.linker.tracks, self._shown
        tracks.flags[tracks.id == number] |= Flag.CERTAIN
        self.face_selected.emit(next(iter(to_faces(shown[shown["id"] == number])), None))

    def describe(self) -> str:
        selected = f", {self.detections.selected} selected" if self.detections.selected else ""
        return f"{len(self._shown)} tracked{selected}"

    def destroy(self) -> None:
        if run := self.find_input(Run):
            run.doubts += self._review.doubts()
        self._timeline.moments.clear()
