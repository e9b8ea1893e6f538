from typing import Protocol

from engine import Frame, Picture, Records


class Watcher(Protocol):
    """One who shows some faces, and so must know who they are."""

    @property
    def watching(self) -> bool: ...

    @property
    def recognising(self) -> bool:
        """Whether it looks at every face, and gains by hindsight."""

    @property
    def unrecognised(self) -> list[int]:
        """The ids that it shows but cannot recognise. The tracker compares their pixels."""

    def observe(self, picture: Picture, rows: Records, as_written: bool) -> list[int]:
        """See a frame as it is sensed, and give the ids that have passed to someone else."""

    def split(self, old: int, new: int) -> None:
        """A track that it gave has another id from this frame on."""

    def vouch(self, frame: Frame, rows: Records) -> None:
        """Set or clear CERTAIN in a frame that is about to be drawn."""

    def forget(self, number: int) -> None:
        """The user has chosen this track anew, whoever it is by now."""
