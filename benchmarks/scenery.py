"""Made-up pictures with faces at known places."""

from functools import cache

import cv2
import numpy as np

from common import data_path


@cache
def head(number, height):
    """A head from the test photos. Its face is about 0.7 of its height."""
    name, area = [
        ("13_Interview_Interview_Sequences_13_33.jpg", np.s_[100:520, 290:650]),
        ("13_Interview_Interview_On_Location_13_247.jpg", np.s_[45:425, 305:631]),
    ][number]
    crop = cv2.imread(str(data_path("photos") / name))[area][..., ::-1]
    return cv2.resize(crop, (height * 6 // 7, height), interpolation=cv2.INTER_AREA)


def staged(size, heads, height):
    """`heads` are (number, x, y) of the top left corners."""
    wall = np.random.default_rng(0).integers(70, 130, (9, 16, 3), np.uint8)
    picture = cv2.resize(wall, size, interpolation=cv2.INTER_CUBIC)
    for number, x, y in heads:
        patch = head(number % 2, height)
        picture[y : y + height, x : x + patch.shape[1]] = patch
    return picture


def crowd(size, faces, frame=0):
    """No faces, one, or a grid of 500 that drifts."""
    width, height = size
    if faces <= 1:
        return staged(size, [(0, width // 3 + frame, height // 5)] * faces, height // 2)
    places = [
        (n, n % 32 * (width - 12) // 32 + frame % 8, n // 32 * height // 16) for n in range(faces)
    ]
    return staged(size, places, height // 17)
