"""A frame on the GPU: the clean texture that detectors read, and the canvas that nodes draw on."""

from functools import cache, cached_property

import numpy as np

from engine.gpu.context import context
from engine.gpu.programs import ComputeProgram, DrawProgram
from engine.gpu.resource import owned_by
from engine.gpu.textures import Screen, Texture
from engine.gpu.transfer import Uploader
from engine.media.frame import ColorCoding, Frame, Wants

Box = tuple[float, float, float, float]


def device_wants() -> Wants:
    """Frames as this GPU takes them best. swscale converts faster than a software renderer."""
    return Wants(yuv=not context().software, longest_side=context().limits.texture_size)


class Picture:
    def __init__(self) -> None:
        self.frame = Frame((1280, 720))
        """The host frame last loaded, with its `time`, `index` and `source`."""
        self.serial = 0
        """Counts the frames loaded, so that a node can tell a new one from a redrawn one."""
        self.view: Box | None = None
        """The part to show this frame, as x1, y1, x2, y2. None shows it all."""
        self.texture = Texture(*self.frame.size)
        self.texture.clear()
        self._planes: list[Texture] = []
        self._uploader = Uploader()
        self._converters: dict[int, ComputeProgram] = {}

    @property
    def size(self) -> tuple[int, int]:
        return self.texture.size

    @cached_property
    def canvas(self) -> Texture:
        """What nodes draw on in `render`. It starts each frame as a copy of `texture`."""
        return self._own_texture()

    @cached_property
    def _snapshot(self) -> Texture:
        return self._own_texture()

    @cached_property
    def _copier(self) -> DrawProgram:
        with owned_by(None):
            return DrawProgram("engine/draw/quad.vert", "engine/draw/copy.frag")

    def _own_texture(self) -> Texture:
        with owned_by(None):  # it lives with the picture, not with the node that asked first
            return Texture(*self.size)

    def snapshot(self) -> Texture:
        """A copy of the canvas as it is now, for a shader that reads it while drawing on it."""
        self._snapshot.copy_from(self.canvas)
        return self._snapshot

    def load(self, frame: Frame) -> None:
        repeated = frame.planes is self.frame.planes and frame.size == self.size
        self.texture.resize(*frame.size)
        if not repeated:
            with owned_by(None):
                if len(frame.planes) == 3:
                    self._convert(frame)
                elif frame.planes:
                    self._uploader.upload([self.texture], frame.planes)
                else:
                    self.texture.clear()
        self.frame = frame
        self.serial += 1

    def _convert(self, frame: Frame) -> None:
        luma, chroma, _ = frame.planes
        if [(p.shape, p.dtype) for p in self._planes] != [(p.shape, p.dtype) for p in frame.planes]:
            self._planes = [
                Texture(plane.shape[1], plane.shape[0], "r8" if frame.bits == 8 else "r16")
                for plane in frame.planes
            ]
        self._uploader.upload(self._planes, frame.planes)
        transfer = frame.coding.transfer if frame.coding.hdr else 0
        if transfer not in self._converters:
            shader = "engine/picture/from_yuv.comp"
            self._converters[transfer] = ComputeProgram(shader, {"TRANSFER": transfer})
        self._converters[transfer].run(
            *frame.size,
            picture=self.texture,
            plane_y=self._planes[0],
            plane_u=self._planes[1],
            plane_v=self._planes[2],
            to_rgb=_texels_to_rgb(frame.coding, frame.bits),
            chroma_shift=(
                int(chroma.shape[1] < luma.shape[1]),
                int(chroma.shape[0] < luma.shape[0]),
            ),
            orientation=frame.orientation,
        )

    def reset_canvas(self) -> None:
        self.canvas.copy_from(self.texture)

    def shown_box(self) -> Box:
        return self.view or (0, 0, *self.size)

    def draw_into(self, target: Texture | Screen, place: Box, opaque: bool = False) -> None:
        """Draw the shown part of the canvas into a box of the target. A reversed box flips it."""
        left, top, right, bottom = place
        shown = self.shown_box()
        self._copier.draw(
            target,
            1,
            "replace",
            image=self.canvas,
            transform=(right - left, 0, left, 0, bottom - top, top, 0, 0, 1),
            region=np.divide(shown, self.size * 2),
            shrunk=shown[2] - shown[0] > 1.4 * abs(right - left),
            opaque=opaque,
        )


def fit(size: tuple[float, float], room: Box) -> Box:
    """The largest box of this shape in the middle of the room."""
    left, top, right, bottom = room
    scale = min((right - left) / size[0], (bottom - top) / size[1])
    width, height = round(size[0] * scale), round(size[1] * scale)
    x, y = left + (right - left - width) // 2, top + (bottom - top - height) // 2
    return x, y, x + width, y + height


@cache
def _texels_to_rgb(coding: ColorCoding, bits: int) -> tuple[float, ...]:
    top = 255 if bits == 8 else 65535
    matrix = np.linalg.inv(coding.rgb_to_yuv(bits)) * [top, top, top, 1]
    return tuple(matrix.ravel().tolist())
