"""Detections as JSON Lines, a line for every frame."""

import bisect
import json
from collections.abc import Iterator, KeysView
from pathlib import Path
from typing import Annotated, Any
from unicodedata import normalize

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from engine import limits
from engine.errors import EngineError, cause_of, suggest
from engine.flow.detections import RECORD, Flag, Records
from engine.media.frame import Frame

_Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
_Box = tuple[_Coordinate, _Coordinate, _Coordinate, _Coordinate]
_Landmarks = Annotated[list[tuple[_Coordinate, _Coordinate]], Field(min_length=5, max_length=5)]
_SAME_TIME = 0.002


def format_line(frame: Frame, records: Records) -> str:
    faces = []
    columns = [
        records[name].astype(float).round(2).tolist() for name in ("box", "cover", "landmarks")
    ]
    columns += [records[name].tolist() for name in ("score", "id", "flags")]
    for box, cover, landmarks, score, number, flags in zip(*columns, strict=True):
        face: dict[str, Any] = {"box": box, "score": round(score, 4)}
        if flags & Flag.HAS_LANDMARKS:
            face["landmarks"] = landmarks
        if number:
            face["id"] = number
        if number and not flags & Flag.CERTAIN:
            face["uncertain"] = True
        if flags & Flag.BRIDGED:
            face["bridged"] = True
        if cover != box:
            face["cover"] = cover
        faces.append(face)
    line = {
        "source": frame.source,
        "frame": frame.index,
        "time": round(frame.time, 6),
        "size": frame.size,
        "faces": faces,
    }
    return json.dumps(line, ensure_ascii=not frame.source.isprintable()) + "\n"


class _Face(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)
    box: _Box
    score: Annotated[float, Field(ge=0, le=1)] = 1.0
    landmarks: _Landmarks | None = None
    id: Annotated[int, Field(ge=1, lt=2**31)] | None = None
    uncertain: bool = False
    bridged: bool = False
    cover: _Box | None = None

    @field_validator("box", "cover")
    @classmethod
    def _corners_in_order(cls, box: _Box | None) -> _Box | None:
        if box and (box[2] < box[0] or box[3] < box[1]):
            raise ValueError("a box is x1, y1, x2, y2, not x, y, width, height")
        return box

    def record(self) -> tuple[Any, ...]:
        box, old = self.box, self.cover or self.box
        # A box that was moved by hand must be covered, whatever the old cover says.
        cover = (*map(min, box[:2], old[:2]), *map(max, box[2:], old[2:]))
        flags = Flag.HAS_LANDMARKS * bool(self.landmarks) | Flag.BRIDGED * self.bridged
        flags |= Flag.CERTAIN * bool(self.id and not self.uncertain)
        return box, cover, self.landmarks or 0, self.score, self.id or 0, flags, 0, 0


class _Line(BaseModel):
    model_config = ConfigDict(defer_build=True)
    source: str
    frame: Annotated[int, Field(ge=0)]
    time: Annotated[float, Field(allow_inf_nan=False)] | None = None
    size: tuple[int, int] | None = None
    faces: Annotated[list[_Face], Field(max_length=limits.DETECTIONS)]


class DetectionsFile:
    """Checks a whole file, then reads a frame's line when asked, so that memory stays small."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_ids = False
        self._places: dict[str, dict[int, tuple[int, int]]] = {}
        self._times: dict[str, list[tuple[float, int]]] = {}
        for number, offset, text in self._lines():
            line = self._parse(number, text)
            places = self._places.setdefault(line.source, {})
            if line.frame in places:
                raise EngineError(
                    f"{path}:{number}: frame {line.frame} of {line.source} is already on line "
                    f"{places[line.frame][0]}; put all its faces on one line"
                )
            places[line.frame] = (number, offset)
            if line.time is not None:
                self._times.setdefault(line.source, []).append((line.time, line.frame))
            self.has_ids |= any(face.id for face in line.faces)
        for times in self._times.values():
            times.sort()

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

    def _parse(self, number: int, text: str) -> _Line:
        try:
            return _Line.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "each frame is one JSON object on one line"
            raise EngineError(f"{self.path}:{number}: {where}: {first['msg']}") from None

    @property
    def sources(self) -> KeysView[str]:
        return self._places.keys()

    def text_of(self, source: str) -> Iterator[str]:
        return (next(self._lines(*place))[2] for place in self._places[source].values())

    def records(self, frame: Frame) -> Records:
        source = self._source_named(frame.source)
        index = 0 if frame.still else frame.index
        if not frame.counted:
            times = self._times.get(source, [])
            at = bisect.bisect_left(times, (frame.time - _SAME_TIME, 0))
            index = (
                times[at][1] if at < len(times) and times[at][0] < frame.time + _SAME_TIME else -1
            )
        if index not in self._places[source]:
            raise EngineError(
                f"{self.path}: no line for frame {frame.index} of {source}; "
                'a frame with no faces needs a line with "faces": []'
            )
        number, _, text = next(self._lines(*self._places[source][index]), (0, 0, ""))
        line = self._parse(number, text)
        if (line.source, line.frame) != (source, index):
            raise EngineError(f"{self.path}: it changed while it was being played")
        if line.size and line.size != frame.size:
            raise EngineError(
                f"{self.path}:{number}: its faces are placed in a picture of {line.size[0]}×"
                f"{line.size[1]}, and {frame.source} is {frame.size[0]}×{frame.size[1]}"
            )
        return np.array([face.record() for face in line.faces], RECORD)

    def _source_named(self, name: str) -> str:
        """A file from a folder's batch may be played alone, so long as its name is unique."""
        if name in self._places:
            return name
        ending = normalize("NFC", f"/{name}")
        matches = [each for each in self._places if normalize("NFC", f"/{each}").endswith(ending)]
        if len(matches) != 1:
            raise EngineError(f"{self.path}: no lines for '{name}'{suggest(name, self._places)}")
        return matches[0]
