"""Playing back a detection file, which has a line for every frame."""

import bisect
from collections.abc import Iterator
from pathlib import Path
from unicodedata import normalize

import numpy as np

from engine import limits
from engine.errors import EngineError, cause_of, suggest
from engine.flow.detections_line import Line, parse_line
from engine.flow.mesh_columns import MESH_COLUMNS
from engine.flow.regions import RECORD, Records, with_columns
from engine.media.feeds import TICKS_A_SECOND
from engine.media.frame import Frame
from engine.media.times import Span

_SAME_TIME = 0.002


class DetectionsFile:
    """Checks a whole file, then reads a frame's line when asked, so that memory stays small."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_ids = self.has_meshes = False
        self.part = Span()
        """What a render writes. No other frame needs a line."""
        self._places: dict[str, dict[int, tuple[int, int]]] = {}
        self._times: dict[str, list[tuple[float, int]]] = {}
        self._clock_offsets: dict[str, float] = {}
        """How far the file's times are from the footage's, whose clock may start anywhere."""
        edited: dict[str, int] = {}
        for number, offset, text in self._lines():
            line = self._parse(number, text)
            places = self._places.setdefault(line.source, {})
            if line.frame in places:
                raise EngineError(
                    f"{path}:{number}: frame {line.frame} of {line.source} is already on line "
                    f"{places[line.frame][0]}; put all its faces on one line. If play looped "
                    "or went back, keep only one pass"
                )
            places[line.frame] = (number, offset)
            if line.source_time is not None:
                self._times.setdefault(line.source, []).append((line.source_time, line.frame))
            self.has_ids |= any(face.id for face in line.faces)
            self.has_meshes |= any(f.mesh or f.pose or f.expressions for f in line.faces)
            if any(face.typed for face in line.faces):
                edited.setdefault(line.source, number)
        for times in self._times.values():
            times.sort()
        whole = [source for source, places in self._places.items() if 0 in places]
        for source, number in edited.items():
            if whole and 0 not in self._places[source]:  # no footage would ever ask for it
                raise EngineError(
                    f"{path}:{number}: '{source}' has no line for frame 0{suggest(source, whole)}"
                )

    def _lines(self, number: int = 1, offset: int = 0) -> Iterator[tuple[int, int, str]]:
        try:
            with self.path.open("rb") as file:
                file.seek(offset)
                while data := file.readline(limits.DETECTIONS_LINE_BYTES + 1):
                    if len(data) > limits.DETECTIONS_LINE_BYTES:
                        limit = limits.DETECTIONS_LINE_BYTES >> 20
                        raise EngineError(
                            f"{self.path}:{number}: past the limit of {limit} MB a line"
                        )
                    if (text := data.decode("utf-8-sig")).strip():
                        yield number, offset, text
                    number, offset = number + 1, offset + len(data)
        except UnicodeDecodeError:
            raise EngineError(f"{self.path}:{number}: not UTF-8; save the file as UTF-8") from None
        except OSError as error:
            raise EngineError(f"{self.path}: {cause_of(error)}") from None

    def _parse(self, number: int, text: str, size: tuple[int, int] | None = None) -> Line:
        try:
            return parse_line(text, size)
        except ValueError as error:
            raise EngineError(f"{self.path}:{number}: {error}") from None

    def _line_at(self, source: str, index: int, size: tuple[int, int]) -> tuple[int, Line]:
        number, _, text = next(self._lines(*self._places[source][index]), (0, 0, ""))
        line = self._parse(number, text, size)
        if (line.source, line.frame) != (source, index):
            raise EngineError(f"{self.path}: it changed while it was being played")
        return number, line

    def records(self, frame: Frame) -> Records:
        source = self._source_named(frame.source)
        index = (frame.page or 0) if frame.still else frame.index
        if not frame.counted:
            index = self._at_time(source, frame)
        if index not in self._places[source]:
            if self.part.cuts_out(frame):
                return np.zeros(0, RECORD)
            raise self._missing(source, frame)
        number, line = self._line_at(source, index, frame.size)
        if line.size and line.size != frame.size:
            raise EngineError(
                f"{self.path}:{number}: its faces are placed in a picture of {line.size[0]}×"
                f"{line.size[1]}, and {frame.source} is {frame.size[0]}×{frame.size[1]}"
            )
        if frame.counted and line.source_time is not None:
            self._clock_offsets[source] = line.source_time - frame.stamp
        if frame.still and frame.page is None and frame.index == 0:
            self._check_still(source, frame)
        records = np.array([face.record() for face in line.faces], RECORD)
        if not self.has_meshes:
            return records
        rows = [face.mesh_columns() for face in line.faces]
        return with_columns(records, {k: [r[n] for r in rows] for n, k in enumerate(MESH_COLUMNS)})

    def _at_time(self, source: str, frame: Frame) -> int:
        times, time = self._times.get(source, []), frame.stamp + self._clock_offsets.get(source, 0)
        at = bisect.bisect_left(times, (time - _SAME_TIME, 0))
        return times[at][1] if at < len(times) and times[at][0] < time + _SAME_TIME else -1

    def _missing(self, source: str, frame: Frame) -> EngineError:
        places = self._places[source]
        nearest = max((index for index in places if index < frame.index), default=min(places))
        if not frame.counted and source not in self._times:
            advice = 'to seek, each line needs its "time"'
        elif frame.index > max(places):
            advice = "the file ends here and the footage goes on, so detect again in this footage"
        else:
            advice = 'a frame with no faces needs a line with "faces": []'
        where = f"{self.path}:{places[nearest][0]}"
        return EngineError(f"{where}: no line for frame {frame.index} of {source}; {advice}")

    def check_end(self, last: Frame) -> None:
        """Refuse lines beyond the footage's last frame, since all its faces may be out of step."""
        if last.counted and not (last.still and last.page is None):
            source = self._source_named(last.source)
            if beyond := [index for index in self._places[source] if index > last.index]:
                raise EngineError(
                    f"{self.path}:{self._places[source][min(beyond)][0]}: {last.source} has no "
                    f"frame {min(beyond)}: it ends at {last.index}, counting from 0. If it is "
                    "another cut of the footage, detect again"
                )

    def _check_still(self, source: str, frame: Frame) -> None:
        """`play` repeats a still, and writes a line each time. Any other line would be ignored."""
        for index in sorted(self._places[source].keys() - {0}):
            number, line = self._line_at(source, index, frame.size)
            on_time = abs((line.time or 0) - index / TICKS_A_SECOND) < _SAME_TIME
            if not on_time or any(face.typed for face in line.faces):
                raise EngineError(
                    f"{self.path}:{number}: {frame.source} is a still, and has no frame {index}; "
                    "put all its faces on the line for frame 0"
                )

    def _source_named(self, name: str) -> str:
        """A file from a folder's batch may be played alone, so long as its name is unique."""
        if name in self._places:
            return name
        ending = normalize("NFC", f"/{name}")
        matches = [each for each in self._places if normalize("NFC", f"/{each}").endswith(ending)]
        if len(matches) != 1:
            raise EngineError(f"{self.path}: no lines for '{name}'{suggest(name, self._places)}")
        return matches[0]
