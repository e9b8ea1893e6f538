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
_WITH_ALPHA = {"webm": "vp9", "mov": "prores", "matroska": "ffv1"}
PRESETS = ("ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower")


@dataclass(frozen=True)
class Encoding:
    codec: str | None = None
    quality: int = 90
    """1 to 100, as for JPEG. 100 is lossless where the codec can be."""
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


def choose_encoder(encoding: Encoding, container: str, first: Frame, hardware: bool) -> Encoder:
    codec = encoding.codec or (first.has_alpha and _WITH_ALPHA.get(container)) or None
    codec = codec or ("vp9" if container == "webm" else "h264")
    odd = any(side % 2 for side in first.size)
    if hardware and not odd and encoding.quality < 100:
        for name in _HARDWARE.get(codec, ()):
            encoder = _configure(name, encoding, odd, alpha=False)
            if _opens(name, encoder.pixel_format, tuple(encoder.options.items()), first.size):
                return encoder
    return _configure(_SOFTWARE.get(codec, codec), encoding, odd, first.has_alpha)


def _configure(name: str, encoding: Encoding, odd: bool, alpha: bool) -> Encoder:
    lossless = encoding.quality == 100
    crf = 0 if lossless else round(51 - encoding.quality * 11 / 30)  # 90 gives 18
    effort = PRESETS.index(encoding.preset)
    layout = "yuv444p" if odd else "yuv420p"  # H.264 and HEVC have no odd sizes in 4:2:0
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
        case "libsvtav1":
            layout, options = "yuv420p", {"crf": crf + 8, "preset": 11 - effort}
        case "ks":
            layout, options = "yuva444p10le" if alpha or odd else "yuv422p10le", {}
        case "ffv1":
            layout, options = "yuva444p" if alpha else "yuv444p", {}
        case "nvenc":
            options = {"rc": "vbr", "cq": crf + 2, "b": 0}
        case "amf":
            options = {"rc": "cqp", "qp_i": crf + 2, "qp_p": crf + 2}
        case _:
            layout, options = "nv12", {"global_quality": crf + 2}
    return Encoder(name, layout, {key: str(value) for key, value in options.items()})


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
