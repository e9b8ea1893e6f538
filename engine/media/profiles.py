"""Applying ICC colour profiles, which imageio does not do."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image


def profile_mode(profile: bytes) -> str:
    """Pillow's name for the colours that the profile describes."""
    return {b"CMYK": "CMYK", b"GRAY": "L"}.get(profile[16:20], "RGB")


def to_srgb(
    pixels: NDArray[np.uint8], profile: bytes, mode: str | None = None
) -> NDArray[np.uint8]:
    """RGBA, from RGB, RGBA or the given mode of Pillow's."""
    from PIL import ImageCms

    image, own_mode = Image.fromarray(pixels, mode), profile_mode(profile)
    direct = image.mode == "RGBA" and own_mode == "RGB"  # alpha is then carried along
    try:
        converted = ImageCms.profileToProfile(
            image if direct else image.convert(own_mode),
            io.BytesIO(profile),
            ImageCms.createProfile("sRGB"),
            outputMode="RGBA" if direct else "RGB",
        )
    except ImageCms.PyCMSError:
        return np.asarray(image.convert("RGBA"))  # viewers ignore a damaged profile too
    assert converted is not None
    if not direct:
        converted.putalpha(image.getchannel("A") if image.mode == "RGBA" else 255)
    return np.asarray(converted)
