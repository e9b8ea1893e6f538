"""Sounds that a scene plays, held whole in memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

RATE = 48000


@dataclass(frozen=True, eq=False)
class Sound:
    samples: NDArray[np.int16]
    """Left and right, at `RATE`."""

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE

    def stretch(self, start: int, count: int, loop: bool) -> NDArray[np.int16]:
        """So many samples, with silence past the end unless it loops."""
        if loop:
            return self.samples[np.arange(start, start + count) % len(self.samples)]
        part = self.samples[start : start + count]
        return np.pad(part, [(0, count - len(part)), (0, 0)])


class Cue(NamedTuple):
    """One playing of a sound, as it is at one frame."""

    voice: object
    """The same from frame to frame."""
    sound: Sound
    position: float
    """Seconds since it began. It only places a new voice, which then runs on unbroken."""
    volume: float
    loop: bool
