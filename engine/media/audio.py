"""Carrying a file's sound into a new one, with a scene's sounds mixed in."""

import logging
import math
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.stream import Discard, Disposition
from numpy.typing import NDArray

from engine.media.frame import MediaError
from engine.media.mixing import Mixer
from engine.media.sounds import RATE
from engine.media.timeline import BROADCAST_FORMATS, demuxed
from engine.media.video import main_stream, media_errors, open_file, open_timeline

log = logging.getLogger("engine")

_ENCODERS = {"webm": "libopus", "ogv": "libopus", "vob": "mp2", "avi": "libmp3lame"}
_ENCODERS |= {"mxf": "pcm_s24le"}
# FFmpeg accepts more in these, but then aborts, loses the timing or leaves players silent.
_COPIED = {
    "mp4": ("aac", "mp3", "ac3", "eac3", "alac", "flac", "opus"),
    "mov": (
        "aac",
        "mp3",
        "ac3",
        "eac3",
        "alac",
        "pcm_s16",
        "pcm_s24",
        "pcm_s32",
        "pcm_f",
        "pcm_u8",
    ),
    "3gp": ("aac", "amr"),
    "asf": ("wmav", "mp3"),
    "avi": ("mp2", "mp3", "pcm_s16le", "pcm_u8"),
    "flv": ("aac",),
    "mpegts": ("aac", "mp2", "mp3", "ac3", "eac3"),
    "vob": ("mp2", "ac3"),
    "ogv": ("vorbis", "opus"),
    "mxf": ("pcm_s16le", "pcm_s24le"),
}
_UNSTAMPED = ("avi", "mxf", "ogv")  # these lay sound end to end, from zero
_WITH_EDIT_LISTS = ("mp4", "mov", "3gp")
_PRE_ROLL = 0.08  # seconds that a decoder needs before its sound is right
_RUN_UP = 2.0  # seconds that are decoded before a part, enough for the longest packets
_TRACKS_APART = 5.0  # how far one track may trail another in the file
_LOSSLESS = ("pcm_s16", "pcm_s24", "pcm_s32", "pcm_f32", "flac", "alac")
_JITTER = 0.03  # seconds by which stamps wander though no sound is missing
_LONGEST_SILENCE = 3600  # seconds; a longer gap is a wrong stamp
_PACKETS_A_SAMPLE = 16
_BITS_A_CHANNEL = 96_000


class AudioCarrier:
    """Copies each audio track where the container allows, and encodes it where not.

    A part, which has an `origin`, is always encoded: only so can it be cut to the sample. So is
    the track that a player would choose, if there is a `mixer` for it to go through.
    """

    def __init__(
        self,
        source: Path,
        output: OutputContainer,
        origin: float | None = None,
        mixer: Mixer | None = None,
    ) -> None:
        self._source, self._origin = source, origin
        with ExitStack() as stack:
            file = stack.enter_context(open_file(source))
            tracks = [track for track in file.streams.audio if track.codec_context is not None]
            if skipped := len(file.streams.audio) - len(tracks):
                if not tracks:
                    raise MediaError(f"{source}: FFmpeg cannot read its audio; add --no-audio")
                log.warning("%s: left out %d audio tracks that FFmpeg cannot read", source, skipped)
            self._timeline = open_timeline(file, main_stream(file, source), source)
            stack.callback(self._timeline.close)
            copied = {track.index for track in tracks if _fits(track, output) and origin is None}
            main = mixer and max(tracks, key=_is_default, default=None)
            copied -= {main.index} if main else set()
            if copied and (
                file.format.name in BROADCAST_FORMATS or output.format.name in _UNSTAMPED
            ):
                copied -= self._uneven(copied, output.format.name in _UNSTAMPED)
            self._tracks = {
                track.index: _Copied(track, output)
                if track.index in copied
                else _Encoded(track, output, origin, mixer if track is main else None)
                for track in tracks
            }
            self._packets = self._placed(file, set(self._tracks))
            self._reached = float("-inf")
            self._opened = stack.pop_all()

    def _placed(self, file: InputContainer, wanted: set[int]) -> "Iterator[av.Packet[Any]]":
        for stream in file.streams:
            if stream.index not in wanted:
                stream.discard = Discard.all
        with media_errors(self._source):
            for packet in demuxed(file, *(file.streams[i] for i in wanted)) if wanted else ():
                self._timeline.place(packet)
                yield packet

    def _uneven(self, indexes: set[int], from_zero: bool) -> set[int]:
        """Tracks with gaps, or whose format changes. Copied, they would drift or break."""
        uneven: set[int] = set()
        ends: dict[int, float] = dict.fromkeys(indexes, 0.0) if from_zero else {}
        layouts: dict[int, set[tuple[int, str]]] = {}
        counts = dict.fromkeys(indexes, 0)
        with open_file(self._source) as file:
            for packet in self._placed(file, indexes):
                index, (start, end) = packet.stream.index, _span(packet)
                if index in uneven or start is None or end <= 0:
                    continue
                # Lengths are added up, since small gaps add up too.
                expected = ends.get(index, start)
                ends[index] = expected + end - start
                if abs(start - expected) > _JITTER:
                    uneven.add(index)
                if counts[index] % _PACKETS_A_SAMPLE == 0:
                    try:
                        found = {(each.sample_rate, each.layout.name) for each in packet.decode()}
                    except av.FFmpegError:
                        uneven.add(index)
                        continue
                    if found and layouts.setdefault(index, found) != found:
                        uneven.add(index)
                counts[index] += 1
                if uneven == indexes:
                    break
        return uneven

    def carry_until(self, seconds: float) -> None:
        """Keep level with the video, so that the muxer has little to hold."""
        while self._reached <= seconds and (packet := next(self._packets, None)) is not None:
            if (start := _span(packet)[0]) is not None:
                self._reached = start - (self._origin or 0)
            if packet.size and (self._origin is None or self._reached > -_RUN_UP):
                self._tracks[packet.stream.index].add(packet)

    def finish(self, end: float) -> list[tuple[float, float]]:
        """Give the stretches that were lost or could not be decoded, and are silent."""
        for track in self._tracks.values():
            track.end = end
        self.carry_until(end + _TRACKS_APART)
        return [span for track in self._tracks.values() for span in track.finish()]

    def close(self) -> None:
        self._opened.close()


def _span(packet: "av.Packet[Any]") -> tuple[float | None, float]:
    if packet.pts is None or not packet.time_base:
        return None, 0.0
    tick = float(packet.time_base)
    return packet.pts * tick, (packet.pts + (packet.duration or 0)) * tick


def _is_default(track: av.AudioStream) -> bool:
    return bool(track.disposition & Disposition.default)


def _fits(track: av.AudioStream, output: OutputContainer) -> bool:
    container, codec = output.format.name, track.codec_context.codec.canonical_name
    if container == "mxf" and track.codec_context.sample_rate != RATE:
        return False
    if container in _COPIED:
        return codec.startswith(_COPIED[container])
    return codec in output.supported_codecs


def _label(target: Any, track: av.AudioStream) -> None:
    tags = {key.lower(): value for key, value in track.metadata.items()}
    # FFmpeg reads an MP4's or MOV's title back as "name".
    labels = {"language": track.language, "title": tags.get("title") or tags.get("name")}
    target.metadata.update({key: value for key, value in labels.items() if value})
    target.disposition = track.disposition.value


class _Copied:
    end = math.inf

    def __init__(self, track: av.AudioStream, output: OutputContainer) -> None:
        self._output, self._target = output, output.add_stream_from_template(track)
        _label(self._target, track)
        # What lies before zero was trimmed away, and only an edit list keeps it unheard.
        self._earliest = -_PRE_ROLL if output.format.name in _WITH_EDIT_LISTS else -1e-6
        if output.format.name in _UNSTAMPED and track.codec_context.name != "vorbis":
            self._earliest = 1e-6
        self._last: float | None = None

    def add(self, packet: Any) -> None:
        start, end = _span(packet)
        if start is not None:
            if end < self._earliest or (packet.is_discard and start >= 0):
                return
            if self._last is not None and start <= self._last:
                return
            self._last, packet.dts = start, packet.pts
        packet.stream = self._target
        self._output.mux(packet)

    def finish(self) -> list[tuple[float, float]]:
        return []


class _Encoder:
    def __init__(self, output: OutputContainer, layout: str, name: str | None = None) -> None:
        self._output, self._layout, self._written = output, layout, 0
        stream: Any = output.add_stream(name or _encoder_for(output), rate=RATE, layout=layout)
        self.stream, self.channels = stream, stream.codec_context.channels
        self.stream.bit_rate = _BITS_A_CHANNEL * self.channels

    def write(self, samples: NDArray[Any]) -> None:
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", self._layout)
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), self._written
        self._written += len(samples)
        self._output.mux(self.stream.encode(frame))

    def finish(self) -> None:
        self._output.mux(self.stream.encode(None))


def _encoder_for(output: OutputContainer) -> str:
    return _ENCODERS.get(output.format.name, "aac")


def add_mixed_track(output: OutputContainer, mixer: Mixer) -> None:
    """For a scene's sounds, where there is no source's track to mix them into."""
    encoder = _Encoder(output, "stereo")
    encoder.stream.disposition = Disposition.default.value
    mixer.connect(encoder, lag=0)


class _Encoded:
    """One unbroken run of samples from zero: gaps become silence, and overlaps are cut."""

    end = math.inf

    def __init__(
        self,
        track: av.AudioStream,
        output: OutputContainer,
        origin: float | None,
        mixer: Mixer | None,
    ) -> None:
        encoder, channels = _encoder_for(output), track.codec_context.channels
        own, self._origin = track.codec_context.codec.canonical_name, origin or 0.0
        if (origin is not None or mixer) and own.startswith(_LOSSLESS) and _fits(track, output):
            encoder = own
        self._layout = "mono" if channels == 1 else "stereo"
        if channels in (6, 8) and encoder.startswith(("aac", "libopus", *_LOSSLESS)):
            self._layout = "5.1" if channels == 6 else "7.1"
        self._channels = av.AudioLayout(self._layout).nb_channels
        written = "stereo" if mixer and channels == 1 else self._layout
        self._encoder, self._mixer = _Encoder(output, written, encoder), mixer
        _label(self._encoder.stream, track)
        if mixer:
            mixer.connect(self._encoder, lag=_TRACKS_APART)
        self._resampler = av.AudioResampler()
        self._resamples: tuple[str, str, int] | None = None
        self._decoder: Any = track.codec_context
        self._written = 0
        self._decoded_until: float | None = None
        self._lost: list[tuple[float, float]] = []

    def add(self, packet: Any) -> None:
        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:
            if packet and (span := _span(packet))[0] is not None:
                self._lost.append((span[0] - self._origin, span[1] - self._origin))
            self._decoded_until = None
            return
        for frame in frames:
            # A broadcast stamps one packet in several. FFmpeg times the rest by the first rate.
            if packet and packet.pos is None and self._decoded_until is not None:
                frame.pts = round(self._decoded_until / frame.time_base)
            if frame.time is not None:
                self._decoded_until = frame.time + frame.samples / frame.sample_rate
            if (
                kind := (frame.format.name, frame.layout.name, frame.sample_rate)
            ) != self._resamples:
                self._resample(None)
                self._resampler = av.AudioResampler("flt", self._layout, RATE)
                self._resamples = kind
            self._resample(frame)

    def _resample(self, frame: av.AudioFrame | None) -> None:
        for made in self._resampler.resample(frame):
            if made is None or not made.samples:
                continue
            if made.time is not None and made.time - self._origin >= self.end:
                continue
            samples = made.to_ndarray().reshape(-1, self._channels)
            gap = (
                0 if made.time is None else round((made.time - self._origin) * RATE) - self._written
            )
            if abs(gap) > _JITTER * RATE * bool(self._written) and gap < _LONGEST_SILENCE * RATE:
                if gap > 0 and self._written:
                    self._lost.append((self._written / RATE, (self._written + gap) / RATE))
                for done in range(0, gap, RATE):
                    self._encode(np.zeros((min(gap - done, RATE), self._channels), np.float32))
                samples = samples[max(-gap, 0) :]
            self._encode(samples)

    def _encode(self, samples: NDArray[Any]) -> None:
        if self.end < math.inf:
            samples = samples[: max(round(self.end * RATE) - self._written, 0)]
        if len(samples):
            self._written += len(samples)
            (self._mixer.add_own if self._mixer else self._encoder.write)(samples)

    def finish(self) -> list[tuple[float, float]]:
        self.add(None)
        self._resample(None)
        if not self._mixer:
            self._encoder.finish()
        return [(start, end) for start, end in self._lost if end > 0 and start < self.end - _JITTER]
