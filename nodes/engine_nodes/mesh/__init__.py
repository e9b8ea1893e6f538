"""FaceMeshNode. The stages are in pipeline.py; paint.py and prop.py draw on its meshes."""

from collections.abc import Callable
from typing import Any

from engine import (
    AddedColumns,
    Backend,
    EngineError,
    Face,
    Node,
    Records,
    Regions,
    Sensor,
    Signal,
    Texture,
    export,
    owned_by,
)
from engine_nodes.crops import MOST_FACES, room_for
from engine_nodes.mesh.gestures import Gestures
from engine_nodes.mesh.pipeline import Mesher, Meshes, Restorer


class FaceMeshNode(Sensor):
    """Gives the faces from above a 3D mesh, a head pose and expressions."""

    refines = True

    max_faces: int = export(
        4, min=1, max=MOST_FACES, restart=True, doc="How many get a mesh, the largest first."
    )
    threshold: float = export(
        0.5, min=0.01, max=0.99, doc="How sure it must be that a crop holds a face."
    )
    smoothing: float = export(
        1.0, min=0, max=4, doc="How large a tremor is damped. 0 gives the model's own points."
    )
    backend: Backend = export("auto", restart=True, doc="What runs the networks.")

    mouth_opened = Signal[Face]()
    mouth_closed = Signal[Face]()
    blinked = Signal[Face]()
    smile_started = Signal[Face]()
    smile_ended = Signal[Face]()

    def start(self) -> None:
        super().start()
        self._meshers: dict[Sensor | None, Mesher] = {}
        """The raw picture's under None, and the masked picture's for each sensor's detections."""
        self._restorers: dict[Sensor, Restorer] = {}
        self._done: dict[object, tuple[object, Meshes]] = {}
        self._sensed: object = None
        self._updates = 0
        self._gestures = Gestures()

    @property
    def _now(self) -> object:
        return self.picture.serial, self._updates

    def sense(self) -> Records | AddedColumns:
        above = self.above
        if any(each.tracks.file and each.tracks.file.has_meshes for each in self.upstream()):
            return above.with_weak()
        self._sensed = self._now
        if not self.picture.masked:  # otherwise it waits to learn which picture is asked for
            self._raw()
        return AddedColumns(above, self._read)

    def _read(self, records: int) -> dict[str, list[Any]]:
        return self.tree.call(self, lambda: self._raw().columns(records)) or {}

    def _raw(self) -> Meshes:
        return self._once("raw", lambda: self._mesh(None, self.picture.texture, self.above))

    def _once(self, key: object, make: Callable[[], Meshes]) -> Meshes:
        if key not in self._done or self._done[key][0] != self._now:
            with owned_by(self):
                self._done[key] = self._now, make()
        return self._done[key][1]

    def _mesh(self, key: Sensor | None, texture: Texture, found: Regions) -> Meshes:
        if key not in self._meshers:
            self._meshers[key] = Mesher(self.max_faces, self.backend)
        room, tuning = room_for(found, self), (self.threshold, self.smoothing)
        return self._meshers[key].run(self.picture, texture, found.buffer, room, *tuning)

    def _restore(self, found: Regions) -> Meshes:
        if found.sensor not in self._restorers:
            self._restorers[found.sensor] = Restorer()
        return self._restorers[found.sensor].run(found.faces)

    def drawable(self, found: Regions) -> Meshes:
        """The meshes of these detections, for `render`.

        A mesh is a person's likeness. So under a mask these are found in the masked picture.
        """
        picture, sensor = self.picture, found.sensor
        if not found.belong_to(picture):
            raise EngineError(f"its detections are not of the picture that {self.path} sees")
        if (safe := picture.safe) is not picture.texture:
            return self._once(("safe", sensor), lambda: self._mesh(sensor, safe, found))
        if found is self.detections and self._sensed == self._now:
            return self._raw()
        return self._once(("restored", sensor), lambda: self._restore(found))

    def update(self, dt: float) -> None:
        self._updates += 1
        super().update(dt)
        if above := self.find_input(Regions, above=True):
            self.detections.selected = above.selected
        signals = {
            ("mouth", True): self.mouth_opened,
            ("mouth", False): self.mouth_closed,
            ("blink", True): self.blinked,
            ("smile", True): self.smile_started,
            ("smile", False): self.smile_ended,
        }
        if any(signal.connected for signal in signals.values()):
            for name, began, face in list(self._gestures.changes(self.faces, self.tree.time)):
                if signal := signals.get((name, began)):
                    signal.emit(face)

    def describe(self) -> str:
        mesher = next(iter(self._meshers.values()), None)
        return f"on {mesher.network.backend}" if mesher else ""


def mesh_node_of(found: Regions) -> FaceMeshNode:
    """The one that these detections have come through."""
    for sensor in (found.sensor, *found.sensor.upstream()):
        if isinstance(sensor, FaceMeshNode) and sensor.node_state.live:
            return sensor
    raise EngineError("it needs a running FaceMeshNode above it, or detections_from one")


def meshes_for(node: Node) -> Meshes:
    """What a node may draw of its detections' meshes."""
    found = node.detections
    return mesh_node_of(found).drawable(found)
