"""What a sensing node has found, by frame."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import EngineError
from engine.flow.regions import Records
from engine.media.frame import Frame

if TYPE_CHECKING:
    from engine.flow.detections_file import DetectionsFile

_SAME_TIME = 0.002


class Tracks:
    """Reading ahead fills it, hindsight and scripts edit it, and playback loads it.

    `tracks[index]` gives and takes a frame's records.
    """

    def __init__(self, file: "DetectionsFile | None" = None) -> None:
        self.file = file
        """Answers for the frames that are not in memory."""
        self.keep = False
        """Whether frames stay once they are drawn. Otherwise memory is flat in a long run."""
        self.complete = False
        """Whether it reaches to the footage's last frame."""
        self._frames: dict[int, Frame] = {}
        self._records: dict[int, Records] = {}

    @classmethod
    def load(cls, path: str | Path) -> "Tracks":
        from engine.flow.detections_file import DetectionsFile

        return cls(DetectionsFile(Path(path)))

    def save(self, path: str | Path) -> None:
        """Write the frames in memory as a detection file, by the rule for all files."""
        from engine.destination import Destination
        from engine.flow.detections_line import format_line
        from engine.receipts import Receipt

        receipt, refusal = Receipt("tracks"), "was edited or is not from Tracks.save"
        destination = Destination(Path(path), refusal, receipt.__eq__, receipt=receipt)
        with destination.whole() as scratch, scratch.open("w", encoding="utf-8") as file:
            file.writelines(format_line(self._frames[n], self._records[n]) for n in self.indices)

    @property
    def indices(self) -> list[int]:
        return sorted(self._frames)

    def __getitem__(self, index: int) -> Records:
        return self._records[self._known(index)]

    def __setitem__(self, index: int, records: Records) -> None:
        self._records[self._known(index)] = records

    def _known(self, index: int) -> int:
        if index not in self._frames:
            raise EngineError(f"frame {index} is not in its tracks; to hold drawn frames, set keep")
        return index

    def add(self, frame: Frame, records: Records) -> None:
        self._frames[frame.index] = replace(frame, planes=(), deep=None, stored=None)
        self._records[frame.index] = records

    def find(self, frame: Frame) -> Records | None:
        """This very frame's records. After a seek an index is a guess, so the time must agree."""
        known = self._frames.get(frame.index)
        same = known and (known.source, known.size) == (frame.source, frame.size)
        if known and same and abs(known.time - frame.time) < _SAME_TIME:
            return self._records[frame.index]
        return self.file.records(frame) if self.file else None

    def pass_over(self, frame: Frame) -> None:
        """Let go of this frame and those before it, unless they are to be kept."""
        while self._frames and not self.keep and (first := next(iter(self._frames))) <= frame.index:
            del self._frames[first], self._records[first]
