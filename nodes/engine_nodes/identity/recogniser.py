"""SFace: from a face to a descriptor, which is alike for one person and unlike for two."""

import numpy as np

from engine import Backend, Flag, HubModel, Records, TensorFormat, Texture, load_model
from engine_nodes.crops import FaceNetwork, Framing
from engine_nodes.identity.finder import Finder
from engine_nodes.tracker.boxes import Array, lengths, sides

MODELS = {
    "sface": HubModel(
        "opencv/face_recognition_sface",
        "face_recognition_sface_2021dec_int8bq.onnx",
        "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
        revision="3d7082438a6e4551e840c9b2bb60b71e8da4b524",
    )
}
LENGTH = 128
# Where the model was trained to find the five landmarks, in its input's pixels.
_TEMPLATE = [
    (38.2946, 51.6963),
    (73.5318, 51.5014),
    (56.0252, 71.7366),
    (41.5493, 92.3655),
    (70.7299, 92.2041),
]
_SIDE, _AT_ONCE = 112, 4
_SMALLEST_FACE, _AMPLE_FACE = 20, 48
_OUTPUT_LENGTHS, _DETAIL = (5, 10), (0.15, 0.35)  # from a useless face to a clear one


class Recogniser:
    def __init__(self, backend: Backend = "auto") -> None:
        # The template counts from a pixel's centre, and a crop from its corner.
        framing = Framing.on_landmarks(np.add(_TEMPLATE, 0.5))
        model = load_model(MODELS["sface"].fetch())
        self._network = FaceNetwork(
            model, TensorFormat(), (_SIDE, _SIDE), framing, _AT_ONCE, backend
        )
        self.finder = Finder(backend)

    def describe(self, picture: Texture, faces: Records) -> Array:
        """The network's output for each face, aligned on its landmarks."""
        rows = [next(iter(each.values())) for each in self._network.arrays(picture, faces)]
        return np.reshape(rows, (-1, LENGTH))

    def examine(self, picture: Texture, boxes: Array) -> tuple[Array, Array]:
        """For the face in each box: a unit vector, and how clear it is, from 0 to 1.

        The product of two vectors is their likeness. Where it finds no face, both are zero.
        """
        vectors, clear = np.zeros((len(boxes), LENGTH), np.float32), np.zeros(len(boxes))
        large = np.flatnonzero(sides(boxes) >= _SMALLEST_FACE)
        faces = self.finder.in_boxes(picture, boxes[large])
        clear[large] = promise(faces)
        usable, faces = clear > 0, faces[clear[large] > 0]
        vectors[usable] = self.describe(picture, faces)
        clear[usable] *= np.interp(self.finder.detail(picture, faces["box"]), _DETAIL, (0.1, 1))
        # The output is shorter for a face that is dark or partly covered.
        strength = np.interp(np.linalg.norm(vectors, axis=1), _OUTPUT_LENGTHS, (0.1, 1))
        return unit(vectors), clear * strength


def unit(vectors: Array) -> Array:
    result: Array = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return result


def promise(records: Records) -> Array:
    """From 0 to 1, how clear each face should be: seen, large and facing the camera."""
    points = records["landmarks"]
    eyes, mouth = points[:, :2].mean(axis=1), points[:, 3:].mean(axis=1)
    across, height = points[:, 1] - points[:, 0], np.maximum(lengths(mouth - eyes), 1e-3)
    width = np.maximum(lengths(across), 1e-3)
    aside = np.abs(np.einsum("ij,ij->i", points[:, 2] - (eyes + mouth) / 2, across)) / width**2
    facing = np.clip(width / height / 0.75, 0, 1) * np.clip(1.1 - aside, 0.05, 1)
    side = sides(records["box"])
    size = np.minimum(side / _AMPLE_FACE, 1) * (side >= _SMALLEST_FACE)
    facing = np.where(records["flags"] & Flag.HAS_LANDMARKS, facing, 1)
    seen = records["flags"] & Flag.BRIDGED == 0
    result: Array = facing * size * records["score"] * seen
    return result
