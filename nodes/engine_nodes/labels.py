from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from engine import DrawProgram, Node, Texture, export
from engine_nodes.face_pass import FacePass

_GLYPHS = "0123456789#% "  # in the order that shaders/face/label.frag counts them
_CELL = (40, 72)


class FaceLabelNode(Node):
    """Writes each face's id and score under it, in a colour that goes with the id."""

    size: float = export(0.035, min=0.005, max=0.5, doc="A label's height, in picture heights.")
    show_id: bool = export(True)
    show_score: bool = export(True)

    def start(self) -> None:
        glyphs = Texture(_CELL[0] * len(_GLYPHS), _CELL[1], "r8", mipmaps=True)
        glyphs.write(_draw_glyphs())
        self._pass = FacePass(DrawProgram("engine/face/label.vert", "engine/face/label.frag"))
        self._pass.program.set(glyphs=glyphs)

    def render(self) -> None:
        height = max(self.size * self.picture.size[1], 12)
        self._pass.draw(
            self.picture.canvas,
            self.detections,
            "alpha",
            cell=(height * _CELL[0] / _CELL[1], height),
            show_id=self.show_id,
            show_score=self.show_score,
        )


@cache
def _draw_glyphs() -> NDArray[np.uint8]:
    width, height = _CELL
    sheet, font = Image.new("L", (width * len(_GLYPHS), height)), ImageFont.load_default(48)
    for number, glyph in enumerate(_GLYPHS):
        centre = ((number + 0.5) * width, height / 2)
        ImageDraw.Draw(sheet).text(centre, glyph, 255, font, "mm", stroke_width=1)
    return np.asarray(sheet)
