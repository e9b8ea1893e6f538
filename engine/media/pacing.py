"""A feed that follows someone else's clock."""

from engine.media.feeds import Feed
from engine.media.frame import Frame

_FIRST_FRAME_SECONDS = 2.0


class PacedFeed:
    """The feed's first frame is due when it is first asked for, and the rest by their times."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._offset: float | None = None
        try:
            self.upcoming = feed.read(_FIRST_FRAME_SECONDS if feed.live else None)
        except BaseException:
            feed.close()
            raise
        self._last = self.upcoming

    def due(self, now: float) -> Frame | None:
        """The frame to show at this time, unless it has been given already."""
        feed = self._feed
        due: Frame | None = None
        while frame := self.upcoming or feed.read(0 if feed.live else None):
            if self._offset is None:
                self._offset = now - frame.time
            elif frame.jump and frame is not self.upcoming and (last := self._last):
                # It loops once its last frame is over.
                self._offset += last.time + float(last.duration * last.time_base) - frame.time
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
