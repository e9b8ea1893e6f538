"""A frame on the GPU: raw for sensors, safe once the masks are on it, and a canvas to draw on."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from engine.gpu.buffers import Buffer
from engine.gpu.context import context
from engine.gpu.depth import Depth
from engine.gpu.programs import ComputeProgram, DrawProgram
from engine.gpu.resource import Owner, Resource, owned_by
from engine.gpu.textures import Screen, Texture
from engine.gpu.transfer import layouts_of, pack_offsets, staging_pool, upload
from engine.media.frame import ColorCoding, Frame, Wants, repacked

Box = tuple[float, float, float, float]
Cover = Callable[[Texture], object]


def device_wants() -> Wants:
    """Frames as this GPU takes them best. swscale converts faster than a software renderer."""
    device = context()
    return Wants(device.tuning.in_shaders, device.limits.texture_size, stage=staging_pool().stage)


class Picture(Resource, Owner):
    frame = Frame((1280, 720))
    """The host frame last loaded, with its `time`, `index` and `source`."""

    def __init__(self) -> None:
        super().__init__()
        self.serial = 0
        """Counts the frames loaded, so that a node can tell a new one from a redrawn one."""
        self.view: Box | None = None
        """The part to show this frame, as x1, y1, x2, y2. None shows it all."""
        self.redactions = 0
        """Counts the times that `safe` was made, so that a mask can tell a second `cover`."""
        self.withheld = ""
        """Why this frame is black, if it is."""
        self._covers: Sequence[Cover] = ()
        self._parts: Sequence[Cover] = ()
        self._redacted = -1
        self.texture = self._own_texture(*self.frame.size)
        """Raw: as it was decoded, faces and all."""
        self._planes: Buffer | None = None
        self._converters: dict[tuple[int, int], ComputeProgram] = {}
        self._drawers: dict[bool, DrawProgram] = {}
        self._spares: dict[str, Texture] = {}
        self._noise_size = (0, 0)

    @property
    def size(self) -> tuple[int, int]:
        return self.texture.size

    def add_alpha(self) -> None:
        """Have this frame's transparency kept, even if its source has none."""
        if not self.frame.has_alpha:
            self.frame = replace(self.frame, has_alpha=True)

    @cached_property
    def canvas(self) -> Texture:
        """What nodes draw on in `render`. It starts each frame as a copy of `safe`."""
        return self._own_texture(*self.size)

    @cached_property
    def depth(self) -> Depth:
        """For drawing solids on the canvas. It starts each frame empty."""
        with owned_by(self):
            return Depth()

    def _spare(self, purpose: str) -> Texture:
        if purpose not in self._spares:
            self._spares[purpose] = self._own_texture(*self.size)
        return self._spares[purpose]

    @cached_property
    def _copier(self) -> ComputeProgram:
        with owned_by(self):
            return ComputeProgram("engine/picture/copy.comp")

    def _drawer(self, shrunk: bool) -> DrawProgram:
        if shrunk not in self._drawers:
            with owned_by(self):
                shaders = "engine/draw/quad.vert", "engine/draw/copy.frag"
                self._drawers[shrunk] = DrawProgram(*shaders, {"SHRUNK": shrunk})
        return self._drawers[shrunk]

    def _own_texture(self, width: int, height: int) -> Texture:
        with owned_by(self):  # it lives with the picture, not with the node that asked first
            texture = Texture(width, height)
        texture.clear()
        return texture

    def snapshot(self) -> Texture:
        """A copy of the canvas as it is now, for a shader that reads it while drawing on it."""
        return self._copy(self.canvas, self._spare("snapshot"))

    def load(self, frame: Frame) -> None:
        repeated = frame.planes is self.frame.planes and frame.size == self.size
        self.texture.resize(*frame.size)
        if not repeated:
            with owned_by(self):
                if len(frame.planes) == 3:
                    self._convert(frame)
                elif (
                    frame.planes
                    and frame.planes[0].shape[2] == 3
                    and not context().tuning.in_shaders
                ):
                    self.texture.write(repacked(frame.planes[0]))
                elif frame.planes:
                    upload(self.texture, frame.planes)
                else:
                    self.texture.clear()
        self.frame = frame
        self.serial += 1

    def _convert(self, frame: Frame) -> None:
        luma, chroma, _ = frame.planes
        *offsets, size = pack_offsets(layouts_of(frame.planes))
        if self._planes is None or self._planes.size != size:
            self._planes = Buffer(size, zeroed=False)
        upload(self._planes, frame.planes)
        kind = (frame.coding.transfer if frame.coding.hdr else 0, 8 * luma.itemsize)
        if kind not in self._converters:
            defines = {"TRANSFER": kind[0], "BITS": kind[1]}
            self._converters[kind] = ComputeProgram("engine/picture/from_yuv.comp", defines)
        self._converters[kind].run(
            *frame.size,
            picture=self.texture,
            Planes=self._planes,
            starts=tuple(offset // luma.itemsize for offset in offsets),
            widths=tuple(plane.shape[1] for plane in frame.planes),
            to_rgb=_yuv_to_rgb(frame.coding, frame.bits),
            chroma_shift=(chroma.shape[1] < luma.shape[1], chroma.shape[0] < luma.shape[0]),
            orientation=frame.orientation,
        )

    def begin_frame(self) -> None:
        """Nothing is safe until it is redacted again, since the masks may have changed."""
        self.view, self._redacted = None, -1
        if "depth" in vars(self):
            self.depth.clear()

    def redact(self, parts: Sequence[Cover], rooms: Sequence[Cover] = ()) -> None:
        """Make `safe` from the raw texture and these masks, and start the canvas from it.

        Parts are hidden before a room, whose blur would spread them, and again after it, since
        its outline would trace a face's profile.
        """
        covers, self._parts = [*parts, *rooms, *parts] if rooms else parts, parts
        self._covers, self._redacted, self.withheld = covers, -1, ""
        self.redactions += 1
        if covers:
            safe = self._copy(self.texture, self._spare("safe"))
            for cover in covers:
                cover(safe)
        self._redacted = self.serial
        self._copy(self.safe, self.canvas)

    def withhold(self, reason: str) -> None:
        self._redacted, self.withheld = -1, reason
        self._black(self.canvas)

    @property
    def masked(self) -> bool:
        """Whether the last frame had masks."""
        return bool(self._covers)

    @property
    def safe(self) -> Texture:
        """The frame with its masks on it and nothing else. It is black until they all are."""
        if self._redacted != self.serial:
            return self._black(self._spare("black"))
        return self._spare("safe") if self._covers else self.texture

    def drawn(self) -> Texture:
        """What would be shown now, at the picture's size. Like `safe`, it is black until masked."""
        return self.shown(self.size) if self._redacted == self.serial else self.safe

    def _black(self, texture: Texture) -> Texture:
        texture.resize(*self.size)
        texture.clear()
        return texture

    def coverage(self) -> NDArray[np.bool_] | None:
        """Height by width, True under a mask. None if the picture has no masks.

        The masks paint on noise, so what they cover shows whatever the picture holds there.
        """
        if self._redacted != self.serial:
            return np.ones(self.size[::-1], np.bool_)
        if not self._covers:
            return None
        probe, noise = self._spare("probe"), _noise(self.size)
        probe.resize(*self.size)
        probe.write(noise)
        for cover in self._covers:
            cover(probe)
        changed: NDArray[np.bool_] = probe.read().view(np.uint32) != noise.view(np.uint32)
        return changed[..., 0]

    def fill_covered(self, target: Texture, filling: Texture) -> None:
        """Draw `filling` on the target wherever a mask hides a part of this picture."""
        if not self._parts:
            return
        noise = self._spare("noise")
        if self._noise_size != self.size:
            noise.resize(*self.size)
            noise.write(_noise(self.size))
            self._noise_size = self.size
        probe = self._copy(noise, self._spare("probe"))
        for cover in self._parts:
            cover(probe)
        self._filler.draw(target, 1, "replace", filling=filling, probe=probe, unpainted=noise)

    @cached_property
    def _filler(self) -> DrawProgram:
        with owned_by(self):
            return DrawProgram("engine/draw/whole.vert", "engine/draw/covered.frag")

    def _copy(self, source: Texture, target: Texture) -> Texture:
        if not context().tuning.in_shaders:
            target.copy_from(source)
        else:
            target.resize(*source.size)
            self._copier.run(*source.size, source=source, target=target)
        return target

    def release(self) -> None:
        self.frame = Picture.frame  # the last one's planes may lie in a staging buffer
        self.release_owned()
        super().release()

    def shown_box(self) -> Box:
        return self.view or (0, 0, *self.size)

    def shown(self, size: tuple[int, int], opaque: bool = False) -> Texture:
        """The canvas itself, or a copy if it must be cropped, fitted or laid over black."""
        if self.view is None and self.size == size and not opaque:
            return self.canvas
        fitted = self._spare("fitted")
        fitted.resize(*size)
        fitted.clear()
        self.draw_into(fitted, fit(self.size, (0, 0, *size)), opaque)
        return fitted

    def draw_into(self, target: Texture | Screen, place: Box, opaque: bool = False) -> None:
        """Draw the shown part of the canvas into a box of the target. A reversed box flips it."""
        left, top, right, bottom = place
        shown = self.shown_box()
        shrunk = bool(shown[2] - shown[0] > 1.4 * abs(right - left))  # a view may hold NumPy values
        self._drawer(shrunk).draw(
            target,
            1,
            "replace",
            image=self.canvas,
            transform=(right - left, 0, left, 0, bottom - top, top, 0, 0, 1),
            region=np.divide(shown, self.size * 2),
            opaque=opaque,
        )


def fit(size: tuple[float, float], room: Box) -> Box:
    """The largest box of this shape in the middle of the room."""
    left, top, right, bottom = room
    scale = min((right - left) / size[0], (bottom - top) / size[1])
    width, height = round(size[0] * scale), round(size[1] * scale)
    x, y = left + (right - left - width) // 2, top + (bottom - top - height) // 2
    return x, y, x + width, y + height


@lru_cache(1)
def _noise(size: tuple[int, int]) -> NDArray[np.uint8]:
    noise = np.random.default_rng(0).integers(0, 256, (size[1], size[0], 4), np.uint8)
    noise[..., 3] &= 127  # so that it equals no opaque colour
    return noise


@cache
def _yuv_to_rgb(coding: ColorCoding, bits: int) -> tuple[float, ...]:
    return tuple(np.linalg.inv(coding.rgb_to_yuv(bits)).ravel().tolist())
