"""Choosing a video encoder and its settings."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from engine.errors import suggest
from engine.media.frame import Frame, MediaError

_SOFTWARE = {
    "h264": "libx264",
    "hevc": "libx265",
    "vp9": "libvpx-vp9",
    "av1": "libsvtav1",
    "prores": "prores_ks",
    "ffv1": "ffv1",
}
_HARDWARE = {
    family: [f"{family}_{maker}" for maker in ("nvenc", "amf", "qsv")]
    for family in ("h264", "hevc", "av1")
}
_NOT_H264 = {"webm": "vp9", "ogv": "libvpx", "mxf": "mpeg2video"}
_WITH_ALPHA = {"webm": "vp9", "mov": "prores", "matroska": "ffv1"}
# The families in which a container holds more than 8 bits. The first stands in for any other.
# PyAV's VP9 encoder has 8 bits only.
_DEEP = {
    "mp4": ("hevc", "h264", "av1"),
    "mov": ("prores", "dnxhd", "hevc", "h264"),
    "matroska": ("hevc", "h264", "av1", "prores", "dnxhd", "ffv1"),
    "webm": ("av1",),
    "mpegts": ("hevc", "h264"),
    "mxf": ("prores", "dnxhd", "h264"),
    "avi": ("ffv1",),
}
_FOR_EDITING = ("prores_ks", "dnxhd", "ffv1")
_PRORES_PROFILES = ("Proxy", "LT", "Standard", "HQ", "4444", "XQ")
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower")


@dataclass(frozen=True)
class Encoding:
    codec: str | None = None
    quality: int = 90
    """1 to 100, as for JPEG. 100 is lossless in VP9, and with `libx264` or `libx265` named."""
    preset: str = "veryfast"
    audio: bool = True

    def __post_init__(self) -> None:
        known = [*_SOFTWARE, *_SOFTWARE.values(), *chain(*_HARDWARE.values())]
        if self.codec is not None and self.codec not in known:
            raise MediaError(f"unknown codec '{self.codec}'{suggest(self.codec, known)}")
        if self.preset not in PRESETS:
            raise MediaError(f"unknown preset '{self.preset}'{suggest(self.preset, PRESETS)}")


class Encoder(NamedTuple):
    name: str
    pixel_format: str
    options: dict[str, str]
    size: tuple[int, int]
    """The picture's, or a pixel more where the codec has no odd sizes."""


def _family(encoding: Encoding, container: str, first: Frame) -> str:
    deep = _DEEP.get(container, ())
    if encoding.codec:
        return encoding.codec
    if first.codec == "prores" and "prores" in deep:
        return "prores"
    if first.has_alpha and container in _WITH_ALPHA:
        return _WITH_ALPHA[container]
    if first.stored and deep:
        return first.codec if first.codec in deep else deep[0]
    return _NOT_H264.get(container, "h264")


def keeps_depth(encoding: Encoding, container: str, first: Frame) -> bool:
    """H.264 that is asked for by name has 8 bits, since few players take more."""
    family = _family(encoding, container, first)
    if first.stored and encoding.codec:
        return _SOFTWARE.get(family, family) in ("libx265", "libsvtav1", *_FOR_EDITING)
    return bool(first.stored) and family in _DEEP.get(container, ())


def keeps_alpha(encoding: Encoding, container: str, first: Frame) -> bool:
    family = _family(encoding, container, first)
    return _configure(_SOFTWARE.get(family, family), encoding, first).pixel_format[:4] == "yuva"


def takes_420(encoding: Encoding, container: str, first: Frame) -> bool:
    """Whether 8-bit 4:2:0 planes of the frame's size hold all that the encoder would keep."""
    family = _family(encoding, container, first)
    more = _SOFTWARE.get(family, family) in _FOR_EDITING or keeps_depth(encoding, container, first)
    return not (more or first.has_alpha or any(side % 2 for side in first.size))


def choose_encoder(encoding: Encoding, container: str, first: Frame, hardware: bool) -> Encoder:
    family, deep = _family(encoding, container, first), keeps_depth(encoding, container, first)
    if hardware and not deep and encoding.quality < 100:
        for name in _HARDWARE.get(family, ()):
            encoder = _configure(name, encoding, first)
            if _opens(name, encoder.pixel_format, tuple(encoder.options.items()), encoder.size):
                return encoder
    encoder = _configure(_SOFTWARE.get(family, family), encoding, first)
    return _deepened(encoder, first) if deep else encoder


def _deepened(encoder: Encoder, first: Frame) -> Encoder:
    """With the source's depth and chroma, or the nearest that the encoder has."""
    import av

    if encoder.name in ("prores_ks", "dnxhd"):  # their profiles settle both
        return encoder
    bits, chroma = min(bits for bits in (10, 12, 16) if bits >= min(first.bits, 16)), _chroma(first)
    if encoder.name not in (*_FOR_EDITING, _SOFTWARE.get(first.codec)):
        bits, chroma = 10, "420"  # the deep kind that players take
    alpha = "a" * encoder.pixel_format.startswith("yuva")
    offered = {layout.name for layout in av.Codec(encoder.name, "w").video_formats or ()}
    wishes = (f"yuv{alpha}{chroma}p{depth}le" for depth in (bits, 12, 10))
    return encoder._replace(pixel_format=next(filter(offered.__contains__, wishes), "yuv420p10le"))


def _chroma(frame: Frame) -> str:
    """The subsampling of a deep source. Any other is taken to be 4:2:2."""
    found = re.search("42[02]|444|gbr|rgb|bgr", frame.stored.format.name) if frame.stored else None
    return "422" if not found else found[0] if found[0].isdecimal() else "444"


def _configure(name: str, encoding: Encoding, first: Frame) -> Encoder:
    best, alpha = encoding.quality == 100, first.has_alpha
    # Lossless H.264 and HEVC are of a profile or level that common players refuse.
    lossless = best and (encoding.codec == name or name == "libvpx-vp9")
    crf = int(not lossless) if best else round(51 - encoding.quality * 11 / 30)  # 90 gives 18
    effort = PRESETS.index(encoding.preset)
    layout, (width, height) = "yuv420p", first.size
    if name not in ("libvpx-vp9", "libvpx", "prores_ks", "ffv1"):
        width, height = width + width % 2, height + height % 2
    match name.rpartition("_")[2]:
        case "libx264":
            options = {"crf": crf, "preset": encoding.preset}
        case "libx265":
            extra = "log-level=none" + ":lossless=1" * lossless
            options = {"crf": crf, "preset": encoding.preset, "x265-params": extra}
        case "libvpx-vp9":
            layout = "yuva420p" if alpha else "yuv420p"
            options = {"crf": crf + 6, "b": 0, "lossless": int(lossless), "row-mt": 1}
            options |= {"cpu-used": 8 - effort, "deadline": "realtime" if effort < 3 else "good"}
        case "libvpx":  # VP8 takes its bit rate as a ceiling
            options = {"crf": max(crf - 8, 4), "b": 50 * width * height, "cpu-used": 8 - effort}
            options |= {"auto-alt-ref": 0}
        case "mpeg2video":
            step = max(round(2 ** (crf / 6 - 2)), 1)
            options = {"qmin": step, "qmax": step, "g": 12}
        case "libsvtav1":
            options = {"crf": crf + 8, "preset": 11 - effort}
        case "ks":
            own = first.codec_profile if first.codec == "prores" else ""
            profile = _PRORES_PROFILES.index(own if own in _PRORES_PROFILES else "HQ")
            profile = max(profile, 4) if alpha or _chroma(first) == "444" else profile
            layout = "yuva444p10le" if alpha else "yuv444p10le" if profile > 3 else "yuv422p10le"
            options = {"profile": profile}
        case "dnxhd":
            full = _chroma(first) == "444"
            layout = "yuv444p10le" if full else "yuv422p10le"
            options = {"profile": "dnxhr_444" if full else "dnxhr_hqx"}
        case "ffv1":
            layout, options = "yuva444p" if alpha else "yuv444p", {}
        case "nvenc":
            options = {"rc": "vbr", "cq": min(crf + 2, 51), "b": 0}
        case "amf":
            top = 255 if name == "av1_amf" else 51
            step = min(round((crf + 2) * top / 51), top)
            options = {"rc": "cqp", "qp_i": step, "qp_p": step}
        case _:
            layout, options = "nv12", {"global_quality": min(crf + 2, 51)}
    return Encoder(
        name, layout, {key: str(value) for key, value in options.items()}, (width, height)
    )


@lru_cache(64)
def _opens(
    name: str, layout: str, options: tuple[tuple[str, str], ...], size: tuple[int, int]
) -> bool:
    """FFmpeg lists hardware encoders whether or not the hardware is there."""
    import av

    try:
        codec = av.CodecContext.create(name, "w")
        assert isinstance(codec, av.VideoCodecContext)
        codec.width, codec.height = size
        codec.pix_fmt, codec.time_base, codec.options = layout, Fraction(1, 30), dict(options)
        codec.open()
    except (av.FFmpegError, ValueError):
        return False
    return True
