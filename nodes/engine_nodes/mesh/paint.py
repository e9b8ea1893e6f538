from engine import (
    Buffer,
    Color,
    DrawArguments,
    DrawProgram,
    LiveTexture,
    Node,
    Picture,
    TextureSource,
    export,
)
from engine_nodes.mesh import meshes_for
from engine_nodes.mesh.geometry import standard_face
from engine_nodes.mesh.pipeline import Meshes

SURFACE, UNSEEN = "engine/mesh/surface.vert", "engine/mesh/unseen.frag"


class Surface:
    """The triangles of every mesh, as one indirect draw."""

    def __init__(self) -> None:
        corners = standard_face().corners()
        self.corners, self.arguments = Buffer(corners), DrawArguments(len(corners))
        self._unseen = DrawProgram(SURFACE, UNSEEN)

    def draw_depth(self, picture: Picture, meshes: Meshes) -> None:
        """From now on the faces hide what is behind them, their own far side too."""
        self.arguments.copy_count(meshes)
        with picture.depth.over(picture.canvas) as target:
            self._unseen.draw(
                target, self.arguments, "premultiplied", Meshes=meshes, Corners=self.corners
            )


class FacePaintNode(Node):
    """Paints a texture on each face's mesh or, without one, draws the mesh as a wireframe."""

    texture: TextureSource | None = export(
        None, doc="Laid out as the template from `python -m engine_nodes.mesh template.png`."
    )
    color: Color = export("white", doc="Multiplies what is drawn.")
    opacity: float = export(1.0, min=0, max=1)
    line_width: float = export(1.0, min=0, max=20, doc="Of the wireframe, in pixels.")
    openings: bool = export(False, doc="Paint over the eyes and the open mouth too.")

    def start(self) -> None:
        self._surface, self._texture = Surface(), LiveTexture(self, "texture")
        self._programs: dict[bool, DrawProgram] = {}

    def render(self) -> None:
        picture, meshes, surface = self.picture, meshes_for(self), self._surface
        if not meshes.room:
            return
        if (wireframe := self.texture is None) not in self._programs:
            defines = {"WIREFRAME": wireframe}
            self._programs[wireframe] = DrawProgram(SURFACE, "engine/mesh/paint.frag", defines)
        paint, alpha = self._texture.now(), self.opacity * self.color.a
        surface.draw_depth(picture, meshes)
        with picture.depth.over(picture.canvas) as target:
            self._programs[wireframe].draw(
                target,
                surface.arguments,
                "premultiplied",
                Meshes=meshes,
                Corners=surface.corners,
                paint=paint,
                tint=(*(alpha * part for part in self.color[:3]), alpha),
                line_width=self.line_width,
                openings=self.openings,
            )
