import logging
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from engine import Color, EngineError, Texture, context, export, find_file
from engine_nodes.node2d import Drawn2D

log = logging.getLogger("engine")

_SHARPNESS = 2  # texels to a pixel, so that text survives being scaled up
_NO_SUCH_LETTER = "\U0010fffe"


def _resolve_font(font: str, folder: Path) -> str:
    try:
        return str(find_file(font, folder))
    except EngineError:
        try:
            ImageFont.truetype(font)  # Pillow searches the system's font folders
        except OSError:
            raise ValueError(
                "it is neither a file nor the file name of an installed font"
            ) from None
    return font


class TextNode(Drawn2D):
    """Draws text. Accents and Chinese need a `font` that has them."""

    text: str = export("")
    font: str | None = export(
        None,
        resolve=_resolve_font,
        doc="A font file, or an installed one's file name: `DejaVuSans`.",
    )
    size: int = export(48, min=4, max=512, doc="The letters' height in pixels.")
    outline: int = export(2, min=0, max=32)
    outline_color: Color = export("black")

    def start(self) -> None:
        self._texture = Texture(1, 1, mipmaps=True)
        self._drawn: tuple[object, ...] = ()
        self._checked = set(" \n")

    def render(self) -> None:
        wanted = (self.text, self.font, self.size, self.outline, self.outline_color)
        if wanted != self._drawn:
            self._rasterise()
            self._drawn = wanted
        self.draw(
            self._texture, (self._texture.width / _SHARPNESS, self._texture.height / _SHARPNESS)
        )

    def _rasterise(self) -> None:
        size, rim = self.size * _SHARPNESS, self.outline * _SHARPNESS
        try:
            font = (
                ImageFont.truetype(self.font, size) if self.font else ImageFont.load_default(size)
            )
        except OSError:
            raise EngineError(f"{self.font} is not a font that can be read") from None
        self._check_letters(font)
        ruler = ImageDraw.Draw(Image.new("L", (1, 1)))
        left, top, right, bottom = ruler.textbbox(
            (0, 0), self.text, font, align="center", stroke_width=rim
        )
        width, height = int(right - left) + 4, int(bottom - top) + 4
        if max(width, height) > context().limits.texture_size:
            raise EngineError(
                "the text is too long to draw; break it into lines or make it smaller"
            )
        image = Image.new("RGBA", (width, height))
        stroke = tuple(round(255 * channel) for channel in self.outline_color)
        ImageDraw.Draw(image).text(
            (2 - left, 2 - top),
            self.text,
            "white",
            font,
            align="center",
            stroke_width=rim,
            stroke_fill=stroke,
        )
        self._texture.resize(width, height)
        self._texture.write(np.asarray(image.convert("RGBa")))

    def _check_letters(self, font: ImageFont.FreeTypeFont | ImageFont.ImageFont) -> None:
        if new := set(self.text) - self._checked:
            self._checked |= new
            absent = bytes(font.getmask(_NO_SUCH_LETTER))
            if missing := sorted(
                c for c in new if not c.isspace() and bytes(font.getmask(c)) == absent
            ):
                log.warning(
                    "%s: its font has no %s; set font to one that has", self.path, "".join(missing)
                )
