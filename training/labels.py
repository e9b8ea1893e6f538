"""Boxes from the data set's authors, with model-labelled landmarks added."""

import json
import zipfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
FACE = np.dtype(
    [
        ("photo", "i4"),
        ("box", "f4", 4),  # x1, y1, x2, y2
        ("ignored", "?"),
        ("points", "f4", (5, 2)),
        ("trust", "f4"),  # of the points; 0 where there are none
    ]
)
_MESH_SIDE = 256
_MESH_POINTS = ((33, 133), (362, 263), (1, 4), (61, 61), (291, 291))  # each pair's middle
_SMALLEST_MESHED, _SMALLEST_MARKED = 26, 12
_AGREEMENT = 0.12  # of a face's side; further from YuNet than this, the mesh has usually slipped


def _needed(path: Path) -> Path:
    if not path.is_file():
        raise SystemExit(f"{path} is missing; docs/model-card.md says what training needs")
    return path


def read_boxes(folder: Path) -> tuple[list[Path], Array]:
    """The photos that `FOLDER.labels.json` lists, and their faces."""
    labels = json.loads(_needed(folder.with_suffix(".labels.json")).read_bytes())
    rows = [
        (number, (x, y, x + w, y + h), face["level"] == "ignore" or min(w, h) < 1, 0, 0)
        for number, faces in enumerate(labels.values())
        for face in faces
        for x, y, w, h in [face["box"]]
    ]
    return [folder / name for name in labels], np.array(rows, FACE)


def read_photo(path: Path) -> Array:
    if (bgr := cv2.imread(str(path))) is None:
        raise SystemExit(f"{path}: not a picture")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def sides(boxes: Array) -> Array:
    result: Array = np.sqrt((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1))
    return result


def overlaps(box: Array, others: Array) -> Array:
    both = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0).prod(1)
    result: Array = both / (sides(box) ** 2 + sides(others) ** 2 - both + 1e-9)
    return result


class Mesh:
    """The five landmarks as MediaPipe's face mesh places them."""

    def __init__(self, models: Path) -> None:
        from ai_edge_litert.interpreter import Interpreter

        with zipfile.ZipFile(_needed(models / "face_landmarker.task")) as task:
            self._model = Interpreter(model_content=task.read("face_landmarks_detector.tflite"))
        self._model.allocate_tensors()

    def points(self, rgb: Array, box: Array, roll: float = 0.0) -> Array | None:
        """`roll` is in radians. None if the mesh sees no face there."""
        step = 1.5 * (box[2:] - box[:2]).max() / _MESH_SIDE
        turn = step * np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        corner = (box[:2] + box[2:]) / 2 - turn.sum(1) * _MESH_SIDE / 2
        # OpenCV counts from a pixel's centre, and everything else here from its corner.
        matrix = np.column_stack([turn, corner + turn.sum(1) / 2 - 0.5])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(rgb, matrix, (_MESH_SIDE, _MESH_SIDE), flags=flags)
        model = self._model
        model.set_tensor(model.get_input_details()[0]["index"], crop[None] / np.float32(255))
        model.invoke()
        mesh, presence = (model.get_tensor(o["index"]) for o in model.get_output_details()[:2])
        if presence.item() < 0:
            return None
        points: Array = mesh.reshape(-1, 3)[np.array(_MESH_POINTS), :2].mean(1) @ turn.T + corner
        return points


def add_landmarks(photos: list[Path], faces: Array, models: Path) -> None:
    """YuNet marks every face that it finds; the mesh is finer, and replaces it where they agree."""
    path = str(_needed(models / "face_detection_yunet_2023mar.onnx"))
    yunet, mesh = cv2.FaceDetectorYN.create(path, "", (64, 64), 0.5), Mesh(models)
    for number, photo in enumerate(photos):
        rgb = read_photo(photo)
        yunet.setInputSize(rgb.shape[1::-1])
        if (found := yunet.detect(np.ascontiguousarray(rgb[..., ::-1]))[1]) is None:
            continue
        boxes = np.column_stack([found[:, :2], found[:, :2] + found[:, 2:4]])
        for row in np.flatnonzero(faces["photo"] == number):
            box = faces["box"][row]
            side, overlap = sides(box), overlaps(box, boxes)
            if side < _SMALLEST_MARKED or overlap.max() < 0.5:
                continue
            points, trust = found[overlap.argmax(), 4:14].reshape(5, 2), 0.4
            across, down = points[1] - points[0]
            fine = (
                mesh.points(rgb, box, np.arctan2(down, across)) if side > _SMALLEST_MESHED else None
            )
            if (
                fine is not None
                and np.linalg.norm(fine - points, axis=1).mean() < _AGREEMENT * side
            ):
                points, trust = fine, 1.0
            faces["points"][row], faces["trust"][row] = points, trust
