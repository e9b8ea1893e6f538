"""Plain 2D nodes, whose transforms are inherited."""

import math

import numpy as np
from numpy.typing import NDArray

from engine import Box, Color, DrawProgram, LiveTexture, Node, Texture, TextureSource, export

Matrix = NDArray[np.float64]


def transform_of(
    position: tuple[float, float], degrees: float, scale: tuple[float, float]
) -> Matrix:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    (x, y), (wide, tall) = position, scale
    return np.array([[cos * wide, -sin * tall, x], [sin * wide, cos * tall, y], [0, 0, 1]])


class Node2D(Node):
    """A place in the picture. The 2D nodes below it move, turn, scale and fade with it."""

    position: tuple[float, float] = export((0, 0), doc="Pixels right and down from its parent.")
    rotation: float = export(0.0, doc="Degrees, clockwise.")
    scale: tuple[float, float] = export((1, 1))
    opacity: float = export(1.0, min=0, max=1)

    def own_placement(self) -> tuple[Matrix, float]:
        """Its transform and opacity, apart from its ancestors'."""
        return transform_of(self.position, self.rotation, self.scale), self.opacity

    def placement(self) -> tuple[Matrix, float]:
        """The matrix from its own pixels to the picture's, and its opacity there."""
        matrix, opacity = self.own_placement()
        for node in self.ancestors():
            if isinstance(node, Node2D):
                outer, share = node.own_placement()
                matrix, opacity = outer @ matrix, opacity * share
        return matrix, opacity

    def drawn_box(self) -> Box | None:
        """What it covers, in its own pixels. The editor outlines this, and puts handles on it."""
        return None

    @property
    def global_position(self) -> tuple[float, float]:
        x, y = self.placement()[0][:2, 2].tolist()
        return x, y


class Drawn2D(Node2D):
    """A 2D node that draws a texture."""

    color: Color = export("white", doc="Multiplies what is drawn.")
    pivot: tuple[float, float] = export((0.5, 0.5), doc="The point of it that sits at `position`.")

    _program: DrawProgram
    _drawn_size: tuple[float, float] = (0, 0)

    def start(self) -> None:
        self._program = DrawProgram("engine/draw/quad.vert", "engine/draw/sprite.frag")

    def drawn_box(self) -> Box:
        (width, height), (across, down) = self._drawn_size, self.pivot
        return -across * width, -down * height, (1 - across) * width, (1 - down) * height

    def draw(self, texture: Texture, size: tuple[float, float]) -> None:
        self._drawn_size = size
        matrix, opacity = self.placement()
        if opacity > 0:
            corner = (-self.pivot[0] * size[0], -self.pivot[1] * size[1])
            self._program.draw(
                self.picture.canvas,
                1,
                "premultiplied",
                sprite=texture,
                transform=matrix @ transform_of(corner, 0, size),
                tint=self.color[:3],
                opacity=opacity * self.color.a,
            )


class SpriteNode(Drawn2D):
    """Draws a texture, or without one a rectangle."""

    texture: TextureSource | None = export(None)
    size: tuple[float, float] | None = export(
        None, min=0, doc="In pixels. By default the texture's own."
    )

    def start(self) -> None:
        super().start()
        self._texture = LiveTexture(self, "texture")

    def render(self) -> None:
        texture = self._texture.now()
        self.draw(texture, self.size or (texture.size if self.texture else (100, 100)))

    def destroy(self) -> None:
        del self._texture
