"""Descriptors, against OpenCV's, and grouping tracks by person."""

import cv2
import numpy as np
import onnx
import pytest

from engine import Tree, make_records
from engine_nodes.detector import FaceDetectorNode
from engine_nodes.identity.grouping import TrackDescriptors
from engine_nodes.identity.recogniser import MODELS, Recogniser, unit
from hardship import read_frames


@pytest.fixture(scope="module")
def clips(data, models):
    return {n: list(read_frames(data / f"video/{n}.mp4")) for n in ("two_people", "man", "woman")}


def test_descriptors_equal_opencvs(clips, backend, tmp_path):
    model = onnx.load(MODELS["sface"].fetch())
    del model.graph.input[1:]  # weights that are listed as inputs too, which OpenCV 5 refuses
    onnx.save(model, tmp_path / "sface.onnx")
    peer = cv2.FaceRecognizerSF.create(str(tmp_path / "sface.onnx"), "")
    picture, detector = clips["two_people"][20], FaceDetectorNode()
    with Tree(detector) as tree:
        tree.process(picture)
        found = detector.detections.records
        ours = unit(Recogniser(backend).describe(tree.picture.texture, found))
    assert len(found) == 2
    for face, vector in zip(found, ours, strict=True):
        row = np.float32([*face["box"], *(face["landmarks"].ravel() - 0.5), 1])
        theirs = peer.feature(peer.alignCrop(picture[..., ::-1].copy(), row))
        assert float(unit(theirs.ravel()) @ vector) > 0.998


def test_tracks_are_grouped_by_person(clips):
    shots = [(clips["two_people"], [1, 2]), (clips["man"], [3]), (clips["woman"], [4])]
    detector, known = FaceDetectorNode(), TrackDescriptors()
    with Tree(detector) as tree:
        for frames, ids in shots:
            for picture in frames[:22:7]:
                tree.process(picture, 0.5)
                found = detector.detections.records
                found["id"][np.argsort(found["box"][:, 0])] = ids
                known.note(tree.picture.texture, tree.picture.frame, found)
        known.note(tree.picture.texture, tree.picture.frame, make_records([[0, 0, 9, 9]], id=[5]))
    assert known.people() == [[1, 4], [2, 3], [5]]
