"""Arithmetic on arrays of boxes, each x1, y1, x2, y2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def centres(boxes: Array) -> Array:
    result: Array = (boxes[..., :2] + boxes[..., 2:]) / 2
    return result


def sizes(boxes: Array) -> Array:
    result: Array = boxes[..., 2:] - boxes[..., :2]
    return result


def sides(boxes: Array) -> Array:
    """One number for a box's size: the side of a square of its area."""
    area = (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])
    result: Array = np.sqrt(np.maximum(area, 1.0))
    return result


def lengths(vectors: Array) -> Array:
    result: Array = np.sqrt(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)
    return result


def around(centre: Array, size: Array) -> Array:
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def union(a: Array, b: Array) -> Array:
    return np.concatenate([np.minimum(a, b)[..., :2], np.maximum(a, b)[..., 2:]], axis=-1)
