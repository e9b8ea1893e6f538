"""A software renderer's short cut to a tensor, for views that only move whole blocks of pixels."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from engine.flow.views import TensorFormat, View
from engine.gpu.buffers import Buffer
from engine.gpu.textures import Texture


@lru_cache(64)
def _placement(view: View, size: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """The block's side, the quarter turns, and where the view starts in the turned picture."""
    block, turns = round(view.step[0]), round(view.angle / (math.pi / 2)) % 4
    if view.backdrop or view.step != (block, block) or any(side % block for side in size):
        return None
    grid = np.reshape(view.to_picture, (3, 3))[:2] / block
    if not np.allclose(grid, grid.round(), rtol=0, atol=1e-6):
        return None
    corner = np.multiply(size, [turns in (1, 2), turns > 1]) / block
    x, y = ((grid[:, 2] - corner) @ grid[:, :2]).round().astype(int).tolist()
    return block, turns, x, y


class HostPixels:
    """A texture's pixels, read once. NumPy fills a tensor several times as fast as llvmpipe."""

    def __init__(self, picture: Texture) -> None:
        self._picture = picture
        self._shrunk: dict[int, NDArray[np.uint8]] = {}

    def _blocks(self, side: int) -> NDArray[np.uint8]:
        if side not in self._shrunk:
            self._shrunk[side] = (
                self._picture.read() if side == 1 else _means(self._blocks(1), side)
            )
        return self._shrunk[side]

    def fill(self, view: View, format: TensorFormat, tensor: Buffer) -> bool:
        """Do what to_tensor.comp does, if this view allows it, and say whether it did."""
        if format.channels != 3 or not (placement := _placement(view, self._picture.size)):
            return False
        block, turns, x, y = placement
        (width, height), shape = view.size, format.shape(view.size)
        turned = np.rot90(self._blocks(block), turns)
        seen = turned[max(y, 0) : max(y + height, 0), max(x, 0) : max(x + width, 0), :3]
        top, left = max(-y, 0), max(-x, 0)
        bottom, right = top + seen.shape[0], left + seen.shape[1]
        with tensor.mapped(write=True) as data:
            values = np.ndarray(shape[1:], np.float32, data)
            planes = values.transpose(2, 0, 1) if format.channels_last else values
            planes[:, :top] = planes[:, bottom:] = planes[..., :left] = planes[..., right:] = 0
            planes[:, top:bottom, left:right] = seen.transpose(2, 0, 1)[:: -1 if format.bgr else 1]
            for plane, mean, deviation in zip(planes, format.mean, format.deviation, strict=True):
                if (mean, deviation) != (0, 1):
                    plane -= mean
                    plane /= deviation
        return True


def _means(pixels: NDArray[np.uint8], side: int) -> NDArray[np.uint8]:
    from PIL import Image

    height, width = pixels.shape[:2]
    # As RGBA, Pillow would weigh the colours by their alpha.
    image = Image.frombuffer("RGBX", (width, height), pixels, "raw", "RGBX", 0, 1)
    return np.asarray(image.reduce(side))
