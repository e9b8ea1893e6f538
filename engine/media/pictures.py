"""Reading stills and animations: upright, in RGBA, with their colour profile honoured."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from engine.errors import cause_of
from engine.media.frame import Frame, MediaError, Orientation, Wants, check_size
from engine.media.kinds import ANIMATED_FORMATS

_EXIF_ORIENTATION = 0x0112
_ORIENTATIONS = {
    2: Orientation(flip_x=True),
    3: Orientation(flip_x=True, flip_y=True),
    4: Orientation(flip_y=True),
    5: Orientation(transpose=True),
    6: Orientation(transpose=True, flip_x=True),
    7: Orientation(transpose=True, flip_x=True, flip_y=True),
    8: Orientation(transpose=True, flip_y=True),
}
_PNG_BIT_DEPTH_OFFSET = 24
_UNTIMED_FRAME_MS = 100  # what browsers give a frame with no delay

# check_size refuses large pictures by the product's own, stated limit.
Image.MAX_IMAGE_PIXELS = None
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # damaged EXIF, which is dropped


def enable_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def _open(path: Path) -> Image.Image:
    try:
        return Image.open(path, formats=["PNG", "JPEG"])
    except UnidentifiedImageError:
        enable_heif()  # the other decoders are slow to import
        return Image.open(path, formats=["GIF", "BMP", "WEBP", "TIFF", "AVIF", "HEIF"])


class PictureReader:
    def __init__(self, path: Path, wants: Wants, name: str | None = None) -> None:
        self._path, self._wants = path, wants
        self.name = name or path.name
        with self._opened() as image:
            check_size(path, *image.size, wants.longest_side)
            # The further pictures of an MPO or HEIC are previews and depth maps, not content.
            self.count: int = getattr(image, "n_frames", 1)
            if image.format == "TIFF" and self.count > 1:
                raise MediaError(f"{path}: a TIFF of {self.count} pages; save each page as a file")
            if image.format not in ANIMATED_FORMATS:
                self.count = 1
        self.start, self.duration = 0.0, None

    @contextmanager
    def _opened(self) -> Iterator[Image.Image]:
        try:
            with _open(self._path) as image:
                yield image
        except MediaError:
            raise
        except UnidentifiedImageError:
            raise MediaError(f"{self._path}: not a picture, or a damaged one") from None
        except Exception as error:  # Pillow's decoders raise many types for damaged files
            raise MediaError(f"{self._path}: {cause_of(error).strip()}") from None

    def frames(self, start: float | None = None) -> Iterator[Frame]:
        with self._opened() as image:
            if self.count == 1:
                yield replace(self._frame(image), still=True)
                return
            elapsed = 0
            for index in range(self.count):
                image.seek(index)
                check_size(self._path, *image.size, self._wants.longest_side)
                frame = self._frame(image.copy())
                length = round(image.info.get("duration") or _UNTIMED_FRAME_MS)
                timed = replace(
                    frame, index=index, time=elapsed / 1000, pts=elapsed, duration=length
                )
                yield replace(timed, plays=image.info.get("loop"))
                elapsed += length

    def _frame(self, image: Image.Image) -> Frame:
        profile, has_alpha = image.info.get("icc_profile") or None, image.has_transparency_data
        deep = self._deep_pixels(image)
        if deep is None:
            ImageOps.exif_transpose(image, in_place=True)
        else:
            deep = _ORIENTATIONS.get(
                image.getexif().get(_EXIF_ORIENTATION, 1), Orientation()
            ).apply(deep)
            grey = image.mode.startswith(("I", "L"))
            image = Image.fromarray(np.right_shift(deep, 8).astype(np.uint8))
            image = image.convert("LA") if grey and profile else image
        if profile and not (self._wants.profile and profile[16:20] == b"RGB "):
            image, profile, deep = _to_srgb(image, profile), None, None
        rgba = np.asarray(image.convert("RGBA"))
        return Frame(
            image.size, (rgba,), self.name, has_alpha=has_alpha, profile=profile, deep=deep
        )

    def _deep_pixels(self, image: Image.Image) -> NDArray[np.uint16] | None:
        """RGBA in 16 bits, where the file has them. Pillow would clip or drop the low byte."""
        if image.format == "PNG" and self.count == 1:
            data = self._path.read_bytes()
            if data[_PNG_BIT_DEPTH_OFFSET] == 16:
                from engine.media.deep_png import decode

                return decode(data)
        elif image.mode.startswith("I;16"):
            grey = np.asarray(image).astype(np.uint16)
            return np.dstack([grey, grey, grey, np.full_like(grey, 65535)])
        elif image.mode in ("I", "F"):
            raise MediaError(f"{self._path}: 32-bit samples have no set range; save it in 8 or 16")
        return None

    def close(self) -> None:
        """Nothing stays open between reads."""


def _to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    from PIL import ImageCms

    mode = {b"CMYK": "CMYK", b"GRAY": "L"}.get(profile[16:20], "RGB")
    try:
        converted = ImageCms.profileToProfile(
            image.convert(mode),
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            outputMode="RGB",
        )
    except ImageCms.PyCMSError:
        return image  # viewers ignore a damaged profile too
    assert converted is not None
    if image.has_transparency_data:
        converted.putalpha(image.convert("RGBA").getchannel("A"))
    return converted


def read_picture(path: Path, longest_side: int = 16384) -> NDArray[np.uint8]:
    """A still, or an animation's first frame, as upright sRGB with alpha."""
    return next(PictureReader(path, Wants(longest_side=longest_side)).frames()).planes[0]
