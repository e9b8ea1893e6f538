import math
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine import MESH_POINTS, Buffer, DrawArguments, DrawProgram, Node, export
from engine_nodes.anchors import head_rotation
from engine_nodes.mesh import meshes_for
from engine_nodes.mesh.geometry import BRIDGE, FACE_METRES
from engine_nodes.mesh.gltf import Prop, vertices_of
from engine_nodes.mesh.paint import UNSEEN, Surface

_VERTEX = "engine/mesh/prop.vert"
_SKULL_CENTRE, _SKULL_RADII = (0, -0.003, -0.102), (0.074, 0.098, 0.082)
_IDENTITY = tuple(np.eye(4).ravel().tolist())
Triple = tuple[float, float, float]


def _skull() -> NDArray[np.float32]:
    """The rest of the head, which the mesh does not reach: an ellipsoid behind the face."""
    down, around = np.meshgrid(np.linspace(0, math.pi, 13), np.linspace(0, math.tau, 25))
    ball = np.dstack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)])
    a, b, c, d = ball[:-1, :-1], ball[1:, :-1], ball[:-1, 1:], ball[1:, 1:]
    corners = np.stack([a, b, c, c, b, d], axis=2).reshape(-1, 3)
    return vertices_of(corners * _SKULL_RADII + _SKULL_CENTRE, corners)


@lru_cache(64)
def _placement(centre: Triple, scale: float, rotation: Triple, offset: Triple) -> tuple[float, ...]:
    flip, matrix = np.diag([1, -1, -1]), np.eye(4)
    matrix[:3, :3] = scale * flip @ head_rotation(*rotation) @ flip
    matrix[:3, 3] = offset - matrix[:3, :3] @ centre
    return tuple(matrix.ravel().tolist())


class MeshNode(Node):
    """Draws a glTF model on each head. It turns with the head, which hides what is behind it."""

    model: Path = export(
        "glasses.glb", restart=True, doc="A .glb or .gltf file, in metres, with y up and z forward."
    )
    point: int = export(
        BRIDGE,
        min=0,
        max=MESH_POINTS - 1,
        doc="The mesh's point for the model's origin. 168 is the bridge of the nose.",
    )
    width: float | None = export(
        None, min=0, max=10, doc="Centres a model of any units, and makes it so many faces wide."
    )
    scale: float = export(1.0, min=0, max=1000)
    offset: Triple = export((0, 0, 0), min=-1, max=1, doc="Right, up and forward, in metres.")
    rotation: Triple = export((0, 0, 0), doc="Yaw, pitch and roll, in degrees.")
    light: Triple = export((-0.4, 0.6, 0.7), doc="Right, up and forward, towards the lamp.")
    ambient: float = export(0.45, min=0, max=2, doc="The light that comes from all round.")
    occlude: bool = export(True, doc="The head hides the parts behind it.")

    def start(self) -> None:
        self._prop, self._surface = Prop(self.model, self), Surface()
        self._program = DrawProgram(_VERTEX, "engine/mesh/prop.frag")
        self._skull, skull = DrawProgram(_VERTEX, UNSEEN), _skull()
        self._skull.set(Vertices=Buffer(skull), point=BRIDGE, placement=_IDENTITY)
        self._skull_arguments = DrawArguments(len(skull))

    def _placement(self) -> tuple[float, ...]:
        (low, high), centre, scale = self._prop.bounds, (0.0, 0.0, 0.0), self.scale
        if self.width is not None:
            centre = tuple(((low + high) / 2).tolist())
            scale *= self.width * FACE_METRES / (high[0] - low[0] or (high - low).max())
        return _placement(centre, scale, self.rotation, self.offset)

    def render(self) -> None:
        picture, meshes = self.picture, meshes_for(self)
        if not meshes.room:
            return
        if self.occlude:
            self._surface.draw_depth(picture, meshes)
            self._skull_arguments.copy_count(meshes)
            with picture.depth.over(picture.canvas) as target:
                self._skull.draw(target, self._skull_arguments, "premultiplied", Meshes=meshes)
        self._program.set(Meshes=meshes, point=self.point, placement=self._placement())
        self._program.set(light=self.light, ambient=self.ambient)
        for part in self._prop.parts:
            part.arguments.copy_count(meshes)
            with picture.depth.over(picture.canvas, write=not part.blended) as target:
                self._program.draw(target, part.arguments, "premultiplied", **part.inputs)
