"""Scoring a network on photos that it was not trained on, and calibrating its scores there."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from training.labels import Array, overlaps, read_photo
from training.network import STRIDES, Detector, cells, decode_boxes

_LEAST_LOGIT, _OVERLAP = -2.5, 0.3


@torch.no_grad()
def detect(network: Detector, rgb: Array) -> tuple[Array, Array]:
    """Boxes and logits, best first, from one scale."""
    device = next(network.parameters()).device
    height, width = (-side % STRIDES[-1] for side in rgb.shape[:2])
    pixels = torch.from_numpy(rgb).to(device).permute(2, 0, 1)[None].float()
    pixels = functional.pad(pixels, (0, width, 0, height))
    values = torch.cat(network.eval()(pixels), 1)[0]
    likely = values[:, 0] > _LEAST_LOGIT
    at = cells(pixels.shape[2], pixels.shape[3], device)
    boxes, logits = decode_boxes(values, at)[likely].cpu().numpy(), values[likely, 0].cpu().numpy()
    rectangles = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).tolist()
    kept = list(cv2.dnn.NMSBoxes(rectangles, (logits - _LEAST_LOGIT).tolist(), 0, _OVERLAP))
    return boxes[kept], logits[kept]


def _judged(network: Detector, photos: list[Path], faces: Array) -> Iterator[tuple[float, bool]]:
    for number, photo in enumerate(photos):
        truth, taken = faces[faces["photo"] == number], set()
        for box, logit in zip(*detect(network, read_photo(photo)), strict=True):
            overlap = np.append(overlaps(box, truth["box"]), 0.5)  # the last stands for no face
            best = int(overlap.argmax())
            if best == len(truth) or not truth["ignored"][best]:
                yield logit, best < len(truth) and best not in taken
            taken.add(best)


def validate(
    network: Detector, photos: list[Path], faces: Array
) -> tuple[float, tuple[float, float]]:
    """Average precision, and the slope and offset that make a score the chance of a face."""
    ranked = sorted(_judged(network, photos, faces), reverse=True)
    logits, right = np.array(ranked).reshape(-1, 2).T
    precision = np.maximum.accumulate((right.cumsum() / np.arange(1, len(right) + 1))[::-1])[::-1]
    average = float(precision @ right / np.count_nonzero(~faces["ignored"]))
    # Platt's scaling, by Newton's method. A weak pull to no change keeps a small set sane.
    inputs, line = np.column_stack([logits, np.ones_like(logits)]), np.array([1.0, 0.0])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-inputs @ line))
        curvature = (inputs.T * chance * (1 - chance)) @ inputs + np.eye(2)
        line -= np.linalg.solve(curvature, inputs.T @ (chance - right) + line - (1, 0))
    return average, (float(line[0]), float(line[1]))
