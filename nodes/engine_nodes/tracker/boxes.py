"""Arithmetic on arrays of boxes, each x1, y1, x2, y2.

Results lie column by column, so that NumPy's inner loops run over the faces, not over x and y.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def centres(boxes: Array) -> Array:
    result: Array = np.add(boxes[..., :2], boxes[..., 2:], order="F") / 2
    return result


def sizes(boxes: Array) -> Array:
    result: Array = np.subtract(boxes[..., 2:], boxes[..., :2], order="F")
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
    reach = size / 2
    return np.concatenate([(centre - reach).T, (centre + reach).T]).T


def union(a: Array, b: Array) -> Array:
    return np.concatenate(
        [np.minimum(a.T[:2], b.T[:2], order="C"), np.maximum(a.T[2:], b.T[2:], order="C")]
    ).T


def overlaps(a: Array, b: Array) -> Array:
    """Intersection over union, with a row for each box of `a` and a column for each of `b`."""
    common = np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])
    shared = np.maximum(common, 0).prod(axis=2)
    result: Array = shared / (sides(a)[:, None] ** 2 + sides(b) ** 2 - shared)
    return result
