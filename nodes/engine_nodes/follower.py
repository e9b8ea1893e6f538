from typing import Literal

from engine import Face, export
from engine_nodes.node2d import Matrix, Node2D, transform_of

_LANDMARKS = {"eyes": (0, 1), "nose": (2, 2), "mouth": (3, 4)}
_USUAL_HEIGHTS = {"center": 0.5, "eyes": 0.38, "nose": 0.57, "mouth": 0.76, "head": 0.0}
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
        point = face.center[0], face.box[1] + _USUAL_HEIGHTS[self.anchor] * face.size[1]
        if face.landmarks and self.anchor in _LANDMARKS:
            (x1, y1), (x2, y2) = (face.landmarks[n] for n in _LANDMARKS[self.anchor])
            point = (x1 + x2) / 2, (y1 + y2) / 2
        zoom = face.size[0] / _FACE_WIDTH if self.follow_size else 1
        return transform_of(point, face.roll * self.follow_roll, (zoom, zoom)) @ matrix, opacity
