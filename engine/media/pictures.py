"""Stills, pages and animations as frames: upright, in RGBA, with their colour profile honoured."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from engine import limits
from engine.errors import cause_of
from engine.files import ASSETS
from engine.media.frame import Frame, MediaError, Orientation, Wants, check_size
from engine.media.profiles import profile_mode, to_srgb
from engine.media.samples import Samples
from engine.media.stored import PillowFile, Stored

if TYPE_CHECKING:
    from engine.media.tiff import TiffFile

_ORIENTATIONS = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_UNTIMED_FRAME_MS = 100  # what browsers give a frame with no delay
_STRIP = 256
_PAGE_MS = 1000
_UNITS_AN_INCH = {2: 1, 3: 2.54}
_DPI_STEP = 0.0254  # PNG and BMP count whole dots a metre
_MOST_DPI = 65535  # JPEG holds no more


class PictureReader:
    def __init__(self, path: Path, wants: Wants, name: str | None = None) -> None:
        self._path, self._wants = path, wants
        self.name = name or path.name
        with self._opened() as file:
            self._contents = _contents(file)
        sizes = self._contents.sizes
        for size in dict.fromkeys(sizes):
            check_size(path, *size, wants.longest_side)
        self.count, self.size, self.paged = len(sizes), sizes[0], self._contents.paged
        self.start, self.duration = 0.0, None

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        try:
            with self._path.open("rb") as file:
                yield file
        except MediaError:
            raise
        except Image.DecompressionBombError:
            limit = limits.PICTURE_PIXELS // 10**6
            raise MediaError(f"{self._path}: it is past the limit of {limit} megapixels") from None
        except UnidentifiedImageError:
            raise MediaError(f"{self._path}: not a picture, or a damaged one") from None
        except Exception as error:  # the decoders raise many types for damaged files
            cause = cause_of(error).strip()
            if not getattr(error, "errno", None):
                cause = f"damaged, or of a kind that cannot be read ({cause})"
            raise MediaError(f"{self._path}: {cause}") from None

    def frames(self, start: float | None = None) -> Iterator[Frame]:
        with self._opened() as file:
            elapsed = 0
            for index, stored in enumerate(self._contents.read(file)):
                frame, tags = self._frame(stored), stored.tags
                check_size(self._path, *frame.size, self._wants.longest_side)
                if self.count == 1:
                    yield replace(frame, still=True)
                    return
                frame = replace(frame, index=index, time=elapsed / 1000, pts=elapsed)
                if self.paged:
                    frame = replace(frame, duration=_PAGE_MS, still=True, page=index, jump=True)
                else:
                    length = round(tags.get("duration") or _UNTIMED_FRAME_MS)
                    frame = replace(frame, duration=length, plays=tags.get("loop"), deep=None)
                yield frame
                elapsed += frame.duration

    def _frame(self, stored: Stored) -> Frame:
        pixels, tags = stored.pixels, stored.tags
        turn = _ORIENTATIONS.get(tags.get("Orientation", 1), Orientation())
        dpi = _dpi(tags)
        dpi = dpi[::-1] if dpi and turn.transpose else dpi
        profile, deep = tags.get("icc_profile") or None, None
        if isinstance(pixels, Samples):
            deep = pixels._replace(values=turn.apply(pixels.values))
            if profile and deep.grey and profile_mode(profile) == "L":
                deep, profile = deep._replace(grey_profile=profile), None
            pixels = deep.rgba()
        elif any(turn) and not stored.turned:
            pixels = _turned(pixels, turn)
        if profile and not (self._wants.profile and profile[16:20] == b"RGB "):
            pixels = to_srgb(pixels, profile, "CMYK" if stored.cmyk else None)
            profile, deep = None, None
        return Frame(
            (pixels.shape[1], pixels.shape[0]),
            (pixels,),
            self.name,
            has_alpha=stored.has_alpha,
            profile=profile,
            deep=deep,
            dpi=dpi,
        )

    def close(self) -> None:
        """Nothing stays open between reads."""


def _contents(file: BinaryIO) -> "PillowFile | TiffFile":
    signature = file.read(4)
    file.seek(0)
    if signature in _TIFF_SIGNATURES:
        from engine.media.tiff import TiffFile

        return TiffFile(file)
    try:
        return PillowFile(file, ["PNG", "JPEG"])
    except UnidentifiedImageError:
        enable_heif()  # the other decoders are slow to import
        return PillowFile(file, ["GIF", "BMP", "WEBP", "AVIF", "HEIF"])


def enable_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _turned(pixels: NDArray[np.uint8], turn: Orientation) -> NDArray[np.uint8]:
    view = turn.apply(pixels.view(np.uint32))
    upright = np.empty(view.shape, np.uint32)
    for left in range(0, view.shape[1], _STRIP):  # a strip stays in the cache: 3 times as fast
        upright[:, left : left + _STRIP] = view[:, left : left + _STRIP]
    return upright.view(np.uint8)


def _dpi(tags: Mapping[str, Any]) -> tuple[float, float] | None:
    try:
        if "dpi" in tags:
            x, y = map(float, tags["dpi"])
        else:
            scale = _UNITS_AN_INCH[tags.get("ResolutionUnit", 2)]
            x, y = (float(tags[name]) * scale for name in ("XResolution", "YResolution"))
    except (KeyError, TypeError, ValueError):
        return None
    if not (1 <= x <= _MOST_DPI and 1 <= y <= _MOST_DPI):
        return None
    x, y = (round(n) if abs(n - round(n)) < _DPI_STEP else n for n in (x, y))
    return x, y


def read_picture(path: Path, longest_side: int = 16384) -> NDArray[np.uint8]:
    """A still, or an animation's first frame, as upright sRGB with alpha."""
    if path.suffix == ".png" and path.is_relative_to(ASSETS):
        with Image.open(path) as art:  # it needs no turning or profile, and launch saves an import
            return np.asarray(art.convert("RGBA"))
    return next(PictureReader(path, Wants(longest_side=longest_side)).frames()).planes[0]
