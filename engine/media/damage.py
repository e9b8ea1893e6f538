"""Telling that a video file is cut off, and which of its frames are damaged."""

import os
import re
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer

from engine.media.frame import MediaError

_SYNC_BYTE = 0x47
_PACKET_STRIDES = {188: 188, 192: 188, 204: 204}  # and the bytes from the last sync byte to the end
_PACKETS_CHECKED = 5
_LONGEST_GROUP = 300  # frames
_NEARBY_BYTES = 8 << 20
_FRAME_START = re.compile(
    rb"\x47([\x40-\x5f].)(?:[\x10-\x1f]|[\x30-\x3f].{1,180}?)\0\0\x01\xe0", re.DOTALL
)
_SEGMENT = 0x18538067


def is_cut_off(container: InputContainer, path: Path) -> bool:
    """Whether the file's structure runs past its end."""
    size = path.stat().st_size
    indexes = (stream.index_entries for stream in container.streams)
    if any(len(entries) and entries[-1].pos + entries[-1].size > size for entries in indexes):
        return True
    with path.open("rb") as file:
        if container.format.name == "mpegts":
            return _ends_inside_a_packet(file, size)
        return container.format.name.startswith("matroska") and _ends_inside_an_element(file, size)


def _ends_inside_a_packet(file: IO[bytes], size: int) -> bool:
    file.seek(max(size - max(_PACKET_STRIDES) * (_PACKETS_CHECKED + 1), 0))
    backwards = file.read()[::-1]
    whole = [
        last + 1 == expected
        for stride, expected in _PACKET_STRIDES.items()
        for last in range(stride)
        if backwards[last::stride].startswith(bytes([_SYNC_BYTE]) * _PACKETS_CHECKED)
    ]
    return bool(whole) and not any(whole)


def _ends_inside_an_element(file: IO[bytes], size: int) -> bool:
    """A live recording leaves the sizes of its outer elements open, so those are entered."""
    while file.tell() < size:
        numbers = []
        for _ in ("id", "size"):
            first = file.read(1)
            if first == b"\0":  # padding
                return False
            length = 9 - int.from_bytes(first).bit_length()
            data = first + file.read(length - 1)
            if len(data) < length:
                return True
            numbers.append(int.from_bytes(data))
        marker = 1 << 7 * length
        if numbers[1] != 2 * marker - 1:
            file.seek(numbers[1] - marker, os.SEEK_CUR)
            if numbers[0] == _SEGMENT:
                break
    return file.tell() > size


def _ends_with_stuffing(path: Path, packet: "av.Packet[Any]") -> bool:
    """A transport stream fills up a frame's last packet, unless it happens to fit exactly."""
    high, low = divmod(packet.stream.id, 256)
    header = re.escape(bytes([_SYNC_BYTE, high, low])) + rb"[\x30-\x3f](\x00|.\x00)"
    with path.open("rb") as file:
        file.seek(packet.pos or 0)
        return bool(re.search(header, file.read(2 * packet.size + 2**16), re.DOTALL))


def _has_other_video(path: Path, first: int, last: int) -> bool:
    """Whether video lies before or after these bytes in a stream that does not run alongside."""
    with path.open("rb") as file:

        def streams(start: int, end: int) -> set[bytes]:
            file.seek(start := max(start, 0))
            found = Counter(_FRAME_START.findall(file.read(end - start)))
            return {number for number, count in found.items() if count > 2}  # one may be chance

        earlier, later = streams(first - _NEARBY_BYTES, first), streams(last, last + _NEARBY_BYTES)
        return bool(
            (earlier and earlier - streams(first, first + _NEARBY_BYTES))
            or (later and later - streams(last - _NEARBY_BYTES, last))
        )


class DamageWatch:
    """A frame is damaged from a lost packet until the next key frame."""

    def __init__(self) -> None:
        self._recent: deque[tuple[av.Packet[Any], float]] = deque(maxlen=2)
        self._losses: deque[tuple[int, int]] = deque()
        self._last_loss: int | None = None
        self._first_byte: int | None = None
        self._last_byte = 0
        self._group: list[av.Packet[Any]] = []

    def see(self, packet: "av.Packet[Any]", shift: float) -> None:
        """Take each packet in turn, with the seconds by which the timeline moved it."""
        # FFmpeg's parsers put the mark one packet early.
        if len(self._recent) == 2 and self._recent[0][0].is_corrupt:
            (marked, old_shift), (suspect, _) = self._recent
            unbroken = (packet.dts or 0) - (marked.dts or 0) < 2.5 * (marked.duration or 0)
            # Joining two files breaks their packet counters, and harms nothing.
            if not (packet.is_keyframe and (unbroken or shift != old_shift)):
                self.note_loss(suspect)
        self._recent.append((packet, shift))
        if packet.pos is not None:
            self._first_byte, self._last_byte = self._first_byte or packet.pos, packet.pos
        if packet.is_keyframe or len(self._group) > _LONGEST_GROUP:
            self._group = []
        if packet.size and (packet.is_keyframe or self._group):
            self._group.append(packet)

    def check_end(self, path: Path) -> None:
        """For a transport stream, once all its packets have been seen."""
        if self._first_byte and _has_other_video(path, self._first_byte, self._last_byte):
            raise MediaError(f"{path}: it joins different programmes; render the parts one by one")
        # Nothing marks a last frame that is cut short, and a threaded decoder may not say so.
        if not self._group or _ends_with_stuffing(path, last := self._group[-1]):
            return
        decoder: Any = av.CodecContext.create(last.stream.codec_context.name, "r")
        decoder.thread_count, decoder.extradata = 1, last.stream.codec_context.extradata
        whole = False
        with suppress(av.FFmpegError):
            for packet in (*self._group, None):
                whole |= any(f.pts == last.pts and not f.is_corrupt for f in decoder.decode(packet))
        if not whole:
            self.note_loss(last)

    def note_loss(self, packet: "av.Packet[Any]") -> None:
        if stamps := [stamp for stamp in (packet.dts, packet.pts) if stamp is not None]:
            self._losses.append((min(stamps), max(stamps)))

    def is_damaged(self, frame: av.VideoFrame) -> bool:
        """Ask for each frame in turn."""
        pts, mended = frame.pts or 0, frame.key_frame
        if mended and self._last_loss is not None and pts > self._last_loss:
            self._last_loss = None
        while self._losses and self._losses[0][0] <= pts:
            self._last_loss = self._losses.popleft()[1]
        if frame.is_corrupt:
            self._last_loss = pts
        return self._last_loss is not None
