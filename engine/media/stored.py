"""Pictures as their files store them, read through imageio's Pillow plugin."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from engine import limits
from engine.media.kinds import ANIMATED_FORMATS
from engine.media.profiles import profile_mode
from engine.media.samples import Samples

_PNG_BIT_DEPTH_OFFSET = 24

# Pillow refuses twice this, before a GIF's header alone can make it fill the memory.
Image.MAX_IMAGE_PIXELS = limits.PICTURE_PIXELS // 2
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")  # damaged EXIF, which is dropped


class Stored(NamedTuple):
    """One still, page or frame."""

    pixels: NDArray[np.uint8] | Samples
    tags: Mapping[str, Any]
    """By Pillow's names, and EXIF's."""
    has_alpha: bool
    cmyk: bool = False
    """The four channels are inks, for a profile to convert. Otherwise they are RGBA."""
    turned: bool = False
    """The decoder has applied the orientation in `tags`."""


class PillowFile:
    """Any picture but a TIFF. Making one reads only headers."""

    paged = False

    def __init__(self, file: BinaryIO, formats: list[str]) -> None:
        # imageio would try every decoder of Pillow's, one of which starts Ghostscript.
        with Image.open(file, formats=formats) as image:
            # The further pictures of an MPO or HEIC are previews and depth maps, not content.
            count = getattr(image, "n_frames", 1) if image.format in ANIMATED_FORMATS else 1
            self.sizes = [image.size] * count
            self._has_alpha, self._inks = (
                image.has_transparency_data,
                has_inks(image.mode, image.info),
            )
            self._deep_grey = image.mode.startswith("I;16")
            # Pillow makes up 72 dpi for a JPEG whose header names none.
            self._own_dpi = image.format not in ("JPEG", "MPO") or image.info.get("jfif_unit")
            still_png = image.format == "PNG" and count == 1
        file.seek(_PNG_BIT_DEPTH_OFFSET)
        self._deep_png = still_png and file.read(1) == b"\x10"

    def read(self, file: BinaryIO) -> Iterator[Stored]:
        import imageio.v3 as iio

        # An open file, as imageio takes some names for addresses, zip members or its own samples.
        picture = iio.imopen(file, "r", plugin="pillow")
        with picture:
            if self._deep_png:
                from engine.media.deep_png import decode

                tags = picture.metadata(0, exclude_applied=False)
                file.seek(0)
                samples = Samples.of_unknown_range(decode(file.read()))
                yield Stored(samples, tags, samples.has_alpha)
                return
            mode: Any = "CMYK" if self._inks else None if self._deep_grey else "RGBA"
            # Unlike `read`, `iter` leaves alone how Pillow composes a GIF's frames.
            frames = picture.iter(mode=mode, writeable_output=False)
            for index, pixels in zip(range(len(self.sizes)), frames, strict=False):
                tags = picture.metadata(index, exclude_applied=False)
                if not self._own_dpi:
                    tags.pop("dpi", None)
                has_alpha = self._has_alpha or (index > 0 and tags["mode"] == "RGBA")
                stored = Samples(pixels[..., None]) if self._deep_grey else pixels
                yield Stored(stored, tags, has_alpha, self._inks)


def has_inks(mode: str, tags: Mapping[Any, Any]) -> bool:
    return mode == "CMYK" and profile_mode(tags.get("icc_profile") or b"") == "CMYK"
