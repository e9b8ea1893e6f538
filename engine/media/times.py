"""Times and ranges, as people type and read them."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from engine.media.frame import Frame

_SECONDS = r"(\d{1,7}(?:[.,]\d*)?|\.\d+)"
_CLOCK = re.compile(rf"(?:(?:(\d{{1,3}}):)?(\d{{1,4}}):)?{_SECONDS}")
_UNITS = re.compile(rf"(?=.)(?:{_SECONDS} ?h ?)?(?:{_SECONDS} ?m(?:in)? ?)?(?:{_SECONDS} ?s)?")
_BETWEEN = re.compile(r"[-\N{EN DASH}\N{EM DASH}]|\bto\b")
_ROUNDING = 0.005  # of times that were printed to a hundredth of a second


def parse_time(text: str) -> float:
    """Seconds, from 83.5, 1:23.5, 0:01:23,500 or 1m23.5s. A ValueError says what is wrong."""
    text = text.strip()
    if re.fullmatch(r"\d+,\d{3}", text):
        raise ValueError(f"the comma in '{text}' could mean two things; use a point, or none")
    by_clock = _CLOCK.fullmatch(text)
    if not (found := by_clock or _UNITS.fullmatch(text.lower())):
        raise ValueError(f"'{text[:40]}' is not a time; write seconds, as 83.5, or 1:23.5")
    hours, minutes, seconds = (float((n or "0").replace(",", ".")) for n in found.groups())
    if by_clock and ((found[2] and seconds >= 60) or (found[1] and minutes >= 60)):
        raise ValueError(f"'{text}' is not a time: minutes and seconds go up to 59")
    return 3600 * hours + 60 * minutes + seconds


def clock(seconds: float, digits: int = 2) -> str:
    """As 1:23.50 or 1:01:23.50."""
    minutes, rest = divmod(round(max(seconds, 0), digits), 60)
    hours, minutes = divmod(int(minutes), 60)
    shown = f"{rest:0{digits + 2 + bool(digits)}.{digits}f}"
    return f"{hours}:{minutes:02}:{shown}" if hours else f"{minutes}:{shown}"


def slack(frame: Frame) -> float:
    """How far a typed time may be from a frame's own and still mean it."""
    return min(_ROUNDING, frame.length / 3 or _ROUNDING)


class Span(NamedTuple):
    """From one time to another, both included."""

    start: float = 0.0
    end: float = math.inf

    def touches(self, frame: Frame) -> bool:
        """Whether the frame is on the screen at any moment of it. Hiding goes by this."""
        near = slack(frame)
        last = frame.time + max(frame.length - near, near)
        return frame.time - near <= self.end and (self.start < last or not self.start)

    def holds(self, frame: Frame) -> bool:
        """Whether the frame begins in it. Showing goes by this."""
        return self.start - slack(frame) <= frame.time <= self.end + slack(frame)

    def cuts_out(self, frame: Frame) -> bool:
        """Whether a part with these times leaves the frame out, as it does the one at its end."""
        early = bool(self.start) and frame.time < self.start - slack(frame)
        return early or frame.time >= self.end - slack(frame)


@lru_cache(256)
def parse_spans(text: str) -> tuple[Span, ...]:
    """From `0:10-0:20, 1:00-`, where a missing time is the start or the end."""
    spans = []
    for piece in re.split(r"[,;]", text) if text.strip() else ():
        ends = [end.strip() for end in _BETWEEN.split(piece)]
        if len(ends) != 2 or not any(ends):
            raise ValueError(f"'{piece.strip()[:40]}' is not a range; write it as 0:10-0:20.5")
        span = Span(parse_time(ends[0] or "0"), parse_time(ends[1]) if ends[1] else math.inf)
        if span.end < span.start:
            raise ValueError(f"'{piece.strip()}' ends before it starts")
        spans.append(span)
    return tuple(spans)
