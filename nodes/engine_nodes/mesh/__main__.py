"""Writes the template that a FacePaintNode's texture is painted on."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image, ImageDraw

from engine import Destination, EngineError
from engine_nodes.mesh.geometry import standard_face

_FINE = 2  # drawn large and shrunk, for smooth lines


def template(size: int) -> Image.Image:
    """The mesh's edges on nothing, with the eyes and the mouth shaded."""
    face, image = standard_face(), Image.new("RGBA", (size * _FINE,) * 2)
    pen, triangles = ImageDraw.Draw(image), (face.uvs[face.triangles] * image.width).reshape(-1, 6)
    for corners, skin in zip(triangles.tolist(), face.is_skin, strict=True):
        pen.polygon(corners, None if skin else "#ff4f8b80")
    for corners in triangles.tolist():
        pen.line(corners + corners[:2], "#1d8fe1", _FINE)
    return image.reduce(_FINE)


def main(
    file: Annotated[Path, typer.Argument(help="The PNG to write.")],
    size: Annotated[int, typer.Option(min=64, max=4096, help="Its side, in pixels.")] = 1024,
) -> None:
    """Write the face's UV template. Paint on a layer above it, and save that layer alone."""
    try:
        if file.suffix.lower() != ".png":
            raise EngineError(f"{file}: the template is a PNG, so end its name in .png")
        template(size).save(data := io.BytesIO(), "PNG")
        with Destination(file).whole() as scratch:
            scratch.write_bytes(data.getvalue())
    except EngineError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    typer.run(main)
