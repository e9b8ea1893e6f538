"""Pairing tracks with detections, in time that grows with their number and not its square."""

import numpy as np

from engine_nodes.tracker.boxes import Array

_GAIN_STEPS = 10_000


def near_pairs(points: Array, reach: Array, others: Array) -> tuple[Array, Array, Array]:
    """Indices into `points` and `others`, and distances, of the pairs within each point's reach."""
    order = np.argsort(others[:, 0], kind="stable")
    xs, ys = others[:, 0][order], others[:, 1][order]
    x, y = points.T
    first = np.searchsorted(xs, x - reach)
    counts = np.searchsorted(xs, x + reach, "right") - first
    ends = np.cumsum(counts)
    slots = np.arange(counts.sum()) + np.repeat(first - ends + counts, counts)
    level = np.flatnonzero(np.abs(ys.take(slots) - y.repeat(counts)) <= reach.repeat(counts))
    rows, slots = np.arange(len(points)).repeat(counts)[level], slots[level]
    distances = np.sqrt((xs[slots] - x[rows]) ** 2 + (ys[slots] - y[rows]) ** 2)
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
    down, across = _solve_pairing(row_slots, column_slots, gains[contested])
    return (
        np.concatenate([rows[sure], row_names[down]]),
        np.concatenate([columns[sure], column_names[across]]),
    )


def _solve_pairing(rows: Array, columns: Array, gains: Array) -> tuple[Array, Array]:
    # Faces are seldom contested, and SciPy takes longer to import than a short clip to track.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Each row gets a column of its own, which stands for no match. The weights are whole numbers,
    # because the solver may never end where rounding hides a difference.
    alone, width = np.arange(rows.max() + 1), columns.max() + 1
    weights = np.concatenate([np.ceil(gains * _GAIN_STEPS) + 1, np.ones(len(alone))])
    places = np.concatenate([[rows, columns], [alone, alone + width]], axis=1, dtype=np.int32)
    down, across = min_weight_full_bipartite_matching(csr_array((weights, places)), maximize=True)
    return down[across < width], across[across < width]


def _best_other(groups: Array, gains: Array) -> Array:
    """For each pair, the largest gain among the other pairs of its group, or 0."""
    best = np.zeros(groups.max() + 1, gains.dtype)
    np.maximum.at(best, groups, gains)
    holder = np.full(len(best), -1)
    is_best = gains == best[groups]
    holder[groups[is_best]] = np.flatnonzero(is_best)
    holds = holder[groups] == np.arange(len(gains))
    second = np.zeros_like(best)
    np.maximum.at(second, groups, gains * ~holds)
    return np.where(holds, second[groups], best[groups])
