"""SMPTE timecode, which counts frames."""

import re
from fractions import Fraction
from pathlib import Path

TIMECODE = re.compile(r"(\d\d?)[:;](\d\d)[:;](\d\d)([:;])(\d{2,3})")


def read_timecode(source: Path, rate: Fraction) -> str:
    """That of a video's first frame, or nothing."""
    from engine.media.video import open_file

    with open_file(source) as file:
        holders = [file.metadata, *(stream.metadata for stream in file.streams)]
    found = (value for tags in holders for key, value in tags.items() if key.lower() == "timecode")
    timecode = next(filter(TIMECODE.fullmatch, found), "")
    return "" if ";" in timecode and round(rate) % 30 else timecode  # no other rate drops frames


def _dropped(rate: Fraction, drops: bool) -> int:
    """The frame numbers that nine minutes in ten leave out."""
    return round(rate) // 15 if drops and round(rate) % 30 == 0 else 0


def frames_in(timecode: str, rate: Fraction, drops: bool) -> int:
    hours, minutes, seconds, frames = map(int, re.split("[:;]", timecode))
    if max(minutes, seconds) > 59 or frames >= round(rate):
        raise ValueError(f"{timecode} is not a timecode at {float(rate):.5g} frames a second")
    minutes += 60 * hours
    counted = (60 * minutes + seconds) * round(rate) + frames
    return counted - _dropped(rate, drops) * (minutes - minutes // 10)


def advanced(timecode: str, frames: int, rate: Fraction) -> str:
    drops, whole = ";" in timecode, round(rate)
    count = frames_in(timecode, rate, drops) + frames
    if dropped := _dropped(rate, drops):
        tens, rest = divmod(count, 600 * whole - 9 * dropped)
        count += dropped * (9 * tens + max(rest - dropped, 0) // (60 * whole - dropped))
    seconds, frame = divmod(count, whole)
    time = f"{seconds // 3600 % 24:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{time}{';' if drops else ':'}{frame:02}"
