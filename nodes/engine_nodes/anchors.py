"""The parts of a face that stickers and followers keep to.

Each is a weighted sum of the box's centre, the five landmarks, and the face's width and its box's
height along its own downward line. shaders/face/sticker.vert is given the weights.
"""

import math

import numpy as np
from numpy.typing import NDArray

from engine import Face

WIDTH = 0.88
"""Of a face, in sides of a square of its box's area, which change little when the head turns."""
# With landmarks, and where the part usually is in a box without them.
WEIGHTS = {
    "center": ((1, 0, 0, 0, 0, 0, 0, 0), (1, 0, 0, 0, 0, 0, 0, 0)),
    "eyes": ((0, 0.5, 0.5, 0, 0, 0, 0, 0), (1, 0, 0, 0, 0, 0, 0, -0.12)),
    "nose": ((0, 0, 0, 1, 0, 0, 0, 0), (1, 0, 0, 0, 0, 0, 0, 0.07)),
    "mouth": ((0, 0, 0, 0, 0.5, 0.5, 0, 0), (1, 0, 0, 0, 0, 0, 0, 0.26)),
    "head": ((0, 0.5, 0.5, 0, 0, 0, -0.62, 0), (1, 0, 0, 0, 0, 0, 0, -0.55)),
}
ON_MESH = {
    "center": (195, 0.0),
    "eyes": (6, 0.0),
    "nose": (4, 0.0),
    "mouth": (13, 0.0),
    "head": (10, 0.25),
}
"""With a mesh: a point of it, and how many face widths above that."""


def head_rotation(yaw: float, pitch: float, roll: float) -> NDArray[np.float64]:
    """It turns a face that looks at the camera. x is right, y down and z away."""
    matrix = np.eye(3)
    for degrees, (a, b) in ((roll, (0, 1)), (yaw, (0, 2)), (pitch, (2, 1))):
        turn, angle = np.eye(3), math.radians(degrees)
        turn[a, a] = turn[b, b] = math.cos(angle)
        turn[b, a], turn[a, b] = math.sin(angle), -math.sin(angle)
        matrix = matrix @ turn
    return matrix


def anchor_point(face: Face, anchor: str) -> tuple[float, float]:
    roll = math.radians(face.roll)
    down = np.outer(
        (WIDTH * math.sqrt(math.prod(face.size)), face.size[1]), (-math.sin(roll), math.cos(roll))
    )
    terms = np.vstack([face.center, face.landmarks or np.zeros((5, 2)), down])
    x, y = (WEIGHTS[anchor][face.landmarks is None] @ terms).tolist()
    return x, y
