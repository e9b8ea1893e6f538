from typing import Literal

from engine import MESH_POINTS, DrawProgram, LiveTexture, Node, TextureSource, export
from engine_nodes.anchors import ON_MESH, WEIGHTS, WIDTH
from engine_nodes.face_pass import FacePass
from engine_nodes.mesh import meshes_for

Anchor = Literal["eyes", "nose", "mouth", "head"]


class StickerNode(Node):
    """Pins a sprite to a part of each face, following its roll and size."""

    textures: list[TextureSource] = export(
        ["sunglasses.png"], doc="A set of sprites. Each track id keeps one of them."
    )
    anchor: Anchor = export("eyes")
    point: int | None = export(
        None, min=0, max=MESH_POINTS - 1, doc="A point of the face's mesh, in place of `anchor`."
    )
    follow_pose: bool = export(False, doc="Turns and nods with the face's mesh.")
    scale: float = export(1.0, min=0, max=10, doc="The sprite's width, in face widths.")
    offset: tuple[float, float] = export(
        (0, 0), min=-3, max=3, doc="Right and down, in face widths."
    )
    opacity: float = export(1.0, min=0, max=1)

    def start(self) -> None:
        self._sheet = LiveTexture(self, "textures")
        self._passes: dict[bool, FacePass] = {}

    def _pass(self) -> FacePass:
        if (on_mesh := self.follow_pose or self.point is not None) not in self._passes:
            shaders = "engine/face/sticker.vert", "engine/draw/sprite.frag"
            self._passes[on_mesh] = FacePass(DrawProgram(*shaders, {"ON_MESH": on_mesh}))
        if on_mesh:
            point, lift = ON_MESH[self.anchor] if self.point is None else (self.point, 0.0)
            program = self._passes[on_mesh].program
            program.set(Meshes=meshes_for(self), mesh_anchor=point, lift=lift)
            program.set(follow_pose=self.follow_pose, needs_mesh=self.point is not None)
        return self._passes[on_mesh]

    def render(self) -> None:
        if self.textures:
            row, count = self._sheet.now(), len(self.textures)
            self._pass().draw(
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
