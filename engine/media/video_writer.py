"""Encoding video on a thread of its own."""

import logging
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from math import inf
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.stream import Disposition
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

from engine.machine import usable_cores
from engine.media.audio import AudioCarrier, add_mixed_track
from engine.media.deep_video import DeepMerger
from engine.media.encoders import Encoding, choose_encoder, keeps_alpha, keeps_depth, takes_420
from engine.media.frame import UNSPECIFIED, ColorCoding, Frame, MediaError, list_times
from engine.media.kinds import file_url, video_format
from engine.media.mixing import Mixer
from engine.media.timecode import advanced, read_timecode
from engine.media.video import media_errors

log = logging.getLogger("engine")

MOST_ENCODER_THREADS = 20  # each holds frames, about 25 MB of them at 1080p
_FRAMES_QUEUED = 4
_CONSTANT_RATE = ("mxf", "ogv")
_SOUND_HELD_BACK = 2.0  # seconds, while it is not known where a part will end
_LIMITED, _FULL = 1, 2
# Half-second fragments, written at once, leave a playable file whenever the process dies.
_KILL_SAFE = {"flush_packets": "1", "cluster_time_limit": "500", "frag_duration": "500000"}
_KILL_SAFE |= {"movflags": "empty_moov+default_base_moof"}


@dataclass(frozen=True)
class VideoTarget:
    path: Path
    """The name that the user gave, which sets the container."""
    scratch: Path
    """Where the bytes go."""
    encoding: Encoding
    rate: Fraction
    hardware: bool = False
    source: Path | None = None
    """The video whose sound and timecode are carried over."""
    live: bool = False
    skipped: int | None = None
    """For a part of the source, the frames before it. A part starts at zero."""
    mixes: bool = False
    """The frames will bring a scene's sounds."""


class VideoWriter:
    """Takes RGBA, or if `yuv` is set Y, U and V in that coding, at the size of the first frame."""

    def __init__(
        self, target: VideoTarget, first: Frame, report: Callable[[str], None] = log.warning
    ) -> None:
        self._target, self._first, self._report = target, first, report
        self._kind = video_format(target.path) or ""
        self._coding = ColorCoding() if first.coding.hdr else first.coding
        self.yuv = self._coding if takes_420(target.encoding, self._kind, first) else None
        self.holds_alpha = keeps_alpha(target.encoding, self._kind, first)
        self._merger: DeepMerger | None = None
        self._time_base = 1 / target.rate if self._kind in _CONSTANT_RATE else first.time_base
        self._last_frame: av.VideoFrame | None = None
        self._reformatter = VideoReformatter()
        self._durations: dict[int, int] = {}
        self._last_pts: int | None = None
        self._sent = 0
        self._is_part = target.skipped is not None
        self._length = 0.0
        self._output: Any = None
        self._audio: AudioCarrier | None = None
        self._mixer = Mixer() if target.mixes and target.encoding.audio else None
        self._end, self._unheard = 0.0, False
        self._worker = ThreadPoolExecutor(1, "encode")
        self._pending: deque[Future[None]] = deque([self._worker.submit(self._open)])

    def _open(self) -> None:
        target, first, coding = self._target, self._first, self._coding
        encoder = choose_encoder(target.encoding, self._kind, first, target.hardware)
        if keeps_depth(target.encoding, self._kind, first):
            self._merger = DeepMerger(encoder.size, encoder.pixel_format)
        options = _KILL_SAFE if target.live else {"movflags": "faststart"}
        self._output = av.open(file_url(target.scratch), "w", self._kind, container_options=options)
        settings = encoder.options
        if target.live and encoder.name == "libx264":
            settings = settings | {"tune": "zerolatency"}
        try:
            stream = self._stream = self._output.add_stream(encoder.name, target.rate, settings)
        except ValueError:
            raise MediaError(f"{target.path}: this container cannot hold {encoder.name}") from None
        codec = stream.codec_context
        codec.width, codec.height = encoder.size
        codec.pix_fmt = encoder.pixel_format
        codec.time_base = stream.time_base = self._time_base
        codec.sample_aspect_ratio = first.pixel_aspect
        # With no tag, every player guesses for the output what it guessed for the input.
        codec.colorspace = coding.matrix if coding.tagged else UNSPECIFIED
        codec.color_primaries, codec.color_trc = coding.primaries, coding.transfer
        codec.color_range = _FULL if coding.full_range else _LIMITED
        if self._kind in ("avi", "asf"):
            codec.max_b_frames = 0  # these store no presentation times
        if encoder.name == "libx264":  # to the others this number means something else
            codec.thread_count = min(3 * usable_cores() // 2, MOST_ENCODER_THREADS)
        codec.thread_type = "SLICE" if target.live else "AUTO"
        if encoder.name.startswith(("libx265", "hevc")) and self._kind in ("mp4", "mov"):
            codec.codec_tag = "hvc1"  # Apple's players refuse FFmpeg's default tag
        stream.disposition = Disposition.default.value
        if target.source and (timecode := read_timecode(target.source, target.rate)):
            with suppress(ValueError):  # it counts at another rate than the pictures
                moved = target.skipped and advanced(timecode, target.skipped, target.rate)
                self._output.metadata["timecode"] = moved or timecode
        if target.source and target.encoding.audio:
            origin = first.time if self._is_part else None
            self._audio = AudioCarrier(target.source, self._output, origin, self._mixer)
        if self._mixer and not self._mixer.encoder:
            add_mixed_track(self._output, self._mixer)
        try:
            self._output.start_encoding()
        except (av.error.ArgumentError, av.error.PatchWelcomeError):
            if self._kind != "mxf":
                raise
            kind = f"{encoder.name} at {float(target.rate):g} frames a second"
            raise MediaError(f"{target.path}: MXF cannot hold {kind}; name a MOV") from None

    def write(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None:
        """Queue a picture with the timestamp of `timing`. This waits while the queue is full."""
        timing = replace(timing, planes=(), pts=timing.pts - self._first.pts * self._is_part)
        self._length = timing.time + timing.length - self._first.time
        self._pending.append(self._worker.submit(self._encode, planes, timing))
        self._wait(_FRAMES_QUEUED)

    def _wait(self, until_left: int) -> None:
        with media_errors(f"cannot write {self._target.path}"):
            while len(self._pending) > until_left or (self._pending and self._pending[0].done()):
                self._pending.popleft().result()

    def _encode(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None:
        self._hear(timing)
        codec = self._stream.codec_context
        mergeable = timing.stored and timing.untouched is not None and timing.coding == self._coding
        if self._merger and mergeable:
            frame = self._merger.merge(planes[0], timing)
        elif len(planes) == 1:
            pixels = planes[0]
            if pixels.shape[:2] != (codec.height, codec.width):
                more = codec.height - pixels.shape[0], codec.width - pixels.shape[1], 0
                pixels = np.pad(pixels, [(0, count) for count in more], "edge")
            frame = self._reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(pixels, "rgba"),
                format=codec.pix_fmt,
                interpolation=Interpolation.AREA,
                dst_colorspace=self._coding.plain_matrix,
                dst_color_range=codec.color_range,
                threads=1,
            )
        else:
            frame = av.VideoFrame.from_dlpack(tuple(planes), "yuv420p")
        frame.colorspace, frame.color_range = codec.colorspace, codec.color_range
        if self._kind not in _CONSTANT_RATE:
            self._send(frame, timing.pts, timing.duration)
            return
        slot = round(timing.pts * timing.time_base / self._time_base)
        for empty in range(0 if self._last_pts is None else self._last_pts + 1, slot):
            self._send(self._last_frame or frame, empty, 1)
        if self._last_pts is None or slot >= self._last_pts:  # any later, it would trail its sound
            self._send(frame, slot, 1)
        self._last_frame = frame

    def _hear(self, timing: Frame) -> None:
        time = float(timing.pts * timing.time_base)
        self._end = time + timing.length
        if self._mixer:
            self._mixer.follow(timing.cues, time)
        elif timing.cues and self._target.encoding.audio and not self._unheard:
            self._unheard = True
            self._report("a sound is left out, since the scene had no SoundNode at the first frame")

    def _send(self, frame: av.VideoFrame, pts: int, duration: int) -> None:
        pts = pts if self._last_pts is None else max(pts, self._last_pts + 1)
        frame.pts = self._last_pts = pts
        frame.time_base = self._time_base
        self._durations[pts] = duration
        self._sent += 1
        self._mux(self._stream.encode(frame))

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            # Without its own duration, the last frame of a variable-rate video changes length.
            packet.duration = self._durations.pop(packet.pts, 0)
            if self._audio or self._mixer:
                reached = float(packet.pts * packet.time_base) - _SOUND_HELD_BACK * self._is_part
                if self._audio:
                    self._audio.carry_until(reached)
                if self._mixer:
                    self._mixer.mix_until(reached)
            self._output.mux(packet)

    def _finish(self) -> None:
        packets = self._stream.encode(None)
        if len(packets) == self._sent < 3:  # for so few frames, x265 leaves these unset
            for packet in packets:
                packet.dts = packet.pts
        self._mux(packets)
        if self._audio and (lost := self._audio.finish(self._length if self._is_part else inf)):
            self._report(f"the sound is missing {list_times(lost)}")
        if self._mixer:
            self._mixer.finish(self._end)
        self._output.close()

    def finish(self) -> None:
        """Write what is queued and complete the file."""
        self._pending.append(self._worker.submit(self._finish))
        self._wait(0)

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)
        if self._audio:
            self._audio.close()
        if self._output is not None:
            with suppress(av.FFmpegError, OSError):
                self._output.close()
