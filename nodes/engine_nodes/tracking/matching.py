"""Pairing tracks with detections, in time that grows with their number and not its square."""

import math
from functools import cache
from itertools import permutations

import numpy as np

from engine_nodes.tracking.boxes import Array

# Few faces are ever contested at once, and SciPy takes longer to import than a short clip to track.
_MOST_TRIED = 5040


def near_pairs(points: Array, reach: Array, others: Array) -> tuple[Array, Array, Array]:
    """Indices into `points` and `others`, and distances, of the pairs within each point's reach."""
    order = np.argsort(others[:, 0], kind="stable")
    xs, ys = others[order, 0], others[order, 1]
    first = np.searchsorted(xs, points[:, 0] - reach)
    counts = np.searchsorted(xs, points[:, 0] + reach, "right") - first
    slots = np.arange(counts.sum()) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    level = np.abs(ys[slots] - np.repeat(points[:, 1], counts)) <= np.repeat(reach, counts)
    rows, slots = np.repeat(np.arange(len(points)), counts)[level], slots[level]
    distances = np.hypot(xs[slots] - points[rows, 0], ys[slots] - points[rows, 1])
    close = distances <= reach[rows]
    return rows[close], order[slots[close]], distances[close]


def assign(rows: Array, columns: Array, costs: Array, worth: float) -> tuple[Array, Array]:
    """The cheapest one-to-one choice among these pairs, where being matched at all has a worth."""
    if not len(rows):
        return rows, columns
    gains = worth - costs
    # A pair that beats its row's and its column's next best together is in every best choice.
    sure = gains > _best_other(rows, gains) + _best_other(columns, gains)
    row_open, column_open = np.ones(rows.max() + 1, bool), np.ones(columns.max() + 1, bool)
    row_open[rows[sure]] = column_open[columns[sure]] = False
    contested = row_open[rows] & column_open[columns] & (gains > 0)
    if not contested.any():
        return rows[sure], columns[sure]
    row_names, row_slots = np.unique(rows[contested], return_inverse=True)
    column_names, column_slots = np.unique(columns[contested], return_inverse=True)
    table = np.zeros((len(row_names), len(column_names)))
    table[row_slots, column_slots] = gains[contested]
    down, across = _best_pairing(table)
    real = table[down, across] > 0
    return (
        np.concatenate([rows[sure], row_names[down[real]]]),
        np.concatenate([columns[sure], column_names[across[real]]]),
    )


def _best_pairing(gains: Array) -> tuple[Array, Array]:
    rows, columns = gains.shape
    if rows > columns:
        across, down = _best_pairing(gains.T)
        return down, across
    if math.perm(columns, rows) > _MOST_TRIED:
        from scipy.optimize import linear_sum_assignment

        down, across = linear_sum_assignment(gains, maximize=True)
        return down, across
    choices = _choices(columns, rows)
    return np.arange(rows), choices[gains[np.arange(rows), choices].sum(axis=1).argmax()]


@cache
def _choices(columns: int, rows: int) -> Array:
    return np.array(list(permutations(range(columns), rows)))


def _best_other(groups: Array, gains: Array) -> Array:
    """For each pair, the largest gain among the other pairs of its group, or 0."""
    best = np.zeros(groups.max() + 1)
    np.maximum.at(best, groups, gains)
    holder = np.full(len(best), -1)
    is_best = gains == best[groups]
    holder[groups[is_best]] = np.flatnonzero(is_best)
    holds = holder[groups] == np.arange(len(gains))
    second = np.zeros(len(best))
    np.maximum.at(second, groups[~holds], gains[~holds])
    return np.where(holds, second[groups], best[groups])
