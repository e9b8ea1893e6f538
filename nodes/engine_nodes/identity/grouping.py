"""A descriptor for each track, from its best frames, and the tracks that are one person."""

from collections import defaultdict

import numpy as np

from engine import Frame, Records, Texture
from engine_nodes.identity.recogniser import LENGTH, Recogniser, promise, unit
from engine_nodes.tracker.boxes import Array

_BEST_FRAMES = 5
_SECONDS_APART = 0.25
_LEAST_CLARITY = 0.2  # below this, all faces look alike
_ONE_PERSON = 0.45  # means of several frames are more alike than single ones, of strangers too


class TrackDescriptors:
    """Show it each frame's tracked faces. The network runs only on a track's best frames so far."""

    def __init__(self, recogniser: Recogniser | None = None) -> None:
        self._recogniser = recogniser or Recogniser()
        self._best: dict[int, list[tuple[float, Array]]] = {}
        self._described_at: dict[int, float] = {}
        self._spans: dict[int, tuple[float, float]] = {}

    def note(self, picture: Texture, frame: Frame, records: Records) -> None:
        ids, clear, chosen = records["id"].tolist(), promise(records).tolist(), []
        for row, number in enumerate(ids):
            best = self._best.setdefault(number, [])
            if not clear[row]:
                continue
            first, last = self._spans.get(number, (frame.time, frame.time))
            self._spans[number] = min(first, frame.time), max(last, frame.time)
            due = abs(frame.time - self._described_at.get(number, -np.inf)) >= _SECONDS_APART
            if due and (len(best) < _BEST_FRAMES or clear[row] > 1.05 * best[-1][0]):
                chosen.append(row)
        vectors, weights = self._recogniser.examine(picture, records["box"][chosen])
        for row, vector, weight in zip(chosen, vectors, weights, strict=True):
            self._described_at[ids[row]] = frame.time
            if weight >= _LEAST_CLARITY:
                best = [*self._best[ids[row]], (clear[row], weight * vector)]
                self._best[ids[row]] = sorted(best, key=lambda each: -each[0])[:_BEST_FRAMES]

    def descriptors(self) -> dict[int, Array]:
        """By id. A track whose face was never clear has none."""
        return {
            number: unit(np.sum([vector for _, vector in best], axis=0))
            for number, best in self._best.items()
            if best
        }

    def people(self) -> list[list[int]]:
        """Every id, in groups that are each one person. In doubt, tracks are left apart."""
        from scipy.cluster.hierarchy import fcluster, linkage
        from scipy.spatial.distance import squareform

        known = self.descriptors()
        groups: dict[int, list[int]] = defaultdict(list)
        labels = [1] * len(known)
        if len(known) > 1:
            vectors = np.reshape(list(known.values()), (-1, LENGTH))
            first, last = np.transpose([self._spans[number] for number in known])
            at_once = (first[:, None] <= last) & (first <= last[:, None])
            distances = np.where(at_once, 2, np.maximum(1 - vectors @ vectors.T, 0))
            tree = linkage(squareform(distances, checks=False), "complete")
            labels = fcluster(tree, 1 - _ONE_PERSON, "distance").tolist()
        for number, label in zip(known, labels, strict=True):
            groups[label].append(number)
        alone = [[number] for number in self._best if number not in known]
        return sorted(map(sorted, [*groups.values(), *alone]))
