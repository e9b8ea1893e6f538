"""The stretches of a video that a person should look at."""

from dataclasses import dataclass, field

import numpy as np

from engine import Doubt, Flag, Records

_JOIN_SECONDS = 0.5
_LONG_SECONDS = 1.5
_LEAST_SIGHTINGS = 5  # fewer is a flicker, which would bury the real gaps


@dataclass
class _Stretch:
    start: float
    end: float
    ids: set[int] = field(default_factory=set)


class Review:
    def __init__(self) -> None:
        self._stretches: dict[str, list[_Stretch]] = {"bridged": [], "lost": []}
        self._gap_starts: dict[int, float] = {}
        self._sightings: dict[int, int] = {}
        self._time = 0.0

    def note(self, time: float, rows: Records) -> None:
        ids, bridged = rows["id"].tolist(), rows["flags"] & Flag.BRIDGED != 0
        guessed = set(rows["id"][bridged].tolist())
        for number in self._gap_starts.keys() - guessed:
            self._close(number, "bridged" if number in ids else "lost", time)
        self._gap_starts |= dict.fromkeys(guessed - self._gap_starts.keys(), time)
        seen = np.logical_not(bridged).tolist()
        self._sightings = {
            n: self._sightings.get(n, 0) + hit for n, hit in zip(ids, seen, strict=True)
        }
        self._time = time

    def _close(self, number: int, kind: str, end: float) -> None:
        stretch, stretches = (
            _Stretch(self._gap_starts.pop(number), end, {number}),
            self._stretches[kind],
        )
        if self._sightings[number] < _LEAST_SIGHTINGS and end - stretch.start < _LONG_SECONDS:
            return
        while stretches and stretches[-1].end + _JOIN_SECONDS >= stretch.start:
            earlier = stretches.pop()
            stretch = _Stretch(min(earlier.start, stretch.start), end, earlier.ids | stretch.ids)
        stretches.append(stretch)

    def doubts(self) -> list[Doubt]:
        for number in list(self._gap_starts):
            self._close(number, "lost", self._time)
        found = [(each, kind) for kind, stretches in self._stretches.items() for each in stretches]
        return [
            Doubt(each.start, each.end, f"{kind}, {_listed(each.ids)}")
            for each, kind in sorted(found, key=lambda pair: pair[0].start)
        ]


def _listed(ids: set[int]) -> str:
    more = f" and {len(ids) - 8} more" if len(ids) > 8 else ""
    return f"id{'s' * (len(ids) > 1)} {', '.join(map(str, sorted(ids)[:8]))}{more}"
