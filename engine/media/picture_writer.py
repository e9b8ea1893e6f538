"""Writing stills and animations. Only pixels, timing, DPI and the colour profile are written."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from engine import limits
from engine.errors import cause_of, suggest
from engine.media.frame import Frame, MediaError
from engine.media.kinds import ANIMATED_FORMATS, PICTURE_FORMATS, picture_format
from engine.media.samples import Samples

if TYPE_CHECKING:
    from tifffile import TiffWriter

    from engine.media.feeds import Reader


def check_picture_name(path: Path) -> str:
    if kind := picture_format(path):
        return kind
    raise MediaError(f"{path}: not a picture's extension{suggest(path.suffix, PICTURE_FORMATS)}")


def check_holds(path: Path, reader: "Reader") -> None:
    """Refuse, before any frame is drawn, what a picture of this name cannot hold."""
    if reader.count > 1 and (kind := picture_format(path)):
        if kind in ANIMATED_FORMATS:
            _check_animation(path, reader.count * reader.size[0] * reader.size[1])
        elif not (reader.paged and kind == "TIFF"):
            better = "a TIFF" if reader.paged else "a video"
            raise MediaError(f"{path} holds one frame, and {reader.name} has many; name {better}")


def _check_animation(path: Path, pixels: int) -> None:
    if pixels > limits.ANIMATION_PIXELS:
        raise MediaError(
            f"{path}: an animation is built in memory, and this is past the limit of "
            f"{limits.ANIMATION_PIXELS // 10**6} megapixels in all; name a video instead"
        )


class PictureWriter:
    """Gathers RGBA frames and saves them, in the format that `path` names, to `scratch`."""

    yuv, holds_alpha = None, True

    def __init__(self, path: Path, scratch: Path, quality: int = 90) -> None:
        self._path, self._scratch, self._quality = path, scratch, quality
        self._kind = check_picture_name(path)
        self._frames: list[tuple[NDArray[np.uint8], float]] = []
        self._first: Frame | None = None
        self._end = 0.0
        self._tiff: TiffWriter | None = None

    def write(self, planes: Sequence[NDArray[np.uint8]], timing: Frame) -> None:
        if self._first and self._kind == "TIFF" and timing.page:
            with self._errors():  # pages go out as they come, so there may be any number
                self._save(self._first)
            self._first, self._frames = None, []
        if self._frames and self._kind not in ANIMATED_FORMATS:
            raise MediaError(f"{self._path}: this format holds one frame; name a video or a GIF")
        _check_animation(self._path, len(self._frames) * planes[0].size // 4)
        self._first = self._first or timing
        self._frames.append((planes[0], timing.time))
        self._end = timing.time + float(timing.duration * timing.time_base)

    def finish(self) -> None:
        assert self._first is not None
        with self._errors():
            self._save(self._first)
            if self._tiff:
                self._tiff.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, RuntimeError, struct.error) as error:
            raise MediaError(f"cannot write {self._path}: {cause_of(error)}") from None

    def _save(self, first: Frame) -> None:
        pixels = self._frames[0][0]
        if self._kind == "TIFF":
            self._save_page(pixels, first)
        elif self._kind == "PNG" and len(self._frames) == 1 and (deep := _deep(pixels, first)):
            from engine.media.deep_png import encode

            profile = deep.grey_profile or first.profile
            self._scratch.write_bytes(encode(deep.in_16_bits(), profile, first.dpi))
        else:
            self._save_in_8_bits(first)

    def _save_page(self, pixels: NDArray[np.uint8], page: Frame) -> None:
        from tifffile import TiffWriter

        from engine.media.tiff import write_page

        self._tiff = self._tiff or TiffWriter(self._scratch, ome=False)
        if deep := _deep(pixels, page):
            write_page(self._tiff, deep.values, deep.grey_profile or page.profile, page.dpi)
        else:
            write_page(self._tiff, pixels[..., : 3 + page.has_alpha], page.profile, page.dpi)

    def _save_in_8_bits(self, first: Frame) -> None:
        kind = self._kind
        images = [self._image(pixels, first.has_alpha) for pixels, _ in self._frames]
        options: dict[str, Any] = {"icc_profile": first.profile} if first.profile else {}
        if first.dpi:
            options["dpi"] = first.dpi
        if kind in ("JPEG", "WEBP", "AVIF", "HEIF"):
            options["quality"] = self._quality
        by_format: dict[str, dict[str, Any]] = {
            "PNG": {"compress_level": 3},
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
            from engine.media.pictures import enable_heif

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
        if self._tiff:
            with suppress(OSError):  # it has been reported, or the file is given up
                self._tiff.close()


def _deep(pixels: NDArray[np.uint8], original: Frame) -> Samples | None:
    """The picture at its source's depth, for every deep format. None if that is 8 bits."""
    if original.deep is None:
        return None
    deep = original.deep.with_alpha() if original.has_alpha else original.deep
    if original.untouched is None:
        return deep.painted(pixels, np.zeros(pixels.shape[:2], np.bool_))
    return deep.painted(pixels, original.untouched)
