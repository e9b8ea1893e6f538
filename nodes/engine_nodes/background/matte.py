"""Where the person is: a network's answer, steadied over time and fitted to the picture's edges."""

import math
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from engine import (
    Backend,
    DrawArguments,
    DrawProgram,
    EngineError,
    Model,
    Networks,
    Preprocessor,
    Tensor,
    TensorFormat,
    Texture,
    View,
)

SIDE, _TILES = 256, 32  # as in shaders/background/state.glsl
_SETTLING_SECONDS = 0.25


class Tiles(IntEnum):
    ROOM, OUTLINE, PERSON = range(3)


def whole_pass(name: str, **defines: int) -> DrawProgram:
    return DrawProgram("engine/draw/whole.vert", f"engine/background/{name}.frag", defines)


def tile_pass(name: str, **defines: bool) -> DrawProgram:
    return DrawProgram("engine/background/tile.vert", f"engine/background/{name}.frag", defines)


class Segmenter:
    """A network from RGB in 0 to 1 to each pixel's chance of being a person."""

    def __init__(self, model: Model, backend: Backend) -> None:
        shape = model.input_shape
        if len(shape) != 4 or 3 not in (shape[1], shape[3]):
            raise EngineError(f"{model.path} takes shape {shape}, which is not an RGB picture")
        last = shape[1] != 3
        height, width = shape[1:3] if last else shape[2:]
        format = TensorFormat(deviation=(255, 255, 255), channels_last=last)
        self._view = View.stretched((width or SIDE, height or SIDE), (SIDE, SIDE))
        self._shape, self._preprocessor = format.shape(self._view.size), Preprocessor(format)
        self._networks, self._path = Networks(model, backend), model.path
        self.backend = self._networks.at(self._shape).backend

    def run(self, small: Texture) -> Tensor:
        network = self._networks.at(self._shape)
        self._preprocessor.reading(small)(self._view, network.input, network.all_on_host)
        found = next(iter(network.run().values()))
        if len(sides := [side for side in found.shape if side != 1]) != 2:
            raise EngineError(f"{self._path} gives shape {found.shape}, which is not a matte")
        return found._replace(shape=tuple(sides))


class Matte:
    """Each frame: `look`, then `follow` or `lose`."""

    def __init__(self) -> None:
        self.picture = Texture(1, 1)
        self.small, self.state, self._next = (Texture(SIDE, SIDE) for _ in range(3))
        self._motion, self._tiles = Texture(SIDE // 4, SIDE // 4, "r8"), Texture(_TILES, _TILES)
        self._fit = Texture(SIDE, SIDE, "rgba32f")
        self._passes = {name: whole_pass(name) for name in ("motion", "steady", "tiles")}
        self._shrinkers: dict[tuple[int, ...], DrawProgram] = {}
        self._fitter = tile_pass("fit")
        self._every_tile = DrawArguments()
        self._every_tile.write(np.array([6 * _TILES**2, 1], np.uint32))
        self._fit.clear((0, 0, 0, 0))
        self._lost = True
        self.lose()

    def look(self, picture: Texture) -> None:
        """Keep a copy of the picture, which is about to be painted on, and a small one."""
        self.picture.copy_from(picture)
        self.shrink(picture, self.small)

    def shrink(self, picture: Texture, small: Texture) -> Texture:
        taps = across, down = tuple(math.ceil(side / SIDE / 2) for side in picture.size)
        if taps not in self._shrinkers:
            self._shrinkers[taps] = whole_pass("shrink", ACROSS=across, DOWN=down)
        self._shrinkers[taps].draw(small, 1, "replace", picture=picture)
        return small

    def follow(self, found: Tensor, seconds: float) -> None:
        """Take up the network's matte, so long after the last one."""
        rate = 1.0 if self._lost else 1 - math.exp(-seconds / _SETTLING_SECONDS)
        both = {"small": self.small, "state": self.state}
        self._passes["motion"].draw(self._motion, 1, "replace", **both)
        self._passes["steady"].draw(
            self._next,
            1,
            "replace",
            motion=self._motion,
            Matte=found.range,
            matte_size=found.shape[::-1],
            least_rate=rate,
            **both,
        )
        self.state, self._next, self._lost = self._next, self.state, False
        self._passes["tiles"].draw(self._tiles, 1, "replace", state=self.state)
        self.draw(self._fitter, self._fit, Tiles.OUTLINE, state=self.state, grow=1)

    def lose(self) -> None:
        """Take everything for room, and forget the past."""
        self.state.clear((0, 0, 0, 0))
        self._tiles.clear((0, 0, 0, 0))
        self._lost = True

    def draw(self, program: DrawProgram, target: Texture, kind: Tiles, **inputs: Any) -> None:
        """Run a `tile_pass` over the tiles of one kind."""
        if program.uses("fit"):
            inputs |= {"fit": self._fit, "picture": self.picture}
        program.draw(target, self._every_tile, "replace", tiles=self._tiles, kind=kind, **inputs)

    def whole(self) -> Texture:
        """At the picture's size, from 0 for room to 1 for person."""
        texture, inside, outline = self._whole
        texture.resize(*self.picture.size)
        texture.clear((0, 0, 0, 0))
        self.draw(inside, texture, Tiles.PERSON)
        self.draw(outline, texture, Tiles.OUTLINE)
        return texture

    @cached_property
    def _whole(self) -> tuple[Texture, DrawProgram, DrawProgram]:
        inside, outline = (tile_pass("person", OUTLINE=each) for each in (False, True))
        return Texture(1, 1, "r8"), inside, outline
