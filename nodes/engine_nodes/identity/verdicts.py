"""Whether a face is someone's. Its track's clearest frames say who, and its own must agree.

A likeness of 0.363 is SFace's usual bar. That lets one stranger in 500 through, so there is a
higher bar for showing someone, and a lower one for ruling them out.
"""

from itertools import compress

import numpy as np

from engine_nodes.identity.history import Sighting
from engine_nodes.identity.photos import Portrait
from engine_nodes.tracker.boxes import Array

_SAME, _PERHAPS, UNLIKE = 0.45, 0.363, 0.3
_LEAST_OWN = 0.2
_WITNESSES = 7
_DISSOLVE_SECONDS = 1.0
_CLEAR, VERY_CLEAR = 0.5, 0.75


def _vectors(sightings: list[Sighting]) -> Array:
    return np.array([each.vector for each in sightings])


def _fading(likeness: Array) -> Array:
    result: Array = (likeness > UNLIKE) & (likeness < 0.65 * likeness.max())
    return result


class Evidence:
    """What a track says about one of its frames."""

    def __init__(self, own: Sighting) -> None:
        self._own = own
        nearby = list(dict.fromkeys([own, *own.history.around(own.time)]))
        self._nearby, self._clarities = _vectors(nearby), np.array([s.clarity for s in nearby])
        self._unbroken = np.array([each.stretch is own.stretch for each in nearby])
        stretch = [each for each in nearby if each.stretch is own.stretch]
        stretch += [each for each in own.stretch.best if each not in stretch]
        # A turned head is less like its own best frames than a clear one is.
        alike = _vectors(stretch) @ own.vector >= UNLIKE + 0.25 * own.clarity
        peers = [each for each, kept in zip(stretch, alike, strict=True) if kept]
        self._witnesses = sorted(peers, key=lambda each: -each.clarity)[:_WITNESSES]
        self._clarity = self._witnesses[0].clarity

    def likeness(self, portrait: Portrait) -> float:
        weights = [each.clarity for each in self._witnesses]
        return float(np.average(_vectors(self._witnesses) @ portrait.vector, weights=weights))

    def proves(self, portrait: Portrait) -> bool:
        # Unclear faces are like each other, and a lone frame has nothing to correct it.
        bar = _SAME + 0.1 * (1 - self._clarity * portrait.clarity) ** 2
        bar += 0.04 / len(self._witnesses)
        own = float(self._own.vector @ portrait.vector)
        return self.likeness(portrait) >= bar and own >= max(_LEAST_OWN, self._floor(portrait))

    def _floor(self, portrait: Portrait) -> float:
        """A dissolve makes no jump, so it shows only as a fall from the likeness of late."""
        likeness = (self._nearby @ portrait.vector)[self._unbroken]
        peak, clear = float(likeness.max()), self._clarities[self._unbroken] >= _CLEAR
        if np.count_nonzero(clear & (likeness < min(UNLIKE, peak / 2.5))) >= 3:
            return 0.92 * peak
        return min(peak, 0.85) * (0.25 + 0.45 * self._own.clarity**2)

    def rules_out(self, portrait: Portrait) -> bool:
        likeness = self._nearby @ portrait.vector
        # A hand, a shadow or a dissolve can make them look like someone new. A clean change can't.
        clean = self._own.clarity >= VERY_CLEAR and not _fading(likeness).any()
        lately = (likeness[self._unbroken] if clean else likeness).max() >= _SAME
        return bool(
            self._clarity >= _CLEAR
            and self.likeness(portrait) < UNLIKE - 0.1 * (1 - self._clarity * portrait.clarity)
            and self._own.vector @ portrait.vector < _PERHAPS
            and not lately
        )


def suggests(sightings: list[Sighting], portrait: Portrait) -> bool:
    """Whether a track is probably theirs, though not surely enough to show it."""
    best = sorted(float(each.vector @ portrait.vector) for each in sightings)[-3:]
    return bool(best) and sum(best) / len(best) >= (_SAME + _PERHAPS) / 2


def dissolving(sightings: list[Sighting], portrait: Portrait, time: float) -> list[Array]:
    """Where a track of theirs is only half like them, at about this time."""
    if not sightings or (likeness := _vectors(sightings) @ portrait.vector).max() < _SAME:
        return []
    faint = compress(sightings, _fading(likeness))
    return [each.box for each in faint if abs(each.time - time) <= _DISSOLVE_SECONDS]


def is_newcomer(sighting: Sighting) -> bool:
    """Whether its track has passed from one clear face to another."""
    earlier = [each for each in sighting.history.latest() if each is not sighting]
    if sighting.clarity < VERY_CLEAR or any(each.stretch is sighting.stretch for each in earlier):
        return False
    clear = [best for each in earlier for best in each.stretch.best if best.clarity >= VERY_CLEAR]
    return bool(clear) and (_vectors(clear) @ sighting.vector).max() < _PERHAPS
