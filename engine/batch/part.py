"""`--start` and `--end`: which frames of a file are written."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from engine.errors import EngineError
from engine.media.feeds import Reader
from engine.media.kinds import picture_format
from engine.media.timecode import TIMECODE, frames_in, read_timecode
from engine.media.times import Span, parse_time

_FRAME_NUMBER = re.compile(r"\d{1,9} ?f")


@dataclass(frozen=True)
class Part:
    """As it was typed, since a timecode is another time in each file."""

    start: str | None = None
    end: str | None = None

    def __post_init__(self) -> None:
        times = []
        for option, text in (("--start", self.start), ("--end", self.end)):
            if text is not None and not _counts_frames(text.strip()):
                try:
                    times.append(parse_time(text))
                except ValueError as slip:
                    raise EngineError(f"{option}: {slip}") from None
        with suppress(IndexError):
            self._check_order(Span(times[0], times[1]))

    def __bool__(self) -> bool:
        return (self.start, self.end) != (None, None)

    def _check_order(self, span: Span) -> None:
        if span.end <= span.start:
            raise EngineError(
                f"--end {self.end} is not after --start {self.start or 0}; it is a time in the "
                "footage, and not a length"
            )

    def of(self, path: Path, reader: Reader) -> Span:
        """The frame at the end is the first that is left out, so that parts join up."""
        if self and picture_format(path) and (reader.count == 1 or reader.paged):
            raise EngineError(f"{path}: a photo has no times; leave out --start and --end")
        try:
            start = _seconds(self.start.strip(), path, reader) if self.start else 0.0
            end = _seconds(self.end.strip(), path, reader) if self.end else math.inf
        except ValueError as slip:
            raise EngineError(f"{path}: {slip}") from None
        self._check_order(span := Span(start, end))
        return span


def _counts_frames(text: str) -> bool:
    return bool(TIMECODE.fullmatch(text) or _FRAME_NUMBER.fullmatch(text))


def _seconds(text: str, path: Path, reader: Reader) -> float:
    if not _counts_frames(text):
        return parse_time(text)
    rate: Fraction | None = getattr(reader, "rate", None)
    if rate is None:
        raise ValueError(f"an animation has no frame rate, so give {text} in seconds")
    if text.endswith("f"):
        return reader.start + float(int(text[:-1]) / rate)
    own = read_timecode(path, rate)
    drops = ";" in (own or text)
    frames = frames_in(text, rate, drops) - (frames_in(own, rate, drops) if own else 0)
    if frames < 0:
        raise ValueError(f"its timecode starts at {own}, after {text}; or give a time, as 1:23.5")
    return reader.start + float(frames / rate)
