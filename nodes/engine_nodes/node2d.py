"""Plain 2D nodes, whose transforms are inherited."""

import math

import numpy as np
from numpy.typing import NDArray

from engine import (
    Box,
    Color,
    LiveTexture,
    Node,
    Texture,
    TextureSource,
    Vec2,
    export,
    only_sprites,
)

Pair = tuple[float, float]
Matrix = tuple[float, float, float, float, float, float]
"""The top two rows of a 3×3 transform. At this size, NumPy is several times slower."""
_IDENTITY: Matrix = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


def transform_of(position: Pair, degrees: float, scale: Pair) -> Matrix:
    wide, tall = scale[0], scale[1]
    if not degrees:
        return wide, 0.0, position[0], 0.0, tall, position[1]
    cos, sin = math.cos(turn := math.radians(degrees)), math.sin(turn)
    return cos * wide, -sin * tall, position[0], sin * wide, cos * tall, position[1]


def product(outer: Matrix, inner: Matrix) -> Matrix:
    a, b, x, c, d, y = outer
    e, f, u, g, h, v = inner
    x, y = a * u + b * v + x, c * u + d * v + y
    return a * e + b * g, a * f + b * h, x, c * e + d * g, c * f + d * h, y


class Node2D(Node):
    """A place in the picture. The 2D nodes below it move, turn, scale and fade with it."""

    position: Vec2 = export((0, 0), doc="Pixels right and down from its parent.")
    rotation: float = export(0.0, doc="Degrees, clockwise.")
    scale: Vec2 = export((1, 1))
    opacity: float = export(1.0, min=0, max=1)

    def own_placement(self) -> tuple[Matrix, float]:
        """Its transform and opacity, apart from its ancestors'."""
        return transform_of(self.position, self.rotation, self.scale), self.opacity

    def _inherited(self) -> tuple[Matrix, float]:
        matrix, opacity = _IDENTITY, 1.0
        for node in self.ancestors():
            if isinstance(node, Node2D):
                outer, share = node.own_placement()
                matrix, opacity = product(outer, matrix), opacity * share
        return matrix, opacity

    def placement(self) -> tuple[NDArray[np.float64], float]:
        """The matrix from its own pixels to the picture's, and its opacity there."""
        (outer, share), (own, opacity) = self._inherited(), self.own_placement()
        matrix = product(outer, own)
        return np.array([matrix[:3], matrix[3:], (0, 0, 1)], np.float64), opacity * share

    def drawn_box(self) -> Box | None:
        """What it covers, in its own pixels. The editor outlines this, and puts handles on it."""
        return None

    @property
    def global_position(self) -> Vec2:
        return Vec2(*self.placement()[0][:2, 2].tolist())


class Drawn2D(Node2D):
    """A 2D node that draws a texture."""

    color: Color = export("white", doc="Multiplies what is drawn.")
    pivot: Vec2 = export((0.5, 0.5), doc="The point of it that sits at `position`.")

    _drawn_size: Pair = (0, 0)

    def drawn_box(self) -> Box:
        (width, height), (across, down) = self._drawn_size, self.pivot
        return -across * width, -down * height, (1 - across) * width, (1 - down) * height

    def draw(self, texture: Texture, size: Pair, color: Color | None = None) -> None:
        """This runs for a thousand sprites in a frame, so siblings share what they can."""
        self._drawn_size, sprites = size, self.tree.sprites
        family = self.parent if self.picture_from is None else (self,)
        if (shared := sprites.shared.get(family)) is None:
            shared = sprites.shared[family] = self.picture.canvas, *self._inherited()
        (canvas, outer, share), (matrix, opacity) = shared, self.own_placement()
        a, b, x, c, d, y = matrix if outer is _IDENTITY else product(outer, matrix)
        width, height, pivot = size[0], size[1], self.pivot
        a, b, c, d, across, down = a * width, b * height, c * width, d * height, pivot[0], pivot[1]
        matrix = a, b, x - a * across - b * down, c, d, y - c * across - d * down
        sprites.draw(canvas, texture, matrix, color or self.color, opacity * share)


class SpriteNode(Drawn2D):
    """Draws a texture, or without one a rectangle."""

    texture: TextureSource | None = export(None)
    size: Vec2 | None = export(None, min=0, doc="In pixels. By default the texture's own.")

    def start(self) -> None:
        self._texture = LiveTexture(self, "texture")

    @only_sprites
    def render(self) -> None:
        texture, size = self._texture.now(), self.size
        if size is None:
            self.draw(texture, texture.size if self.texture else (100, 100))
        else:
            self.draw(texture, size)
