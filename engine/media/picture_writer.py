"""Writing stills and animations. Only pixels, timing and the colour profile are written."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from engine import limits
from engine.errors import cause_of, suggest
from engine.media.frame import Frame, MediaError
from engine.media.kinds import ANIMATED_FORMATS, PICTURE_FORMATS, picture_format
from engine.media.pictures import enable_heif


def check_picture_name(path: Path) -> str:
    if kind := picture_format(path):
        return kind
    raise MediaError(f"{path}: not a picture's extension{suggest(path.suffix, PICTURE_FORMATS)}")


class PictureWriter:
    """Gathers RGBA frames and saves them, in the format that `path` names, to `scratch`."""

    yuv = None

    def __init__(self, path: Path, scratch: Path, quality: int = 90) -> None:
        self._path, self._scratch, self._quality = path, scratch, quality
        self._kind = check_picture_name(path)
        self._frames: list[tuple[NDArray[np.uint8], float]] = []
        self._first: Frame | None = None
        self._end = 0.0

    def write(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None:
        if self._frames and self._kind not in ANIMATED_FORMATS:
            raise MediaError(f"{self._path}: this format holds one frame; name a video or a GIF")
        if self._frames and len(self._frames) * planes[0].size > 4 * limits.ANIMATION_PIXELS:
            raise MediaError(
                f"{self._path}: an animation is built in memory, and this is past the limit of "
                f"{limits.ANIMATION_PIXELS // 10**6} megapixels in all; name a video instead"
            )
        self._first = self._first or timing
        self._frames.append((planes[0], timing.time))
        self._end = timing.time + float(timing.duration * timing.time_base)

    def finish(self) -> None:
        assert self._first is not None
        try:
            self._save(self._first)
        except (OSError, ValueError, RuntimeError) as error:
            raise MediaError(f"cannot write {self._path}: {cause_of(error)}") from None

    def _save(self, first: Frame) -> None:
        kind = self._kind
        if kind == "PNG" and first.deep is not None:
            self._scratch.write_bytes(_deep_png(self._frames[0][0], first))
            return
        images = [self._image(pixels, first.has_alpha) for pixels, _ in self._frames]
        options: dict[str, Any] = {"icc_profile": first.profile} if first.profile else {}
        if kind in ("JPEG", "WEBP", "AVIF", "HEIF"):
            options["quality"] = self._quality
        by_format: dict[str, dict[str, Any]] = {
            "PNG": {"compress_level": 3},
            "TIFF": {"compression": "tiff_adobe_deflate"},
            "WEBP": {"lossless": self._quality == 100},
            "AVIF": {"speed": 8},
            "HEIF": {"enc_params": {"preset": "veryfast"}},
            "GIF": {"disposal": 2} if first.has_alpha else {},
        }
        options |= by_format.get(kind, {})
        if len(images) > 1:
            tick = 10 if kind == "GIF" else 1  # rounding each start keeps the errors from adding up
            starts = np.round(np.array([*(t for _, t in self._frames), self._end]) * 1000 / tick)
            lengths = (np.maximum(np.diff(starts), 1) * tick).astype(int).tolist()
            options |= {"save_all": True, "append_images": images[1:], "duration": lengths}
            if first.plays is not None:
                options["loop"] = first.plays
        if kind == "HEIF":
            enable_heif()
        images[0].save(self._scratch, kind, **options)

    def _image(self, pixels: NDArray[np.uint8], has_alpha: bool) -> Image.Image:
        image = Image.fromarray(pixels)
        if has_alpha and self._kind in ("JPEG", "BMP"):
            # Dropping alpha would bring out whatever lies under transparent pixels.
            return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert(
                "RGB"
            )
        return image if has_alpha else image.convert("RGB")

    def close(self) -> None:
        self._frames.clear()


def _deep_png(pixels: NDArray[np.uint8], original: Frame) -> bytes:
    """Pixels that no node changed keep all 16 bits."""
    from engine.media.deep_png import encode

    assert original.deep is not None
    untouched = (pixels == original.planes[0]).all(axis=2, keepdims=True)
    merged = np.where(untouched, original.deep, pixels * np.uint16(257))
    return encode(merged if original.has_alpha else merged[..., :3], original.profile)
