"""MediaPipe's face bundle, and the standard face that it holds."""

import zipfile
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine import UrlModel

BUNDLE = UrlModel(
    "https://storage.googleapis.com/mediapipe-models/"
    "face_landmarker/face_landmarker/float16/1/face_landmarker.task",
    "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
)
MODELS = {"face mesh": BUNDLE}
BRIDGE = 168
FACE_METRES = 0.153
"""The standard face, from cheek to cheek."""
_OPENINGS = (
    {7, 33, 133, 144, 145, 153, 154, 155, 157, 158, 159, 160, 161, 163, 173, 246},
    {249, 263, 362, 373, 374, 380, 381, 382, 384, 385, 386, 387, 388, 390, 398, 466},
    {13, 14, 78, 80, 81, 82, 87, 88, 95, 178, 191, 308, 310, 311, 312, 317, 318, 324, 402, 415},
)
"""The rims of the eyes and of the mouth."""


class Geometry(NamedTuple):
    points: NDArray[np.float32]
    """The 468 on the skin, in metres from the bridge of the nose, with y up and z forward."""
    uvs: NDArray[np.float32]
    triangles: NDArray[np.int_]
    weights: dict[int, float]
    """The points that expressions hardly move, and how much each counts in the pose."""

    @property
    def is_skin(self) -> list[bool]:
        """For each triangle. The others span the eyes and the mouth."""
        return [not any(rim >= set(each) for rim in _OPENINGS) for each in self.triangles.tolist()]

    def corners(self) -> NDArray[np.float32]:
        """`Corners` of shaders/mesh/surface.vert."""
        numbers = self.triangles.ravel()
        columns = self.uvs[numbers], numbers, np.repeat(self.is_skin, 3)
        return np.column_stack(columns).astype(np.float32)

    def basis(self) -> NDArray[np.float32]:
        """`Basis` of shaders/mesh/pose.comp."""
        numbers, weights = list(self.weights), np.array(list(self.weights.values()))
        offsets = self.points[numbers] - np.average(self.points[numbers], 0, weights)
        weighted = weights[:, None] * offsets
        return np.column_stack([weighted / (weighted * offsets).sum(), numbers]).astype(np.float32)


def _fields(message: bytes) -> dict[int, list[Any]]:
    """A protobuf's values by field number. Its schema is not in the bundle."""
    from google.protobuf import empty_pb2, unknown_fields

    fields: dict[int, list[Any]] = {}
    for field in unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message)):
        fields.setdefault(field.field_number, []).append(field.data)
    return fields


def _floats(words: list[int]) -> NDArray[np.float32]:
    return np.array(words, np.uint32).view(np.float32)


@cache
def standard_face() -> Geometry:
    with zipfile.ZipFile(BUNDLE.fetch()) as bundle:
        metadata = _fields(bundle.read("geometry_pipeline_metadata_landmarks.binarypb"))
    mesh = _fields(metadata[1][0])
    vertices, triangles = _floats(mesh[3]).reshape(-1, 5), np.reshape(mesh[4], (-1, 3))
    weights = {each[1][0]: float(_floats(each[2])[0]) for each in map(_fields, metadata[2])}
    points = (vertices[:, :3] - vertices[BRIDGE, :3]) / np.float32(100)
    return Geometry(points, vertices[:, 3:], triangles, weights)
