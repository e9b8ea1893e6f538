"""A blur of the room alone, so that the person leaves no halo in it."""

import math

from engine import Texture
from engine_nodes.background.matte import SIDE, Matte, whole_pass

_DEVIATION = 2  # in texels, as in shaders/background/blur.frag


class RoomBlur:
    def __init__(self) -> None:
        self._gather, self._blur = whole_pass("gather"), whole_pass("blur")
        self._gathered, self._across = Texture(1, 1, "rgba32f"), Texture(1, 1, "rgba32f")
        self.texture = Texture(1, 1)

    def run(self, matte: Matte, deviation: float) -> None:
        """`deviation` is a share of the picture's longer side. It sets how coarse the grid is."""
        size = matte.picture.size
        grid = [math.ceil(_DEVIATION / deviation * side / max(size)) for side in size]
        for texture in (self._gathered, self._across, self.texture):
            texture.resize(*grid)
        taps = tuple(max(math.ceil(SIDE / side / 2), 3) for side in grid)
        inputs = {"small": matte.small, "state": matte.state, "taps": taps}
        self._gather.draw(self._gathered, 1, "replace", **inputs)
        self._blur.draw(self._across, 1, "replace", weighted=self._gathered, second=False)
        self._blur.draw(self.texture, 1, "replace", weighted=self._across, second=True)
