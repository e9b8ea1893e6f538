"""Finding a face's five points afresh, so that recognition is the same under every detector."""

import numpy as np

from engine import (
    RECORD,
    AppendBuffer,
    Backend,
    Buffer,
    Preprocessor,
    Records,
    TensorFormat,
    Texture,
    View,
    load_model,
)
from engine_nodes.detector.pipeline import Detector, Thresholds
from engine_nodes.detector.tiles import Tile
from engine_nodes.families import BUILTIN, model_file
from engine_nodes.tracker.boxes import Array, centres, overlaps, sides

_VIEW, _BOXES_ACROSS = 128, 2.0
_PHOTO_VIEW = 640
_PHOTO_ZOOMS = (1, 3, 8)  # the last is for a face that fills the photo
_SAME_FACE = 0.45  # any less, and a box could take its neighbour's face
_MOST_FOUND = 1024
_PATCH = 20


class Finder:
    def __init__(self, backend: Backend = "auto") -> None:
        self._detector = Detector(load_model(model_file("builtin-large")), BUILTIN, backend)
        self._found = AppendBuffer(RECORD, _MOST_FOUND)
        self._preprocessor = Preprocessor(TensorFormat(channels=1))
        self._patch = Buffer(4 * _PATCH**2)

    def _detect(self, picture: Texture, views: list[View], threshold: float) -> Records:
        thresholds = Thresholds(threshold, threshold)
        self._detector.detect([picture], list(map(Tile, views)), thresholds, self._found)
        return self._found.read_items()

    def in_boxes(self, picture: Texture, boxes: Array) -> Records:
        """The face in each box, or a record of zeros."""
        faces = np.zeros(len(boxes), RECORD)
        if not len(boxes):
            return faces
        views = list(map(_square, centres(boxes), _BOXES_ACROSS * sides(boxes)))
        if len(found := self._detect(picture, views, 0.3)):
            shared = overlaps(boxes, found["box"])
            matched = shared.max(axis=1) > _SAME_FACE
            faces[matched] = found[shared.argmax(axis=1)[matched]]
        return faces

    def detail(self, picture: Texture, boxes: Array) -> Array:
        """How much of each face's contrast is fine, as the eyes and lips of a sharp one are."""
        shares = []
        for centre, side in zip(centres(boxes), 0.7 * sides(boxes), strict=True):
            self._preprocessor.run(picture, _square(centre, side, _PATCH), self._patch)
            grey = self._patch.read(np.float32, _PATCH**2).reshape(_PATCH, _PATCH)
            fine = np.hypot(np.diff(grey, 2, axis=0)[:, 1:-1], np.diff(grey, 2, axis=1)[1:-1])
            shares.append(fine.mean() / (grey.std() + 1))
        return np.array(shares)

    def in_photo(self, photo: Texture) -> Records:
        middle, side = np.divide(photo.size, 2), max(photo.size)
        views = [_square(middle, side * zoom, _PHOTO_VIEW) for zoom in _PHOTO_ZOOMS]
        return self._detect(photo, views, 0.6)


def _square(centre: Array, side: float, pixels: int = _VIEW) -> View:
    step, (x, y) = float(side / pixels), (centre - side / 2).tolist()
    return View((pixels, pixels), (step, step), (x, y))
