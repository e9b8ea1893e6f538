"""Carrying a file's sound into a new one."""

import logging
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer

from engine.media.frame import MediaError
from engine.media.video import open_file

log = logging.getLogger("engine")

_ENCODERS = {"webm": "libopus", "vob": "mp2", "avi": "libmp3lame"}
# FFmpeg accepts more in these, but then aborts, loses the timing or leaves players silent.
_COPIED = {
    "mp4": ("aac", "mp3", "ac3", "eac3", "alac", "flac", "opus"),
    "avi": ("mp2", "mp3", "pcm_s16le", "pcm_u8"),
    "flv": ("aac",),
    "mpegts": ("aac", "mp2", "mp3", "ac3", "eac3"),
    "vob": ("mp2", "ac3"),
}
_BITS_A_CHANNEL = 96_000


class AudioCarrier:
    """Copies each audio track where the container allows, and encodes it where not."""

    def __init__(self, source: Path, output: OutputContainer) -> None:
        self._input, self._output = open_file(source), output
        tracks = [track for track in self._input.streams.audio if track.codec_context is not None]
        if skipped := len(self._input.streams.audio) - len(tracks):
            if not tracks:
                self._input.close()
                raise MediaError(f"{source}: FFmpeg cannot read its audio; add --no-audio")
            log.warning("%s: left out %d audio tracks that FFmpeg cannot read", source, skipped)
        self._encoded: set[int] = set()
        self._targets = {track.index: self._add(track) for track in tracks}
        self._packets = self._input.demux(tracks) if tracks else iter(())
        self._reached = float("-inf")
        self._clocks: dict[int, tuple[int, int, int]] = {}

    def _add(self, track: av.AudioStream) -> Any:
        container, codec = self._output.format.name, track.codec_context.codec.canonical_name
        allowed = codec.startswith(_COPIED.get(container, ("",)))
        target: Any
        if allowed and (container in _COPIED or codec in self._output.supported_codecs):
            target = self._output.add_stream_from_template(track)
        else:
            target = self._add_encoded(track)
        if track.language:
            target.metadata["language"] = track.language
        return target

    def _add_encoded(self, track: av.AudioStream) -> Any:
        channels = track.codec_context.channels
        encoder = _ENCODERS.get(self._output.format.name, "aac")
        layout = "mono" if channels == 1 else "stereo"
        if channels in (6, 8) and encoder in ("aac", "libopus"):
            layout = "5.1" if channels == 6 else "7.1"
        target: Any = self._output.add_stream(encoder, rate=48000, layout=layout)
        target.bit_rate = _BITS_A_CHANNEL * target.codec_context.channels
        self._encoded.add(track.index)
        return target

    def carry_until(self, seconds: float) -> None:
        """Keep level with the video, so that the muxer has little to hold."""
        while self._reached <= seconds and (packet := next(self._packets, None)) is not None:
            index = packet.stream.index
            if packet.dts is not None and packet.time_base:
                self._keep_rising(packet)
                self._reached = float(packet.dts * packet.time_base)
            if index in self._encoded:
                for frame in packet.decode():
                    self._output.mux(self._targets[index].encode(frame))
            elif packet.size:
                packet.stream = self._targets[index]
                self._output.mux(packet)

    def _keep_rising(self, packet: Any) -> None:
        """Where files were joined, the clock starts again."""
        last, end, offset = self._clocks.get(packet.stream.index, (None, 0, 0))
        if last is not None and packet.dts + offset <= last:
            offset = end - packet.dts
        packet.pts = packet.dts = packet.dts + offset
        self._clocks[packet.stream.index] = packet.dts, packet.dts + (packet.duration or 1), offset

    def finish(self) -> None:
        self.carry_until(float("inf"))
        for index in self._encoded:
            self._output.mux(self._targets[index].encode(None))

    def close(self) -> None:
        self._input.close()
