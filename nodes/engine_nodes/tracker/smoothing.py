"""Smoothing that is still at rest and does not lag in motion."""

import numpy as np

from engine import Records
from engine_nodes.tracker.boxes import Array, around, centres, lengths, sides, sizes, union

_ERROR_MEMORY = 0.12
_LEASH = 0.06  # of a face's side: the most that a smoothed point may stray


class Smoother:
    """A position and velocity filter for seven points a face: centre, size and landmarks.

    Its gain follows the share of the recent error that points one way. Noise points every way,
    so the gain stays low; motion does not, so it rises. That needs no scale for the noise.
    """

    def __init__(self) -> None:
        self._ids = np.zeros(0, np.int32)
        # Value, velocity, mean error and its size; by x and y; by point; last, for speed, by face.
        self._state: Array = np.zeros((4, 2, 7, 0), np.float32)
        self._ages = np.zeros(0, np.float32)

    def _recall(self, ids: Array, points: Array) -> tuple[Array, Array]:
        """The state and age of each of these faces. A new one starts at rest on its points."""
        if np.array_equal(ids, self._ids):
            return self._state, self._ages
        state, ages = np.zeros((4, *points.shape), np.float32), np.zeros(len(ids), np.float32)
        state[0] = points
        if len(self._ids):
            slots = np.minimum(np.searchsorted(self._ids, ids), len(self._ids) - 1)
            known = self._ids[slots] == ids
            np.copyto(state, self._state.take(slots, -1), where=known)
            np.copyto(ages, self._ages[slots], where=known)
        return state, ages

    def smooth(self, rows: Records, dt: float, strength: float) -> Records:
        rows = rows.take(np.argsort(rows["id"], kind="stable"))
        points = np.empty((2, 7, len(rows)), np.float32)
        points[:, 0], points[:, 1] = centres(rows["box"]).T, sizes(rows["box"]).T
        points[:, 2:] = rows["landmarks"].T - points[:, :1]
        state, ages = self._recall(rows["id"], points)
        value, velocity, drift, (spread, _) = state
        value += velocity * dt
        error = points - value
        distance = lengths(error.T).T
        drift += _ERROR_MEMORY * (error - drift)
        spread += _ERROR_MEMORY * (distance - spread)
        one_way = np.clip((lengths(drift.T).T / (spread + 1e-6) - 0.62) / 0.33, 0, 1)
        leash = _LEASH * sides(rows["box"])
        at_rest = np.maximum(0.02**strength, 1 / (ages + 1))
        gain = np.maximum(np.maximum(at_rest, 0.8 * one_way**2), 1 - leash / (distance + 1e-6))
        value += gain * error
        # Only the centre keeps moving.
        velocity[:, 0] += gain[0] ** 2 / (2 - gain[0]) * 0.6 / dt * error[:, 0]
        self._ids, self._state, self._ages = rows["id"].copy(), state, ages + 1
        rows["box"] = around(value[:, 0].T, value[:, 1].T)
        rows["landmarks"] = (value[:, 2:] + value[:, :1]).T
        rows["cover"] = union(rows["cover"], rows["box"])
        return rows
