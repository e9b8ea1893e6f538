"""A feed that follows someone else's clock."""

from engine.media.feeds import Feed
from engine.media.frame import Frame

_FIRST_FRAME_SECONDS = 2.0


class PacedFeed:
    """The feed's first frame is due at `start`, or when first asked for, and the rest in turn."""

    def __init__(self, feed: Feed, start: float | None = None) -> None:
        self._feed = feed
        self._offset: float | None = None
        try:
            self.upcoming = feed.read(_FIRST_FRAME_SECONDS if feed.live else None)
        except BaseException:
            feed.close()
            raise
        self._last = self.upcoming
        if start is not None and self.upcoming:
            self._offset = start - self.upcoming.time

    def due(self, now: float) -> Frame | None:
        """The frame to show at this time, unless it has been given already. It stops at a jump."""
        feed = self._feed
        due: Frame | None = None
        while frame := self.upcoming or feed.read(0 if feed.live else None):
            if self._offset is None:
                self._offset = now - frame.time
            elif frame.jump and frame is not self.upcoming and (last := self._last):
                # It loops once its last frame is over.
                length = last.time + last.length - frame.time
                behind = now - self._offset - frame.time
                self._offset += length * max(behind // length, 1) if length > 0 else length
            self.upcoming = None
            if not feed.live and frame.time + self._offset > now + 1e-6:
                self.upcoming = frame
                break
            due = self._last = frame
            if frame.jump:
                break
        return due

    def close(self) -> None:
        self._feed.close()
