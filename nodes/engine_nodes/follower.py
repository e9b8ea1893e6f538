from typing import Literal

from engine import Face, export
from engine_nodes.anchors import anchor_point
from engine_nodes.node2d import Matrix, Node2D, transform_of

_FACE_WIDTH = 200


class FaceFollowerNode(Node2D):
    """Moves with one face, so its children do. With no face they are not drawn."""

    anchor: Literal["center", "eyes", "nose", "mouth", "head"] = export("center")
    face_id: int = export(0, min=0, doc="0 takes the clicked face, or else keeps to the largest.")
    follow_roll: bool = export(True)
    follow_size: bool = export(
        True, doc=f"Scales its children as if the face were {_FACE_WIDTH} px wide."
    )

    face: Face | None = None

    def update(self, dt: float) -> None:
        faces = self.faces
        wanted = self.face_id or self.detections.selected or (self.face and self.face.id)
        self.face = next((face for face in faces if wanted and face.id == wanted), None)
        if self.face is None and not self.face_id:
            self.face = max(faces, key=lambda face: face.size[0] * face.size[1], default=None)

    def own_placement(self) -> tuple[Matrix, float]:
        matrix, opacity = super().own_placement()
        if (face := self.face) is None:
            return matrix, 0.0
        point = anchor_point(face, self.anchor)
        zoom = face.size[0] / _FACE_WIDTH if self.follow_size else 1
        return transform_of(point, face.roll * self.follow_roll, (zoom, zoom)) @ matrix, opacity
