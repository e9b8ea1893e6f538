"""Smoothing that is still at rest and does not lag in motion."""

import numpy as np

from engine import Records
from engine_nodes.tracking.boxes import Array, around, centres, lengths, sides, sizes, union

_ERROR_MEMORY = 0.12
_LEASH = 0.06  # of a face's side: the most that a smoothed point may stray


class Smoother:
    """A position and velocity filter for seven points a face: centre, size and landmarks.

    Its gain follows the share of the recent error that points one way. Noise points every way,
    so the gain stays low; motion does not, so it rises. That needs no scale for the noise.
    """

    def __init__(self) -> None:
        self._ids = np.zeros(0, np.int32)
        self._state: Array = np.zeros(
            (4, 0, 7, 2), np.float32
        )  # value, velocity, mean error, its size
        self._ages = np.zeros(0, np.float32)

    def smooth(self, rows: Records, dt: float, strength: float) -> Records:
        rows = rows[np.argsort(rows["id"], kind="stable")]
        centre = centres(rows["box"])[:, None]
        points = np.concatenate(
            [centre, sizes(rows["box"])[:, None], rows["landmarks"] - centre], 1
        )
        state, ages = np.zeros((4, *points.shape), np.float32), np.zeros(len(rows), np.float32)
        state[0] = points
        if len(self._ids):
            slots = np.minimum(np.searchsorted(self._ids, rows["id"]), len(self._ids) - 1)
            known = self._ids[slots] == rows["id"]
            state[:, known], ages[known] = self._state[:, slots[known]], self._ages[slots[known]]
        value, velocity, drift, spread = state
        value += velocity * dt
        error = points - value
        distance = lengths(error)
        drift += _ERROR_MEMORY * (error - drift)
        spread[..., 0] += _ERROR_MEMORY * (distance - spread[..., 0])
        one_way = np.clip((lengths(drift) / (spread[..., 0] + 1e-6) - 0.62) / 0.33, 0, 1)
        leash = _LEASH * sides(rows["box"])[:, None]
        at_rest = np.maximum(0.02**strength, 1 / (ages[:, None] + 1))
        gain = np.maximum(np.maximum(at_rest, 0.8 * one_way**2), 1 - leash / (distance + 1e-6))
        value += gain[..., None] * error
        velocity += (gain**2 / (2 - gain) * 0.6 / dt)[..., None] * error
        velocity[:, 1:] = 0  # only the centre keeps moving
        self._ids, self._state, self._ages = rows["id"].copy(), state, ages + 1
        rows["box"] = around(value[:, 0], value[:, 1])
        rows["landmarks"] = value[:, 2:] + value[:, :1]
        rows["cover"] = union(rows["cover"], rows["box"])
        return rows
