"""What a small grey copy of a frame tells the tracker: cuts, camera moves and how faces look."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine import ComputeProgram, Picture, Texture, context
from engine_nodes.tracker.boxes import Array, centres, sides, sizes

_OFFSETS = np.linspace(-0.45, 0.45, 6, dtype=np.float32)[:, None]
DESCRIPTOR_SAMPLES = len(_OFFSETS) ** 2
_SIDE = 384
_OUTLINE = 64
_BLOCK, _FINE_BLOCK = 16, 8
_PATCH, _SEARCH = 20, 7
_PATCH_SPAN = 1.4  # faces; it takes in hair and chin, which an occluder often leaves
_TAPER = np.outer(np.hanning(_OUTLINE), np.hanning(_OUTLINE)).astype(np.float32)
_PATCH_WEIGHTS = np.outer(*[np.hanning(_PATCH + 6)[3:-3]] * 2).astype(np.float32)
_PATCH_WEIGHTS /= _PATCH_WEIGHTS.sum()


class Thumbnail:
    def __init__(self, pixels: Array, picture_size: tuple[int, int]) -> None:
        self.pixels, self.picture_size = pixels, picture_size
        self.scale = pixels.shape[1] / picture_size[0]

    def _places(self, xs: Array, ys: Array) -> tuple[Array, Array]:
        """The columns and rows of pixels at these picture coordinates."""
        height, width = self.pixels.shape
        columns, rows = ((at * self.scale).astype(np.intp) for at in (xs, ys))
        return np.minimum(np.maximum(columns, 0), width - 1), np.minimum(
            np.maximum(rows, 0), height - 1
        )

    def _smooth_grid(self, centre: Array, span: Array, count: int) -> Array:
        offsets = (np.arange(2 * count) + 0.5) / (2 * count) - 0.5
        columns, rows = self._places(centre[0] + span[0] * offsets, centre[1] + span[1] * offsets)
        fine = self.pixels.take(rows, 0).take(columns, 1).astype(np.float32)
        pairs = fine[::2] + fine[1::2]
        grid: Array = (pairs[:, ::2] + pairs[:, 1::2]) / 4
        return grid

    @cached_property
    def outline(self) -> Array:
        size = np.array(self.picture_size)
        return self._smooth_grid(size / 2, size, _OUTLINE)

    @cached_property
    def spectrum(self) -> Array:
        return np.fft.rfft2((self.outline - self.outline.mean()) * _TAPER)

    @cached_property
    def blank(self) -> bool:
        """A blackout or a flash, which says nothing about what comes after it."""
        return bool(self.outline.std() < 2)

    @property
    def dark(self) -> bool:
        return bool(np.median(self.outline) < 8 and self.outline.mean() < 16)

    def compare(self, earlier: "Thumbnail") -> tuple[Array, bool]:
        """How far the whole picture has moved, and whether it is another shot."""
        unmoved = _matching_share(self.outline, earlier.outline)
        if unmoved > 0.9:
            return np.zeros(2), False
        cross = self.spectrum * earlier.spectrum.conj()
        peaks = np.fft.irfft2(cross / (np.abs(cross) + 1e-3))
        peak = np.array(np.unravel_index(peaks.argmax(), peaks.shape))
        down, across = (peak + _OUTLINE // 2) % _OUTLINE - _OUTLINE // 2
        moved = 0.0
        if max(abs(down), abs(across)) > 1:  # less is left to each track's own velocity
            moved = _matching_share(self.outline, np.roll(earlier.outline, (down, across), (0, 1)))
        shift = np.array([across, down]) * self.picture_size / _OUTLINE
        return shift * (moved > max(unmoved, 0.3)), max(moved, unmoved) < 0.2

    def moved_outline(self, shift: Array) -> Array:
        across, down = np.round(shift * _OUTLINE / self.picture_size).astype(int)
        return np.roll(self.outline, (down, across), (0, 1))

    def steady_share(self, earlier: "Thumbnail", shift: Array, boxes: Array) -> float:
        """How much of the picture outside these boxes is as it was. 1 if too little is outside."""
        outside = np.ones((_OUTLINE, _OUTLINE), bool)
        for x1, y1, x2, y2 in (boxes * _OUTLINE / (self.picture_size * 2)).clip(0).astype(int):
            outside[y1:y2, x1:x2] = False
        steady = np.abs(self.outline - earlier.moved_outline(shift))[outside] < 6
        return float(steady.mean()) if outside.mean() > 0.1 else 1.0

    def changes(self, earlier: "Thumbnail", shift: Array) -> tuple[float, float]:
        """After a move of the camera: the mean difference, and the share of detail that is kept."""
        before = earlier.moved_outline(shift)
        difference = float(np.abs(self.outline - before).mean())
        (first, first_norms), (second, second_norms) = (
            _blocks(each, _FINE_BLOCK) for each in (self.outline, before)
        )
        detailed = np.maximum(first_norms, second_norms) > 5 * _FINE_BLOCK
        kept = np.einsum("ij,ij->i", first, second)[detailed] > 0.8
        return difference, float(kept.mean()) if len(kept) >= 12 else 1.0

    def descriptors(self, boxes: Array) -> Array:
        """A unit vector for each box. The product of two says how alike they are."""
        (x, y), (width, height) = centres(boxes).T, sizes(boxes).T
        columns, rows = self._places(x + width * _OFFSETS, y + height * _OFFSETS)
        grids = self.pixels.take(rows[:, None] * self.pixels.shape[1] + columns)
        return standardised(grids.reshape(DESCRIPTOR_SAMPLES, -1).T.astype(np.float32, order="C"))[
            0
        ]

    def patch(self, box: Array, margin: int = 0) -> Array:
        span = _PATCH_SPAN * sides(box) * (_PATCH + 2 * margin) / _PATCH
        return self._smooth_grid(centres(box), np.array([span, span]), _PATCH + 2 * margin)

    def likeness(self, box: Array, patches: list[Array]) -> list[float]:
        """Each patch's correlation with what is in the box, at its best small shift."""
        places = sliding_window_view(self.patch(box, 2), (_PATCH, _PATCH)).reshape(-1, _PATCH**2)
        wanted = standardised(np.reshape(patches, (-1, _PATCH**2)))[0]
        return list(map(float, (standardised(places)[0] @ wanted.T).max(axis=0)))

    def find(self, patch: Array, near: Array) -> Array | None:
        """How far from the box `near` a patch lies, if enough of it shows. It updates the patch."""
        tolerance = max(0.6 * float(patch.std()), 4.0)
        places = sliding_window_view(self.patch(near, _SEARCH), patch.shape)
        # Capping each pixel's error makes whatever covers the face count the same everywhere.
        errors = places.reshape(*places.shape[:2], -1)  # a copy, in which the rest is done
        errors -= patch.ravel()
        np.abs(errors, out=errors).clip(0, tolerance, out=errors)
        costs = np.einsum("ijk,k->ij", errors, _PATCH_WEIGHTS.ravel()) / tolerance
        down, across = np.unravel_index(costs.argmin(), costs.shape)
        if costs[down, across] > min(0.72, 0.87 * costs.mean()):
            return None
        change = places[down, across] - patch
        patch += 0.15 * change * (np.abs(change) < 1.5 * tolerance)
        shift: Array = (np.array([across, down]) - _SEARCH) * _PATCH_SPAN * sides(near) / _PATCH
        return shift


class Shrinker:
    def __init__(self) -> None:
        self._shrink = ComputeProgram("engine/face/thumbnail.comp")
        self._small = Texture(1, 1, "r8")

    def start(self, picture: Picture) -> Callable[[], Thumbnail]:
        """Set the GPU going. What is returned waits for it."""
        shrink = max(max(picture.size) / _SIDE, 1)
        self._small.resize(*(max(round(side / shrink), 1) for side in picture.size))
        self._shrink.run(*self._small.size, picture=picture.texture, small=self._small)
        context().flush()
        return lambda: Thumbnail(self._small.read(), picture.size)


def standardised(rows: Array) -> tuple[Array, Array]:
    rows = rows - np.einsum("ij->i", rows)[:, None] / rows.shape[1]
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return rows / (norms[:, None] + 1e-3), norms


def _blocks(outline: Array, side: int) -> tuple[Array, Array]:
    count = _OUTLINE // side
    return standardised(
        outline.reshape(count, side, count, side).swapaxes(1, 2).reshape(-1, side**2)
    )


def _matching_share(a: Array, b: Array) -> float:
    """The share of textured blocks that match. An occluder spoils some; a cut spoils nearly all."""
    (first, first_norms), (second, second_norms) = _blocks(a, _BLOCK), _blocks(b, _BLOCK)
    textured = np.minimum(first_norms, second_norms) > 2 * _BLOCK
    if textured.sum() < 3:
        return 1.0
    return float((np.einsum("ij,ij->i", first, second)[textured] > 0.7).mean())
