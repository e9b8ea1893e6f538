"""Scoring a network on photos that it was not trained on, and calibrating its scores there."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.nn import functional

from training.labels import Array, overlaps, read_photo
from training.network import STRIDES, Detector, cells, decode_boxes

_LEAST_LOGIT, _OVERLAP = -3.0, 0.3
# False boxes a photo above a score. These are YuNet's, so thresholds carry over between the two.
_FALSE_RATES = {0.5: 2, 0.1: 50}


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


def _judged(network: Detector, photos: list[Path], faces: Array) -> Iterator[Array]:
    """For each box: its logit, and whether it is counted, is right, and is far from any face."""
    for number, photo in enumerate(photos):
        truth, taken = faces[faces["photo"] == number], set()
        for box, logit in zip(*detect(network, read_photo(photo)), strict=True):
            overlap = np.append(overlaps(box, truth["box"]), 0.5)  # the last stands for no face
            best = int(overlap.argmax())
            hit = best < len(truth)
            counted = not (hit and truth["ignored"][best])
            false = overlap[:-1].max(initial=0) < _OVERLAP
            yield np.array([logit, counted, hit and best not in taken, false])
            taken.add(best)


def calibration(false_logits: Array, photos: int) -> tuple[float, float]:
    """The slope and the offset that give each of `_FALSE_RATES`' scores its rate of false boxes.

    Too few false boxes to tell leave the scores as they are.
    """
    ranked = np.sort(false_logits)[::-1]
    ranks = [rate * photos for rate in _FALSE_RATES.values()]
    if max(ranks) >= len(ranked) or np.ptp(ranked[ranks]) == 0:
        return 1.0, 0.0
    slope, offset = np.polyfit(ranked[ranks], [np.log(s / (1 - s)) for s in _FALSE_RATES], 1)
    return round(float(slope), 2), round(float(offset), 2)


def validate(
    network: Detector, photos: list[Path], faces: Array
) -> tuple[float, tuple[float, float]]:
    """Average precision, and the calibration."""
    logits, counted, right, false = np.reshape([*_judged(network, photos, faces)], (-1, 4)).T
    right = right[counted > 0][np.argsort(-logits[counted > 0])]
    precision = np.maximum.accumulate((right.cumsum() / np.arange(1, len(right) + 1))[::-1])[::-1]
    average = float(precision @ right / np.count_nonzero(~faces["ignored"]))
    return average, calibration(logits[false > 0], len(photos))
