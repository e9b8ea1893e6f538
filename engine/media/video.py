"""Decoding video from a file, a stream or a camera."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from engine.errors import cause_of
from engine.machine import usable_cores
from engine.media.damage import DamageWatch, is_cut_off
from engine.media.deinterlace import deinterlaced
from engine.media.frame import (
    UNSPECIFIED,
    ColorCoding,
    Frame,
    MediaError,
    Orientation,
    Wants,
    check_size,
)
from engine.media.kinds import file_url
from engine.media.timeline import BROADCAST_FORMATS, BroadcastTimeline, Timeline, demuxed

_PLANAR = re.compile(r"yuvj?4(20|22|44)p(1[02]le)?")
_NOT_CONTENT = Disposition.attached_pic | Disposition.timed_thumbnails
_FULL_RANGE = 2
_MOST_THREADS = 8  # more only hold more frames
# swscale's quick path makes every picture a level darker.
_EXACT = Interpolation.POINT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_MOST_REORDERED = 17  # frames
_WHOLE_SECONDS = 0.5  # before the frame that is sought, none is skipped
_MISSING_TAIL_SECONDS = 0.5  # headers round their durations


@contextmanager
def media_errors(name: str | Path) -> Iterator[None]:
    try:
        yield
    except av.InvalidDataError:
        raise MediaError(f"{name}: damaged, cut off, or not a video") from None
    except av.ExitError:
        raise MediaError(f"{name}: no answer in time") from None
    except (av.FFmpegError, OSError) as error:
        # FFmpeg's own text holds the whole URL, password and all.
        raise MediaError(f"{name}: {cause_of(error)}") from None


def open_file(path: Path) -> InputContainer:
    with media_errors(path):
        return av.open(file_url(path), metadata_errors="ignore")


def main_stream(container: InputContainer, name: str | Path) -> av.VideoStream:
    streams = [s for s in container.streams.video if not s.disposition & _NOT_CONTENT]
    if not streams:
        raise MediaError(f"{name}: it has no video")
    best = container.streams.best("video")
    if container.format.name == "hls":  # variants of one picture
        best = max(streams, key=lambda stream: stream.width * stream.height)
    stream = next((stream for stream in streams if stream is best), streams[0])
    if stream.codec_context is None:
        raise MediaError(f"{name}: FFmpeg has no decoder for its video")
    return stream


def open_timeline(container: InputContainer, video: av.VideoStream, path: Path | None) -> Timeline:
    if path and container.format.name in BROADCAST_FORMATS:
        with media_errors(path):
            return BroadcastTimeline(open_file(path), video)
    return Timeline(container, video, live=not (path or container.duration))


def plane_arrays(frame: av.VideoFrame, dtype: type[np.generic]) -> tuple[NDArray[Any], ...]:
    """Views of a planar frame's memory."""
    size = dtype(0).nbytes
    return tuple(
        np.ndarray(
            (plane.height, plane.width), dtype, memoryview(plane), 0, (plane.line_size, size)
        )
        for plane in frame.planes
    )


class _Timing(NamedTuple):
    pts: int
    duration: int
    damaged: bool


class VideoReader:
    def __init__(
        self,
        container: InputContainer,
        wants: Wants,
        name: str,
        path: Path | None = None,
        coding: ColorCoding | None = None,
    ) -> None:
        """`coding` is for frames that name none themselves, as a camera's raw frames do not."""
        self._container, self._wants, self.name = container, wants, name
        self._path, self._label = path, path or name
        self._untagged_coding = coding
        self._reformatter, self._interleaver = VideoReformatter(), VideoReformatter()
        try:
            stream = self._stream = main_stream(container, self._label)
            check_size(self._label, stream.width, stream.height, wants.longest_side)
            if path and is_cut_off(container, path):
                raise MediaError(f"{path}: cut off; the end of the file is missing")
            self._timeline = open_timeline(container, stream, path)
        except MediaError:
            container.close()
            raise
        self._decoder: Any = stream.codec_context
        if {key.lower(): value for key, value in stream.metadata.items()}.get("alpha_mode") == "1":
            # FFmpeg's own VP8 and VP9 decoders drop the alpha channel.
            library = "libvpx-vp9" if self._decoder.name == "vp9" else "libvpx"
            self._decoder = av.CodecContext.create(library, "r")
        # Frame threads each hold a frame back, which a live source would show as delay.
        # Theora's race with each other, and now and then give wrong pixels.
        in_frames = (container.duration or path) and self._decoder.name != "theora"
        self._decoder.thread_type = "AUTO" if in_frames else "SLICE"
        self._decoder.thread_count = min(usable_cores() + 1, _MOST_THREADS)
        self.rate = stream.guessed_rate or stream.average_rate or Fraction(30)
        self._time_base = stream.time_base or Fraction(1, 90000)
        self.start, self.duration = self._timeline.start, self._timeline.duration
        self.count = stream.frames or round((self.duration or 0) * self.rate)
        self.size, self.paged = (stream.width, stream.height), False
        self._codec = stream.codec_context.codec.canonical_name, stream.profile or ""
        self._broadcast = bool(path) and container.format.name in BROADCAST_FORMATS
        self._read_before = False
        self._wanted_from: float | None = None

    def frames(self, start: float | None = None) -> Iterator[Frame]:
        """Every frame, or those from `start` seconds into the video; past its end, the last."""
        with media_errors(self._label):
            timed = self._from_key_frame(start or 0, self.start + (start or 0) - _WHOLE_SECONDS)
            for first in timed:
                pts, length, _ = first[1]
                if not start or (pts + length / 2) * self._time_base >= self.start + start:
                    break
            index = round((pts * self._time_base - self.start) * self.rate) if start else 0
            for number, (decoded, timing) in enumerate(chain([first], timed), index):
                yield self._frame(decoded, number, timing, counted=not start)

    def approach(self, time: float) -> Iterator[tuple[float, Callable[[], Frame]]]:
        """From the key frame before a time on: each frame's time, and a call that converts it.

        Frames well before that time are left out, unless a later one depends on them.
        """
        with media_errors(self._label):
            for decoded, timing in self._from_key_frame(time - self.start, time - _WHOLE_SECONDS):
                shown_at = float(timing.pts * self._time_base)
                yield shown_at, partial(self._frame, decoded, 0, timing, counted=False)

    def _from_key_frame(
        self, start: float, wanted_from: float
    ) -> Iterator[tuple[av.VideoFrame, _Timing]]:
        if self._read_before or start > 0:
            self._timeline.seek(self._container, self._stream, self.start + max(start, 0))
            self._decoder.flush_buffers()
        self._read_before = True
        self._wanted_from = wanted_from if start > 0 else None
        self._decoder.skip_frame = "DEFAULT"
        return deinterlaced(self._timed())

    def _timed(self) -> Iterator[tuple[av.VideoFrame, _Timing]]:
        """At least one frame, each with a timestamp that rises, and a duration."""
        step, pts = max(round(1 / (self.rate * self._time_base)), 1), None
        watch = DamageWatch()
        for decoded, stamp in self._with_repeats(watch):
            if stamp is None:
                pts = 0 if pts is None else pts + step
            elif pts is not None and stamp <= pts:
                # In a broadcast the clock is mended already, so a stamp was wrong: catch up.
                pts += max(step // 2, 1) if self._broadcast else step
            else:
                pts = stamp
            yield decoded, _Timing(pts, decoded.duration or step, watch.is_damaged(decoded))
        if pts is None:
            raise MediaError(f"{self._label}: it has no frames that can be decoded")

    def _with_repeats(self, watch: DamageWatch) -> Iterator[tuple[av.VideoFrame, int | None]]:
        """Theora stores an unchanged frame as an empty packet, for which FFmpeg gives nothing."""
        repeats, last = deque[int](), None
        for decoded, stamp in self._decoded(repeats, watch):
            while repeats and stamp is not None and repeats[0] < stamp:
                repeat = repeats.popleft()
                if last:
                    yield last, repeat
            last = decoded
            yield decoded, stamp
        yield from ((last, repeat) for repeat in repeats if last)

    def _packets(self) -> "Iterator[av.Packet[Any]]":
        """The one place that demuxes, so that a stream's reader can do it ahead of time."""
        return demuxed(self._container)

    def _decoded(
        self, repeats: deque[int], watch: DamageWatch
    ) -> Iterator[tuple[av.VideoFrame, int | None]]:
        # These store no presentation times, so the nth frame shown has the nth packet's time.
        by_turn = self._container.format.name in ("avi", "asf")
        # A broadcast or a live source mends itself at its next key frame. Other files are whole.
        strict = self._path and not self._broadcast
        end, turns = 0.0, deque[int | None]()
        held: list[av.VideoFrame] | None = [] if by_turn and self._wanted_from is not None else None
        for packet in self._packets():
            shift = self._timeline.place(packet)
            if packet.pts is not None and packet.time_base:
                end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is not self._stream:
                continue
            # Only PyAV's closing packet, which has no buffer, may drain the decoder.
            if not packet.size and packet.buffer_ptr:
                if self._decoder.name == "theora" and packet.pts is not None:
                    repeats.append(packet.pts)
                continue
            if by_turn and packet.size:
                turns.append(packet.dts)
                packet.pts = packet.pts if held is None else packet.dts
            if self._wanted_from is not None and not by_turn:
                early = packet.pts is not None and packet.pts * self._time_base < self._wanted_from
                self._decoder.skip_frame = "NONREF" if early else "DEFAULT"
            watch.see(packet, shift)
            if self._path and not packet.size and self._container.format.name == "mpegts":
                watch.check_end(self._path)
            try:
                frames = self._decoder.decode(packet if packet.size else None)
            except av.FFmpegError:
                if strict:
                    raise
                watch.note_loss(packet)
                continue
            if strict and (packet.is_corrupt or any(frame.is_corrupt for frame in frames)):
                raise MediaError(f"{self._path}: damaged or cut off near {end:.1f} s")
            if held is not None:
                held += frames
                if len(held) <= _MOST_REORDERED and packet.size:
                    continue
                frames, held = held, None
                _skip_undecodable(turns, frames)
            yield from ((frame, turns.popleft() if turns else frame.pts) for frame in frames)
        promised = self.duration or 0
        if strict and 0 < end < promised - _MISSING_TAIL_SECONDS - 1 / self.rate:
            raise MediaError(f"{self._path}: cut off at {end:.1f} s of {promised:.1f} s")

    def _frame(self, decoded: av.VideoFrame, index: int, timing: _Timing, counted: bool) -> Frame:
        check_size(self._label, decoded.width, decoded.height, self._wants.longest_side)
        coding, turn = _coding(decoded, self._untagged_coding), _orientation(decoded)
        has_alpha = any(component.is_alpha for component in decoded.format.components)
        if coding.hdr and not _PLANAR.fullmatch(decoded.format.name):
            decoded = self._reformatter.reformat(decoded, format="yuv444p12le")
        bits = decoded.format.components[0].bits
        if (self._wants.yuv or coding.hdr) and _PLANAR.fullmatch(decoded.format.name):
            planes = plane_arrays(decoded, np.uint8 if bits == 8 else np.uint16)
        else:
            planes = (self._upright_rgba(decoded, coding, turn),)
        size = (decoded.width, decoded.height)
        aspect = Fraction(self._stream.sample_aspect_ratio or 1)
        time = float(timing.pts * self._time_base)
        return Frame(
            size[::-1] if turn.transpose else size,
            self._wants.stage(planes),
            self.name,
            index,
            time,
            timing.pts,
            timing.duration,
            self._time_base,
            clock_offset=self._timeline.clock_offset(time),
            damaged=timing.damaged,
            counted=counted,
            coding=coding,
            bits=bits,
            orientation=turn,
            pixel_aspect=1 / aspect if turn.transpose else aspect,
            has_alpha=has_alpha,
            stored=decoded if bits > 8 and not coding.hdr else None,
            codec=self._codec[0],
            codec_profile=self._codec[1],
        )

    def _upright_rgba(
        self, decoded: av.VideoFrame, coding: ColorCoding, turn: Orientation
    ) -> NDArray[np.uint8]:
        matrix = None if decoded.format.is_rgb else coding.plain_matrix
        # swscale's exact path has vector code only for planar RGB, so two steps are the quicker.
        by_planes = self._wants.exact and _PLANAR.fullmatch(decoded.format.name)
        rgb = self._reformatter.reformat(
            decoded,
            format="gbrp" if by_planes else "rgba",
            src_colorspace=matrix,
            src_color_range=_FULL_RANGE if coding.full_range else None,
            interpolation=_EXACT if self._wants.exact else None,
            threads=1,
        )
        rgba = self._interleaver.reformat(rgb, format="rgba", threads=1) if by_planes else rgb
        pixels = plane_arrays(rgba, np.uint32)[0]
        if any(turn):
            pixels = np.ascontiguousarray(turn.apply(pixels))
        return pixels[..., None].view(np.uint8)

    def close(self) -> None:
        self._container.close()
        self._timeline.close()
        vars(self).pop("_decoder", None)  # ends its threads now, whoever still holds the reader
        vars(self).pop("_stream", None)


def _skip_undecodable(turns: deque[int | None], first: list[av.VideoFrame]) -> None:
    """The packets just after a key frame may rest on what a seek left out, and give no frame."""
    stamps = sorted(frame.pts for frame in first if frame.pts is not None)
    second = stamps[1] if len(stamps) > 1 else math.inf
    while stamps and len(turns) > 1 and (turns[1] or 0) < second:
        turns.popleft()


def _coding(frame: av.VideoFrame, untagged: ColorCoding | None) -> ColorCoding:
    if frame.format.is_rgb or frame.format.has_palette:
        return ColorCoding()
    full = frame.color_range == _FULL_RANGE or frame.format.name.startswith("yuvj")
    coding = ColorCoding(frame.colorspace, frame.color_primaries, frame.color_trc, full)
    if coding.known_matrix:
        return coding
    if untagged:
        return untagged
    high_definition = frame.width >= 1280 or frame.height > 576
    guess = 9 if coding.hdr else 1 if high_definition else 6
    return coding._replace(matrix=guess, tagged=frame.colorspace != UNSPECIFIED)


def _orientation(frame: av.VideoFrame) -> Orientation:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return Orientation()
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return Orientation(False, a < 0, d < 0)
    return Orientation(True, c < 0, b < 0)
