"""Telling a cut from a move of the camera."""

from collections import deque

import numpy as np

from engine import Records
from engine_nodes.tracker.boxes import Array
from engine_nodes.tracker.thumbnail import Thumbnail

_FRAMES_COMPARED = 5  # enough that repeated frames do not make motion look sudden
_TIMES_THE_USUAL, _LEAST_DIFFERENCE = 4.0, 5.0
_LEAST_KEPT = 0.5
_SURE_SCORE = 0.7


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
