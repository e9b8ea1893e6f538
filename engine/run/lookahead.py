"""Sensing frames before they are drawn, so that a tracker has hindsight."""

from typing import Protocol

from engine.flow.picture import Picture
from engine.flow.regions import Records
from engine.flow.tracks import Tracks
from engine.gpu.context import context
from engine.media.feeds import Feed
from engine.media.frame import Frame
from engine.tree.sensor import Sensor
from engine.tree.tree import Tree

_MOST_FRAMES = 600


class Memory(Protocol):
    """What sensors found in these frames on an earlier run."""

    def find(self, sensor: Sensor, frame: Frame) -> Records | None: ...

    def add(self, sensor: Sensor, frame: Frame, records: Records) -> None: ...


class Lookahead:
    """A second decoder runs ahead of a feed. Only what the sensors find is held, never frames."""

    def __init__(self, tree: Tree, feed: Feed, memory: Memory | None = None) -> None:
        self._tree, self._original, self._memory = tree, feed, memory
        self._feed: Feed | None = None
        self._sensors: dict[Sensor, Tracks] = {}
        self._index, self._time = -1, 0.0

    def precede(self, picture: Picture, due: Frame) -> None:
        """Sense the frames from `due` on. It uses the picture, so load `due` afterwards."""
        if due.index == 0 and not due.still:
            self.close()
            self._sensors = {sensor: sensor.tracks for sensor in self._taking_part(picture)}
            self._feed, self._index = self._original.again() if self._sensors else None, -1
        while self._feed and self._is_wanted(due):
            if frame := self._feed.read():
                self._sense(picture, frame)
            else:
                for tracks in self._sensors.values():
                    tracks.complete = True
                self.close()

    def _taking_part(self, picture: Picture) -> list[Sensor]:
        """Those that ask to read ahead, and those that they rest on, in tree order."""
        sensors = [n for n in self._tree.root.walk() if isinstance(n, Sensor) and n.node_state.live]
        # One that reads ahead edits its results until they are drawn, so none can rest on it.
        steady = {s for s in sensors if s.picture is picture and not s.lookahead}
        asking = [s for s in sensors if s.picture is picture and s.lookahead]
        wanted = {n for s in asking if steady.issuperset(s.upstream()) for n in (s, *s.upstream())}
        return [sensor for sensor in sensors if sensor in wanted]

    def _is_wanted(self, due: Frame) -> bool:
        if not all(s.node_state.live and s.tracks is kept for s, kept in self._sensors.items()):
            self.close()  # one has stopped or started afresh, so they all go on frame by frame
            return False
        until = due.time + max(sensor.lookahead for sensor in self._sensors)
        lead = self._index - due.index
        return lead < 2 or (lead < _MOST_FRAMES and self._time < until)

    def _sense(self, picture: Picture, frame: Frame) -> None:
        self._index, self._time = frame.index, frame.time
        picture.load(frame)
        memory, recalled = self._memory, set()
        for sensor in self._sensors:
            sensor.tracks.complete = False
            if memory and (records := memory.find(sensor, frame)) is not None:
                sensor.tracks.add(frame, records)
                recalled.add(sensor)
            self._tree.call(sensor, sensor.analyse, False)
            context().flush()
        for sensor in self._sensors:  # storing waits for the GPU, so it comes last
            self._tree.call(sensor, sensor.store)
            if memory and sensor not in recalled:
                memory.add(sensor, frame, sensor.detections.with_weak())

    def close(self) -> None:
        if self._feed:
            self._feed.close()
        self._feed = None
