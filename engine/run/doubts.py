"""What a run is unsure of."""

from typing import NamedTuple

from engine.flow.picture import Box
from engine.media.times import clock


class Doubt(NamedTuple):
    """A stretch of footage that a person should look at, in the frames' own seconds."""

    start: float
    end: float
    reason: str
    box: Box | None = None
    """Where to look, if it is one place."""
    kind: str = ""
    """One word, to sort or colour by. The tracker's are listed in docs/anonymising.md."""
    urgency: float = 0.5
    """From 0 to 1, how likely it is that a face shows. Doubts are ranked by it."""

    def __str__(self) -> str:
        if self.start == self.end:  # a still
            return f"review: {self.reason}"
        return f"review {clock(self.start)} to {clock(self.end)}: {self.reason}"
