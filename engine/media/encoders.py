"""Choosing a video encoder and its settings."""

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


def choose_encoder(encoding: Encoding, container: str, first: Frame, hardware: bool) -> Encoder:
    codec = encoding.codec or (first.has_alpha and _WITH_ALPHA.get(container)) or None
    codec = codec or _NOT_H264.get(container, "h264")
    if hardware and encoding.quality < 100:
        for name in _HARDWARE.get(codec, ()):
            encoder = _configure(name, encoding, first)
            if _opens(name, encoder.pixel_format, tuple(encoder.options.items()), encoder.size):
                return encoder
    return _configure(_SOFTWARE.get(codec, codec), encoding, first)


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
            layout, options = "yuva444p10le" if alpha or width % 2 else "yuv422p10le", {}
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
