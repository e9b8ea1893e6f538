"""Sprites that follow each other are drawn in one call, since a call costs more than a sprite."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from engine.gpu.buffers import Buffer
from engine.gpu.programs import DrawProgram
from engine.gpu.resource import Owner, owned_by
from engine.gpu.textures import Texture

Hook = TypeVar("Hook", bound=Callable[..., None])

_NUMBERS = 12  # for each sprite, as in shaders/draw/sprites.vert
_MOST_SPRITES = 4096
_MOST_TEXTURES = 8  # as in shaders/draw/sprites.frag


def only_sprites(render: Hook) -> Hook:
    """Marks a `render` that draws through `tree.sprites` alone, and each texture in one state."""
    vars(render)["only_sprites"] = True
    return render


class Sprites(Owner):
    def __init__(self) -> None:
        self.shared: dict[object, Any] = {}
        """What neighbours have in common. It is emptied before any other code can change that."""
        self._gathering = False
        self._target: Texture | None = None
        self._waiting: list[float] = []
        self._slots: dict[Texture, int] = {}
        self._programs: dict[bool, DrawProgram] = {}

    @cached_property
    def white(self) -> Texture:
        """For a plain rectangle."""
        with owned_by(self):
            texture = Texture(1, 1)
        texture.clear((1, 1, 1, 1))
        return texture

    @cached_property
    def _buffer(self) -> Buffer:
        with owned_by(self):
            return Buffer(4 * _NUMBERS * _MOST_SPRITES, zeroed=False)

    def draw(
        self,
        target: Texture,
        texture: Texture,
        matrix: Sequence[float],
        color: Sequence[float],
        opacity: float = 1.0,
    ) -> None:
        """`matrix` is two rows of three, which take the unit square to pixels. `color` is RGBA."""
        if opacity > 0:
            slots = self._slots
            if target is not self._target or len(self._waiting) >= _NUMBERS * _MOST_SPRITES:
                self.flush()
            if (slot := slots.get(texture)) is None:
                if len(slots) == _MOST_TEXTURES:
                    self.flush()
                slot = slots[texture] = len(slots)
            self._target = target
            self._waiting += (*matrix, *color, opacity, slot)
        if not self._gathering:
            self.shared.clear()
            self.flush()

    @contextmanager
    def gathered(self) -> Iterator[None]:
        self._gathering = True
        try:
            yield
        finally:
            self._gathering = False
            self.shared.clear()
            self.flush()

    def flush(self) -> None:
        """Draw what is waiting."""
        target, waiting, textures = self._target, self._waiting, list(self._slots)
        self._target, self._waiting = None, []
        self._slots.clear()
        if target is None:
            return
        if (several := len(textures) > 1) not in self._programs:
            with owned_by(self):
                shaders = "engine/draw/sprites.vert", "engine/draw/sprites.frag"
                self._programs[several] = DrawProgram(*shaders, {"SEVERAL": several})
        samplers = {f"sprite{n}": textures[n % len(textures)] for n in range(_MOST_TEXTURES)}
        self._buffer.write(np.frombuffer(array("f", waiting), np.uint8))
        self._programs[several].draw(
            target, len(waiting) // _NUMBERS, "premultiplied", Sprites=self._buffer, **samplers
        )
