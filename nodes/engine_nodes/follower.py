from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from engine import MESH_POINTS, Face, export
from engine_nodes.anchors import ON_MESH, anchor_point, head_rotation
from engine_nodes.mesh import mesh_node_of, meshes_for
from engine_nodes.node2d import Matrix, Node2D, product, transform_of

_FACE_WIDTH = 200


class FaceFollowerNode(Node2D):
    """Moves with one face, so its children do. With no face they are not drawn."""

    anchor: Literal["center", "eyes", "nose", "mouth", "head"] = export("center")
    point: int | None = export(
        None, min=0, max=MESH_POINTS - 1, doc="A point of the face's mesh, in place of `anchor`."
    )
    face_id: int = export(0, min=0, doc="0 takes the clicked face, or else keeps to the largest.")
    follow_roll: bool = export(True)
    follow_pose: bool = export(False, doc="Turns and nods with the face's mesh.")
    follow_size: bool = export(
        True, doc=f"Scales its children as if the face were {_FACE_WIDTH} px wide."
    )

    face: Face | None = None
    _masked_face: Face | None = None
    """Under a mask, the face as it may be drawn: with no mesh but the masked picture's."""

    @property
    def _uses_mesh(self) -> bool:
        return self.follow_pose or self.point is not None

    def update(self, dt: float) -> None:
        if self._uses_mesh:
            mesh_node_of(self.detections)
        faces, self._masked_face = self.faces, None
        wanted = self.face_id or self.detections.selected or (self.face and self.face.id)
        self.face = next((face for face in faces if wanted and face.id == wanted), None)
        if self.face is None and not self.face_id:
            self.face = max(faces, key=lambda face: face.size[0] * face.size[1], default=None)

    def render(self) -> None:
        if self.face and self.detections.sensor.picture.masked:
            mesh = pose = None
            if self._uses_mesh:
                index, columns = (
                    self.faces.index(self.face),
                    meshes_for(self).columns(len(self.faces)),
                )
                mesh, pose = columns["mesh"][index], columns["pose"][index]
            self._masked_face = replace(self.face, mesh=mesh, pose=pose)

    def own_placement(self) -> tuple[Matrix, float]:
        matrix, opacity = super().own_placement()
        if (face := self.face and (self._masked_face or self.face)) is None:
            return matrix, 0.0
        if self._uses_mesh and face.mesh is not None and face.pose:
            return product(self._on_mesh(face.mesh, face.pose), matrix), opacity
        point, opacity = anchor_point(face, self.anchor), opacity * (self.point is None)
        zoom = face.size[0] / _FACE_WIDTH if self.follow_size else 1
        on_face = transform_of(point, face.roll * self.follow_roll, (zoom, zoom))
        return product(on_face, matrix), opacity

    def _on_mesh(self, mesh: NDArray[np.float32], pose: tuple[float, float, float]) -> Matrix:
        (yaw, pitch, roll), width = pose, float(np.linalg.norm(mesh[234] - mesh[454]))
        point, lift = ON_MESH[self.anchor] if self.point is None else (self.point, 0.0)
        turn = head_rotation(
            yaw * self.follow_pose, pitch * self.follow_pose, roll * self.follow_roll
        )
        (a, b), (c, d) = turn[:2, :2] * (width / _FACE_WIDTH if self.follow_size else 1)
        x, y = mesh[point, :2] - lift * width * head_rotation(*pose)[:2, 1]
        return a, b, x, c, d, y
