"""Telling a cut from a move of the camera."""

from collections import deque

import numpy as np

from engine import Records
from engine_nodes.tracker.boxes import Array, around, centres, overlaps, sides
from engine_nodes.tracker.linker import TrackTable
from engine_nodes.tracker.thumbnail import Thumbnail

_FRAMES_COMPARED = 5  # enough that repeated frames do not make motion look sudden
_TIMES_THE_USUAL, _LEAST_DIFFERENCE = 4.0, 5.0
_LEAST_KEPT = 0.5
_SURE_SCORE, _PLAIN_SCORE = 0.7, 0.85
_VEIL_SPAN = 2.2  # faces; what hides one reaches somewhat beyond it
_HOLE = 0.2  # faces
_STEADY_SHARE = 0.3
_SAME_PLACE, _LIKE_ITSELF = 0.3, 0.75


class Cuts:
    def __init__(self) -> None:
        self._differences: deque[float] = deque(maxlen=_FRAMES_COMPARED)

    def interrupt(self) -> None:
        """After a cut or a blank frame, how calm the picture was says nothing."""
        self._differences.clear()

    def compare(self, now: Thumbnail, earlier: Thumbnail, found: Records) -> tuple[Array, bool]:
        """How far the whole picture has moved, and whether it is another shot.

        Two shots before one wall match in the large, but a calm picture loses half of its detail
        at once. That may also be something that has covered a face, whose track must go on, so it
        counts only if a face is plainly seen.
        """
        shift, cut = now.compare(earlier)
        difference, kept = now.changes(earlier, shift)
        usual = max(self._differences) if len(self._differences) > 1 else np.inf
        sudden = difference > max(_TIMES_THE_USUAL * usual, _LEAST_DIFFERENCE)
        cut = cut or bool(sudden and kept < _LEAST_KEPT and (found["score"] > _SURE_SCORE).any())
        if cut:
            self.interrupt()
        else:
            self._differences.append(difference)
        return shift, cut


def may_be_a_veil(
    now: Thumbnail, earlier: Thumbnail, shift: Array, found: Records, tracks: TrackTable
) -> bool:
    """Whether what looks like a cut could be glare or mesh that comes over a face, or leaves it.

    It is a cut if it brings a face that no track accounts for, or if it changes the surroundings
    and leaves nothing like a face where one was.
    """
    if not len(tracks := tracks[tracks.trust > 0.5]):
        return False
    boxes, veils = (around(tracks.centre + shift, tracks.size * n) for n in (1, _VEIL_SPAN))
    at_track, sure = overlaps(found["box"], boxes) > _SAME_PLACE, found["score"] > _SURE_SCORE
    middles = centres(found["box"])[:, None]
    in_veil = ((middles > veils[:, :2]) & (middles < veils[:, 2:])).all(axis=2)
    # The holes of a mesh are taken for small faces.
    slight = sides(found["box"])[:, None] < _HOLE * sides(boxes)
    slight |= found["score"][:, None] <= _PLAIN_SCORE
    lost = (tracks.unseen > 0) | (tracks.score <= _SURE_SCORE)
    for row in np.flatnonzero(sure & ~(in_veil & slight | at_track & lost).any(axis=1)):
        patches = [earlier.patch(box) for box in tracks.boxes[at_track[row]]]
        if not patches or max(now.likeness(found["box"][row], patches)) < _LIKE_ITSELF:
            return False
    return bool(at_track[~sure].any()) or now.steady_share(earlier, shift, veils) >= _STEADY_SHARE
