"""Noticing, by pixels alone, that a spared face which cannot be recognised has become another."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from engine import Flag, Records
from engine_nodes.tracker.boxes import Array
from engine_nodes.tracker.thumbnail import Thumbnail

SECONDS_COMPARED = 3.0
_SECONDS_BETWEEN_PORTRAITS = 0.5
# Correlations. One person's is over 0.8 from frame to frame; two people's is mostly under 0.5.
_LIKE_LAST_FRAME, _LIKE_EARLIER = 0.75, 0.55


class Resemblance:
    def __init__(self) -> None:
        self._doubted: set[int] = set()
        self._latest: dict[int, Array] = {}
        self._portraits: dict[int, deque[tuple[float, Array]]] = {}

    def vouch(self, number: int) -> None:
        self._doubted.discard(number)
        self._latest.pop(number, None)
        self._portraits.pop(number, None)

    def check(
        self, rows: Records, watched: Iterable[int], thumbnail: Thumbnail, time: float
    ) -> list[int]:
        """Clear CERTAIN where there is doubt. Return the ids that have changed gradually."""
        drifted = []
        for number in set(watched) - self._doubted:
            for box in rows["box"][(rows["id"] == number) & (rows["flags"] & Flag.BRIDGED == 0)]:
                portraits = self._portraits.setdefault(number, deque())
                while len(portraits) > 1 and portraits[0][0] < time - SECONDS_COMPARED:
                    portraits.popleft()
                if portraits:
                    last, *earlier = thumbnail.likeness(
                        box, [self._latest[number], *(p for _, p in portraits)]
                    )
                    if last < _LIKE_LAST_FRAME or min(earlier) < _LIKE_EARLIER:
                        self._doubted.add(number)
                        drifted += [number] * (last >= _LIKE_LAST_FRAME)
                self._latest[number] = thumbnail.patch(box)
                if not portraits or time - portraits[-1][0] >= _SECONDS_BETWEEN_PORTRAITS:
                    portraits.append((time, self._latest[number]))
        doubt(rows, self._doubted)
        return drifted


def doubt(rows: Records, ids: Iterable[int]) -> None:
    for number in ids:
        rows["flags"][rows["id"] == number] &= ~np.uint32(Flag.CERTAIN)
