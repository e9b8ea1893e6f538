"""The built-in detectors beside YuNet: precision, the network's time, and landmarks."""

import argparse
import os
import time
from functools import cache
from pathlib import Path

import numpy as np

import hardship
from common import data_path, model_path, row
from engine import Networks, Tree, context, load_model
from engine_nodes.detector import FaceDetectorNode
from training.labels import Mesh, overlaps

MODELS = ("yunet", "builtin", "builtin-large")
SMALLEST_MESHED = 40


def corners(boxes):
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


@cache
def detections(model, photos):
    """Each photo's faces, best first, at the node's defaults but for a low threshold."""
    with Tree(FaceDetectorNode(model=model, threshold=0.05)) as tree:
        return [tree.process(picture).faces for picture, _, _ in hardship.labelled_photos(photos)]


def average_precisions(found, photos):
    """At IoU 0.5. A level includes the easier ones, and a harder face counts neither way."""
    scores, matches, wanted = [], [], []
    for faces, (_, boxes, levels) in zip(found, hardship.labelled_photos(photos), strict=True):
        truth, free = corners(boxes), np.ones(len(boxes), bool)
        wanted.extend(levels)
        for face in faces:
            overlap = overlaps(np.array(face.box), truth)
            best = overlap.argmax()
            right = overlap[best] >= 0.5 and free[best]
            free[best] &= not right
            scores.append(face.score), matches.append(levels[best] if right else -1)
    ranked = np.array(matches)[np.argsort(scores)[::-1]]
    for level in range(3):
        right = ranked[ranked <= level] >= 0
        precision = right.cumsum() / np.arange(1, len(right) + 1)
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        yield envelope @ right / np.sum(np.array(wanted) <= level)


def precision(photos):
    row("Average precision", "Easy", "Medium", "Hard")
    for model in MODELS:
        row(model, *(f"{ap:.3f}" for ap in average_precisions(detections(model, photos), photos)))


def network_time(_, rounds=300):
    """The models take turns. CPU time is that of all threads, so a busy machine moves it least."""
    tensor = np.random.default_rng(0).uniform(0, 255, (1, 3, 384, 640)).astype(np.float32)
    lenders = [Networks(load_model(model_path(model))) for model in MODELS]
    networks, spent = [lender.at(tensor.shape) for lender in lenders], []
    for network in networks:
        network.input.write(tensor)
    for network in networks * rounds:
        began = time.process_time(), time.perf_counter()
        network.run()
        context().finish()
        spent.append(np.subtract((time.process_time(), time.perf_counter()), began))
    medians = 1000 * np.median(np.reshape(spent, (rounds, len(MODELS), 2)), axis=0)
    row(f"640×384 on {networks[0].backend}", "CPU ms", "Of YuNet's", "Wall ms", "Of YuNet's")
    for model, times, ratios in zip(MODELS, medians, medians / medians[0], strict=True):
        row(model, *(f"{value:.2f}" for pair in zip(times, ratios, strict=True) for value in pair))


def landmarks(photos):
    """The mesh is cropped by the labelled box and levelled by itself, so no detector sways it."""
    mesh, errors = Mesh(Path(os.environ["ENGINE_MODEL_DIR"])), []
    found = zip(*(detections(model, photos) for model in MODELS), strict=True)
    for by_model, (picture, boxes, _) in zip(found, hardship.labelled_photos(photos), strict=True):
        for box in corners(boxes[boxes[:, 2:].min(1) >= SMALLEST_MESHED]):
            if (rough := mesh.points(picture, box)) is None:
                continue
            roll = np.arctan2(*(rough[1] - rough[0])[::-1])
            points = mesh.points(picture, box, roll)
            faces = [
                next((f for f in faces if overlaps(np.array(f.box), box[None])[0] >= 0.5), None)
                for faces in by_model
            ]
            if points is not None and abs(roll) < np.radians(30) and all(faces):
                apart = np.linalg.norm([face.landmarks for face in faces] - points, axis=2)
                errors.append(100 * apart.mean(1) / np.sqrt(np.prod(box[2:] - box[:2])))
    means = np.mean(errors, axis=0)
    row(f"Landmarks of {len(errors)} faces", "Mean error, % of a face", "Of YuNet's")
    for model, mean in zip(MODELS, means, strict=True):
        row(model, f"{mean:.2f}", f"{mean / means[0]:.2f}")


def main():
    tables = {"precision": precision, "time": network_time, "landmarks": landmarks}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables, help="`landmarks` needs ai-edge-litert")
    parser.add_argument("--photos", default="check", help="a labelled folder of the test data")
    options = parser.parse_args()
    for name in [options.only] if options.only else tables:
        tables[name](name != "time" and data_path(options.photos))


if __name__ == "__main__":
    main()
