from typing import Literal

from engine import DrawProgram, LiveTexture, Node, TextureSource, export
from engine_nodes.anchors import WEIGHTS, WIDTH
from engine_nodes.face_pass import FacePass

Anchor = Literal["eyes", "nose", "mouth", "head"]


class StickerNode(Node):
    """Pins a sprite to a part of each face, following its roll and size."""

    textures: list[TextureSource] = export(
        ["sunglasses.png"], doc="A set of sprites. Each track id keeps one of them."
    )
    anchor: Anchor = export("eyes")
    scale: float = export(1.0, min=0, max=10, doc="The sprite's width, in face widths.")
    offset: tuple[float, float] = export(
        (0, 0), min=-3, max=3, doc="Right and down, in face widths."
    )
    opacity: float = export(1.0, min=0, max=1)

    def start(self) -> None:
        self._sheet = LiveTexture(self, "textures")
        self._pass = FacePass(DrawProgram("engine/face/sticker.vert", "engine/draw/sprite.frag"))

    def render(self) -> None:
        if self.textures:
            row, count = self._sheet.now(), len(self.textures)
            self._pass.draw(
                self.picture.canvas,
                self.detections,
                "premultiplied",
                sprite=row,
                sprites=count,
                aspect=row.width / count / row.height,
                anchor=sum(WEIGHTS[self.anchor], ()),
                face_width=WIDTH,
                scale=self.scale,
                offset=self.offset,
                opacity=self.opacity,
            )
