import logging
import math
import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from engine import Box, Color, EngineError, Texture, context, export, find_file, only_sprites
from engine_nodes.node2d import Drawn2D

log = logging.getLogger("engine")

_SHARPNESS = 2  # texels to a pixel, so that text survives being scaled up
_MOST_TEXELS = 32_000_000
_SHARES = {"left": 0.0, "center": 0.5, "right": 1.0}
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


def _default_font() -> str:
    """The window's Roboto, found without loading the window's library."""
    spec = find_spec("imgui_bundle")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / "assets/fonts/Roboto/Roboto-Regular.ttf")


def _wrapped(paragraph: str, font: ImageFont.FreeTypeFont, room: float) -> Iterator[str]:
    """Lines break after spaces and hyphens. A word that fits on no line breaks anywhere."""
    line = ""
    for word in re.split(r"(?<=[ -])", paragraph):
        for piece in word if font.getlength(word.rstrip()) > room else [word]:
            if line and piece.strip() and font.getlength((line + piece).rstrip()) > room:
                yield line.rstrip()
                line = ""
            line += piece
    yield line.rstrip()


class _Layout(NamedTuple):
    font: ImageFont.FreeTypeFont
    rim: int
    lines: list[tuple[float, int, str]]
    box: Box


class TextNode(Drawn2D):
    """Draws text. The default font has Latin, Greek and Cyrillic."""

    text: str = export("")
    font: str | None = export(
        None,
        resolve=_resolve_font,
        doc="A font file, or an installed one's file name: `DejaVuSans`.",
    )
    size: int = export(48, min=4, max=512, doc="The letters' height in pixels.")
    outline: int = export(2, min=0, max=32)
    outline_color: Color = export("black")
    align: Literal["left", "center", "right"] = export("center")
    width: float | None = export(
        None, min=1, max=16384, doc="Of its box in pixels, padding included. Longer lines wrap."
    )
    background: Color | None = export(None, doc="Fills its box, unless there is no text.")
    padding: float = export(12.0, min=0, max=512, doc="Pixels of background around the text.")

    def start(self) -> None:
        self._texture = Texture(1, 1, mipmaps=True)
        self._drawn: tuple[object, ...] = ()
        self._checked = set(" \n")

    @only_sprites
    def render(self) -> None:
        letters = self.text, self.font, self.size, self.outline, self.outline_color
        wanted = (*letters, self.align, self.width, self.background and self.padding)
        if wanted != self._drawn:
            self._size = self._rasterise()
            self._drawn = wanted
        if self.background and self.text:
            self.draw(self.tree.sprites.white, self._size, self.background)
        self.draw(self._texture, self._size)

    def _rasterise(self) -> tuple[float, float]:
        """Give its size in pixels. Text that is too large for a texture is drawn less sharply."""
        sharpness = float(_SHARPNESS)
        while True:
            font, rim, lines, (left, top, right, bottom) = self._lay_out(sharpness)
            width, height = math.ceil(right - left), math.ceil(bottom - top)
            side = context().limits.texture_size / max(width, height)
            if (fits := min(side, math.sqrt(_MOST_TEXELS / (width * height)))) >= 1:
                break
            if (sharpness := 0.9 * fits * sharpness) * self.size < 1:
                raise EngineError("the text is too long to draw")
        self._check_letters(font)
        image = Image.new("RGBA", (width, height))
        stroke = tuple(round(255 * channel) for channel in self.outline_color)
        for x, y, line in lines:
            ImageDraw.Draw(image).text(
                (x - left, y - top), line, "white", font, stroke_width=rim, stroke_fill=stroke
            )
        self._texture.resize(width, height)
        self._texture.write(np.asarray(image.convert("RGBa")))
        return width / sharpness, height / sharpness

    def _lay_out(self, sharpness: float) -> _Layout:
        try:
            font = ImageFont.truetype(self.font or _default_font(), self.size * sharpness)
        except OSError:
            raise EngineError(f"{self.font} is not a font that can be read") from None
        rim, texts = round(self.outline * sharpness), self.text.splitlines() or [""]
        margin = max(self.padding * sharpness if self.background else 0, rim + 2)
        if self.width:
            room = max(self.width * sharpness - 2 * margin, 0)
            texts = [line for paragraph in texts for line in _wrapped(paragraph, font, room)]
        else:
            room = max(map(font.getlength, texts))
        pitch, share = sum(font.getmetrics()) + rim, _SHARES[self.align]
        lines = [(share * (room - font.getlength(t)), n * pitch, t) for n, t in enumerate(texts)]
        boxes = [np.add(font.getbbox(t, stroke_width=rim), (x, y, x, y)) for x, y, t in lines]
        boxes = [box + (-2, -2, 2, 2) for box in boxes]
        if self.background or self.width:  # a box that does not jump with the letters
            far = room + margin, len(lines) * pitch - rim + margin
            boxes.append(np.array([-margin, -margin, *far]))
        (left, top), (right, bottom) = np.min(boxes, axis=0)[:2], np.max(boxes, axis=0)[2:]
        return _Layout(font, rim, lines, (left, top, right, bottom))

    def _check_letters(self, font: ImageFont.FreeTypeFont) -> None:
        if new := set(self.text) - self._checked:
            self._checked |= new
            absent = bytes(font.getmask(_NO_SUCH_LETTER))
            if missing := sorted(
                c for c in new if not c.isspace() and bytes(font.getmask(c)) == absent
            ):
                log.warning(
                    "%s: its font has no %s; set font to one that has", self.path, "".join(missing)
                )
