"""Sensing, the first phase of a frame: nodes that find things in the picture."""

from collections.abc import Iterator
from typing import ClassVar

from engine.errors import EngineError
from engine.flow.regions import AddedColumns, Records, Regions, make_records
from engine.flow.tracks import Tracks
from engine.tree.node import Node, sources_of


class Sensor(Node):
    """Provides detections to the nodes below. Subclass it and write `sense`."""

    refines: ClassVar[bool] = False
    """It works on the detections from above, and its own replace them."""
    repeatable: ClassVar[bool] = False
    """What it finds depends only on the frame and its properties. A subclass must say so again."""
    is_listed: bool = True
    """Whether its detections are among the frame's results, unless a later sensor refines them."""
    tracks: Tracks

    def start(self) -> None:
        self.tracks = Tracks()
        self.provide(Regions(self))

    def sense(self) -> Records | AddedColumns | None:
        """Return what is in `self.picture`, or fill `self.detections.buffer` and return None.

        In a render, this may be a frame that will not be drawn for some seconds.
        """
        raise NotImplementedError("a Sensor needs a sense method")

    @property
    def lookahead(self) -> float:
        """The seconds that a render should read ahead, so that it can edit its `tracks`."""
        return 0.0

    @property
    def gives_ids(self) -> bool:
        if self.tracks.file:
            return self.tracks.file.has_ids
        return any(sensor.gives_ids for sensor in self.upstream())

    def update(self, dt: float) -> None:
        if "tracks" not in vars(self):
            raise EngineError("a Sensor's start must call super().start()")
        self.analyse(store=self.tracks.keep)
        self.tracks.pass_over(self.picture.frame)

    def analyse(self, store: bool) -> None:
        """Make `self.detections` those of the picture as it is: as stored, or else as sensed."""
        picture, regions = self.picture, self.detections
        stored = self.tracks.find(picture.frame)
        regions.publish(picture, self.sense() if stored is None else stored)
        if store:
            self.store()

    def store(self) -> None:
        self.tracks.add(self.picture.frame, self.detections.with_weak())

    @property
    def above(self) -> Regions:
        """The detections that it refines."""
        return regions_above(self)

    @property
    def dismissed(self) -> Records:
        """The detections from above that it has left out of this frame's, so that they show."""
        return make_records([])

    def upstream(self) -> Iterator["Sensor"]:
        """The sensors that its detections have come through, nearest first."""
        seen, sensor = {self}, self
        while sensor.refines and (found := sensor_above(sensor)) and found not in seen:
            seen.add(sensor := found)
            yield sensor


def sensor_above(node: Node) -> Sensor | None:
    """Whose detections a node takes. It goes by the wiring, so nothing need have started."""
    sources = (each for each in sources_of(node, Regions) if each is not node)
    return next((each for each in sources if isinstance(each, Sensor)), None)


def regions_above(node: Node) -> Regions:
    """This frame's, from that very sensor. Another's or older ones would leave faces unmasked."""
    if (sensor := sensor_above(node)) is None:
        raise EngineError("it needs a FaceDetectorNode above it, or detections_from")
    regions: Regions | None = sensor.node_state.provided.get(Regions)
    if regions is None or not regions.belong_to(node.picture):
        raise EngineError(
            f"its detections, from {sensor.path}, are not this frame's; that node must be "
            "running, on the same picture, and earlier in the tree"
        )
    return regions


def final_regions(root: Node) -> list[Regions]:
    """This frame's detections in the main picture, less those that a later sensor refines."""
    picture, found = root.tree.picture, root.tree.provided(Regions)
    current = [
        regions for regions in found if regions.belong_to(picture) and regions.sensor.is_listed
    ]
    refined = {above for regions in current for above in regions.sensor.upstream()}
    return [regions for regions in current if regions.sensor not in refined]
