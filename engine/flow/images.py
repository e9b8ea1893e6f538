"""Textures from picture files, for sprites."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.gpu.context import context
from engine.gpu.resource import beside_owner
from engine.gpu.reuse import reused
from engine.gpu.textures import Texture


class ImageTexture(Texture):
    """A picture file with mipmaps and premultiplied alpha, which keeps its edges clean when scaled.

    Several files make a sheet: one row of equal cells, each picture centred in its own.
    """

    def __init__(self, files: str | Path | Sequence[str | Path]) -> None:
        super().__init__(1, 1, mipmaps=True)
        names = [files] if isinstance(files, str | Path) else files
        self.files = tuple(beside_owner(name).resolve() for name in names)
        self.reload()

    def reload(self) -> None:
        pixels = reused((ImageTexture, self.files), self._decode)
        self.resize(pixels.shape[1], pixels.shape[0])
        self.write(pixels)

    def _decode(self) -> NDArray[np.uint8]:
        from PIL import Image, ImageOps

        from engine.media.pictures import read_picture

        limit = context().limits.texture_size
        images = [Image.fromarray(read_picture(file, limit)).convert("RGBa") for file in self.files]
        sheet = images[0]
        if len(images) > 1:
            side = cell_side([image.size for image in images])
            sheet = Image.new("RGBa", (side * len(images), side))
            for number, image in enumerate(images):
                sheet.paste(ImageOps.pad(image, (side, side)), (number * side, 0))
        return np.asarray(sheet)


def cell_side(sizes: Sequence[tuple[int, int]]) -> int:
    """Of the square cells in a row of pictures."""
    return min(max(map(max, sizes)), 1024, context().limits.texture_size // len(sizes))


def premultiplied(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    from PIL import Image

    return np.asarray(Image.fromarray(pixels).convert("RGBa"))
