"""Textures that change with time: animations, sprite sheets and videos."""

from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt

from engine.errors import EngineError
from engine.files import ASSETS
from engine.flow.images import ImageTexture, premultiplied
from engine.flow.picture import Picture, device_wants
from engine.gpu.context import context
from engine.gpu.programs import DrawProgram
from engine.gpu.resource import Resource, Share, owned_by
from engine.gpu.reuse import reused
from engine.gpu.textures import Texture
from engine.media.frame import Wants
from engine.media.kinds import video_format
from engine.media.pacing import PacedFeed
from engine.media.sources import open_feed

_MOST_CELLS = 4096
_MOST_KEPT_PIXELS = 32_000_000  # a longer animation is decoded as it plays


class SpriteSheet(BaseModel):
    """A picture file cut into equal cells, which play row by row."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    file: Path
    columns: Annotated[int, Field(ge=1, le=_MOST_CELLS)] = 1
    rows: Annotated[int, Field(ge=1, le=_MOST_CELLS)] = 1
    first: Annotated[int, Field(ge=0)] = 0
    frames: PositiveInt | None = None
    """By default, all from `first` on."""
    fps: Annotated[NonNegativeFloat, Field(le=1000)] = 12
    loop: bool = True

    def cells(self) -> range:
        count = self.columns * self.rows
        if count > _MOST_CELLS:
            raise ValueError(f"it is past the limit of {_MOST_CELLS} cells")
        if self.first + (self.frames or 1) > count:
            raise ValueError(f"`first` and `frames` reach past its {count} cells")
        return range(self.first, self.first + self.frames if self.frames else count)


class Player(Protocol):
    def at(self, seconds: float) -> Texture:
        """What shows so long after its start, with mipmaps and premultiplied alpha."""

    def close(self) -> None:
        """Let go of what it alone uses."""


def open_player(source: Path | SpriteSheet) -> Player:
    if isinstance(source, Path) and not isinstance(known := Share.existing(source), Flipbook):
        if video_format(source):
            return Stream(source)
        if known or not (pixels := _animation_pixels(source)):
            share = Share(source, lambda: ImageTexture(source))
            return Still(share.resource, share)
        if pixels > _MOST_KEPT_PIXELS:
            return Stream(source)
    return _Reader(Share(source, lambda: Flipbook(source)))


def _animation_pixels(file: Path) -> int:
    """In all of its frames, or 0 for a still."""
    if file.is_relative_to(ASSETS):  # all are stills, and launch saves an import
        return 0
    from engine.media.pictures import PictureReader

    reader = PictureReader(file, Wants())
    moves = reader.count > 1 and not reader.paged
    return reader.count * reader.size[0] * reader.size[1] if moves else 0


class Still:
    def __init__(self, texture: Texture, hold: Resource | None = None) -> None:
        self.texture, self._hold = texture, hold

    def at(self, seconds: float) -> Texture:
        return self.texture

    def close(self) -> None:
        if self._hold:
            self._hold.release()


class Flipbook(Resource):
    """A texture for each frame, so that any number of nodes can each be at their own."""

    def __init__(self, source: Path | SpriteSheet) -> None:
        super().__init__()
        self._source = source
        self._loops = isinstance(source, Path) or source.loop
        self.files = ((source if isinstance(source, Path) else source.file).resolve(),)
        self.reload()

    def reload(self) -> None:
        frames = reused((Flipbook, self._source), self._decode)
        with owned_by(None):
            pages = [Texture(pixels.shape[1], len(pixels), mipmaps=True) for pixels, _ in frames]
        for page, (pixels, _) in zip(pages, frames, strict=True):
            page.write(pixels)
        if self._finalizer:
            self._finalizer()
        self._hold(lambda: _release(pages))
        self._pages, self._ends = pages, list(accumulate(seconds for _, seconds in frames))

    def _decode(self) -> list[tuple[NDArray[np.uint8], float]]:
        from engine.media.pictures import PictureReader, read_picture

        sheet, limit = self._source, context().limits.texture_size
        if isinstance(sheet, Path):
            frames = PictureReader(sheet, Wants(longest_side=limit)).frames()
            return [(premultiplied(f.planes[0]), float(f.duration * f.time_base)) for f in frames]
        whole = premultiplied(read_picture(sheet.file, limit))
        height, width = whole.shape[:2]
        if width % sheet.columns or height % sheet.rows:
            raise EngineError(
                f"{sheet.file} is {width}×{height}, which does not divide into "
                f"{sheet.columns} columns and {sheet.rows} rows"
            )
        rows = np.split(whole, sheet.rows)
        cells = [cell for row in rows for cell in np.split(row, sheet.columns, axis=1)]
        return [(cells[n], 1 / sheet.fps if sheet.fps else np.inf) for n in sheet.cells()]

    def at(self, seconds: float) -> Texture:
        seconds += 1e-6  # a sum of frame times may fall just short of a page's start
        if self._loops and self._ends[-1]:
            seconds %= self._ends[-1]
        return self._pages[min(bisect_right(self._ends, seconds), len(self._pages) - 1)]


def _release(pages: list[Texture]) -> None:
    for page in pages:
        page.release()


class _Reader:
    def __init__(self, share: Share[Flipbook]) -> None:
        self.at, self.close = share.resource.at, share.release


class SpriteCopy:
    """Makes a picture fit to draw as a sprite. Being a copy, it may be drawn on that picture."""

    def __init__(self) -> None:
        self.texture = Texture(1, 1, mipmaps=True)

    @cached_property
    def _multiplier(self) -> DrawProgram:
        return DrawProgram("engine/draw/whole.vert", "engine/draw/whole.frag")

    def take(self, image: Texture, has_alpha: bool) -> Texture:
        if has_alpha:
            self.texture.resize(*image.size)
            self.texture.clear((0, 0, 0, 0))
            self._multiplier.draw(self.texture, 1, "alpha", image=image)
            self.texture.make_mipmaps()
        else:
            self.texture.copy_from(image)
        return self.texture


class Stream(Resource):
    """A video or a long animation, looping. Each frame is waited for, so that renders repeat."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.files = (file.resolve(),)
        self._picture, self._copy = Picture(), SpriteCopy()
        self.reload()

    def reload(self) -> None:
        frames = open_feed(str(self.files[0]), device_wants(), loop=True)
        self._feed = feed = PacedFeed(frames, start=0)
        if self._finalizer:
            self._finalizer()
        self._hold(feed.close)

    def at(self, seconds: float) -> Texture:
        if frame := self._feed.due(seconds):
            frame = (frame.jump and self._feed.due(seconds)) or frame
            self._picture.load(frame)
            self._copy.take(self._picture.texture, frame.has_alpha)
        return self._copy.texture

    def close(self) -> None:
        self.release()
        self._picture.release()
