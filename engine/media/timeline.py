"""From a file's own clock to one timeline, which its pictures and its sound both go through."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags

BROADCAST_FORMATS = ("mpegts", "mpeg")
"""These are joined end to end and lose packets, and their headers hold no index or length."""
_LONGEST_PAUSE = 10.0  # seconds with nothing in any stream; more is a jump of the clock
_SPARE_SOUND = 0.1  # encoders pad both ends of a track; so much is cut, to keep the picture even
_STREAMS_APART = 2.0  # how far one stream may trail another in the file
_BYTES_READ_FOR_DURATION = 8 << 20


def demuxed(container: InputContainer, *streams: Any) -> "Iterator[av.Packet[Any]]":
    """PyAV may trip, after the last packet, over a stream that appeared midway."""
    with suppress(IndexError):
        yield from container.demux(*streams)


def _drop_wild_pts(packet: "av.Packet[Any]") -> None:
    """No checksum guards a broadcast's stamps, and one far ahead would hold up all the rest."""
    stamped = packet.pts is not None and packet.dts is not None
    lead = ((packet.pts or 0) - (packet.dts or 0)) * float(packet.time_base or 0)
    if stamped and abs(lead) > _LONGEST_PAUSE:
        packet.pts = None


class Timeline:
    """For a file with one clock. One that starts late, as at the time of day, starts from zero."""

    def __init__(self, container: InputContainer, video: av.VideoStream, live: bool) -> None:
        first = (container.start_time or 0) / av.time_base
        picture = float((video.start_time or 0) * (video.time_base or 0))
        any_start = Flags.ts_discont in Flags(container.format.flags)
        self._origin = 0.0
        if not live and (any_start or first > _LONGEST_PAUSE):
            self._origin = first if picture - first > _SPARE_SOUND else picture
        self.start = picture - self._origin
        """The first picture's time."""
        self.duration = container.duration / av.time_base if container.duration else None
        if self.duration and not any_start and self.duration > self._origin:
            self.duration -= self._origin  # these headers count from the clock's zero

    def place(self, packet: "av.Packet[Any]") -> float:
        """Restamp a packet, and say by how many seconds. Each stream's must come in order."""
        if (shift := self._shift(packet)) and packet.time_base:
            ticks = round(shift / packet.time_base)
            packet.pts = None if packet.pts is None else packet.pts + ticks
            packet.dts = None if packet.dts is None else packet.dts + ticks
        return shift

    def _shift(self, packet: "av.Packet[Any]") -> float:
        return -self._origin

    def clock_offset(self, time: float) -> float:
        """From a picture's time to its stamp in the file, as if that clock never went back."""
        return self._origin

    def seek(self, container: InputContainer, video: av.VideoStream, time: float) -> None:
        """Go to a key frame at or before this time."""
        container.seek(round((time + self._origin) / (video.time_base or 1)), stream=video)

    def close(self) -> None:
        pass


@dataclass
class _Take:
    """A stretch recorded on one clock. Times are that clock's, by stream."""

    opened: float
    """How many seconds had been read when it began."""
    firsts: dict[int, float] = field(default_factory=dict)
    ends: dict[int, float] = field(default_factory=dict)
    shift: float | None = None


@dataclass
class _Track:
    takes: list[tuple[int, int]] = field(default_factory=list)
    """The byte at which it enters each take, and that take's number."""
    position: int = -1
    dts: float = 0.0
    stamp: float = 0.0
    """The last dts that the file gave. FFmpeg guesses the rest, wrongly if the rate changes."""
    length: float = 0.0
    seconds_read: float = 0.0
    placed_until: float = 0.0


class BroadcastTimeline(Timeline):
    """For a file whose clock may jump. Each take follows the last, with its streams in step.

    Where a take goes depends on all its streams, so a second demuxer reads a little ahead.
    """

    def __init__(self, scout: InputContainer, video: av.VideoStream) -> None:
        super().__init__(scout, video, live=False)
        self._scout, self._video = scout, video.index
        streams: list[Any] = [scout.streams[video.index], *scout.streams.audio]
        self._packets = demuxed(scout, *streams)
        self._tracks = {stream.index: _Track() for stream in streams}
        self._takes, self._placed = [_Take(0.0)], 0
        self._seconds_read, self._ended = 0.0, False
        self._key_frames: list[tuple[_Take, float, int]] = []
        self._offsets: list[tuple[float, float]] = []
        self._shifts: dict[int, float] = {}
        small = (scout.size or 0) <= _BYTES_READ_FOR_DURATION
        while not self._ended and (small or not self._offsets):
            self._read()
        self.start = self._offsets[0][0] if self._offsets else 0.0
        if self._ended:  # otherwise it stays FFmpeg's, which takes no account of jumps
            ends = (end + self._shift_of(t) for t in self._takes for end in t.ends.values())
            self.duration = max(ends, default=None)

    def _shift(self, packet: "av.Packet[Any]") -> float:
        _drop_wild_pts(packet)
        index = packet.stream.index
        if packet.pos is not None and (track := self._tracks.get(index)):
            while track.position < packet.pos and not self._ended:
                self._read()
            if track.takes:
                entry = max(bisect_right(track.takes, packet.pos, key=itemgetter(0)) - 1, 0)
                self._shifts[index] = self._shift_of(self._takes[track.takes[entry][1]])
        return self._shifts.get(index, self._takes[0].shift or 0.0)

    def _shift_of(self, take: _Take) -> float:
        while take.shift is None:
            self._read()
        return take.shift

    def clock_offset(self, time: float) -> float:
        entry = bisect_right(self._offsets, time + 1e-4, key=itemgetter(0))
        return self._offsets[max(entry - 1, 0)][1] if self._offsets else 0.0

    def seek(self, container: InputContainer, video: av.VideoStream, time: float) -> None:
        def time_of(key_frame: tuple[_Take, float, int]) -> float:
            return self._shift_of(key_frame[0]) + key_frame[1]

        known = self._key_frames
        while not self._ended and not (known and time_of(known[-1]) > time):
            self._read()
        entry = bisect_right(known, time, key=time_of) - 1
        container.seek(known[entry][2] if entry > 0 else 0, unsupported_byte_offset=True)

    def _read(self) -> None:
        packet = next(self._packets, None)
        if packet is None:
            self._ended = True
        elif packet.dts is not None and packet.time_base:
            _drop_wild_pts(packet)
            self._note(packet, float(packet.time_base))
        for take in self._takes[self._placed :]:
            if not self._ended and self._seconds_read < take.opened + 2 * _STREAMS_APART:
                break
            self._place_take(take)

    def _note(self, packet: Any, tick: float) -> None:
        index = packet.stream.index
        track, dts = self._tracks[index], packet.dts * tick
        if packet.pos is not None:
            number = self._take_for(track, dts, index == self._video)
            if not track.takes or number != track.takes[-1][1]:
                track.takes.append((packet.pos, number))
            track.position, track.stamp = packet.pos, dts
        if not track.takes:
            return
        take = self._takes[track.takes[-1][1]]
        pts = dts if packet.pts is None else packet.pts * tick
        track.length = (packet.duration or 0) * tick or track.length or 1 / 30
        track.dts, track.seconds_read = dts, track.seconds_read + track.length
        self._seconds_read = max(self._seconds_read, track.seconds_read)
        take.firsts[index] = min(take.firsts.get(index, pts), pts)
        take.ends[index] = max(take.ends.get(index, pts), pts + track.length)
        if index == self._video and packet.is_keyframe and packet.pos is not None:
            self._key_frames.append((take, pts, packet.pos))

    def _take_for(self, track: _Track, dts: float, is_video: bool) -> int:
        newest = len(self._takes) - 1
        take, gap = self._takes[newest], dts - track.dts - track.length
        if track.takes and track.takes[-1][1] != newest:  # another stream has jumped already
            trailing = self._seconds_read < take.opened + _STREAMS_APART
            return track.takes[-1][1] if trailing and abs(gap) < _SPARE_SOUND else newest
        sound_went_back = dts <= track.stamp and gap < -_SPARE_SOUND
        went_back = track.takes and (dts < track.dts if is_video else sound_went_back)
        if went_back or dts > max(take.ends.values(), default=dts) + _LONGEST_PAUSE:
            self._takes.append(_Take(self._seconds_read))
        return len(self._takes) - 1

    def _place_take(self, take: _Take) -> None:
        if self._placed:
            before = self._takes[self._placed - 1]
            for index, end in before.ends.items():
                self._tracks[index].placed_until = end + (before.shift or 0.0)
        least = {i: self._tracks[i].placed_until - first for i, first in take.firsts.items()}
        take.shift = max(least.values(), default=0.0)
        if self._video in least:
            if take.shift - least[self._video] <= _SPARE_SOUND:
                take.shift = least[self._video]
            reached = self._tracks[self._video].placed_until
            first = take.firsts[self._video]
            stamp = max(first, reached + self._offsets[-1][1]) if self._offsets else first
            self._offsets.append((first + take.shift, stamp - first - take.shift))
        self._placed += 1

    def close(self) -> None:
        self._scout.close()
