from engine import DrawProgram, LiveTexture, Node, TextureSource, export
from engine_nodes.face_pass import FacePass


class SpriteOverlayNode(Node):
    """Draws a sprite on each detection or, without a texture, a box shaded by score."""

    texture: TextureSource | None = export(
        None, restart=True, doc="The sprite. It keeps its aspect."
    )
    scale: float = export(1.0, min=0, max=10, doc="At 1 the sprite just covers the box.")
    offset: tuple[float, float] = export((0, 0), min=-3, max=3, doc="Right and down, in boxes.")
    opacity: float = export(1.0, min=0, max=1)

    def start(self) -> None:
        self._sprite = LiveTexture(self, "texture") if self.texture else None
        fragment = "engine/draw/sprite.frag" if self._sprite else "engine/face/box.frag"
        self._pass = FacePass(DrawProgram("engine/face/overlay.vert", fragment))

    def render(self) -> None:
        if sprite := self._sprite and self._sprite.now():
            self._pass.program.set(sprite=sprite)
        self._pass.draw(
            self.picture.canvas,
            self.detections,
            "premultiplied",
            aspect=sprite.width / sprite.height if sprite else 0,
            scale=self.scale,
            offset=self.offset,
            opacity=self.opacity,
        )
