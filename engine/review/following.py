"""Following whatever is in a box through the frames before and after it."""

from collections.abc import Callable, Iterator

import numpy as np
from PIL import Image

from engine.corrections.model import SAME_PLACE, overlap
from engine.flow.picture import Box
from engine.review.seeking import Seeker
from engine.review.survey import Array, Survey

LONGEST_SECONDS = 60
_PATIENCE = 0.5  # seconds for which something may pass in front
_HANDOVER = 2.0  # seconds under a track's own mask, after which that is trusted
_CHUNK = 50  # frames that are decoded forwards, to be gone through backwards
_CELLS, _CELL, _WINDOW = 24, 4, 2.2  # the window is so many boxes wide
_DIRECTIONS = 6
_ZOOMS = (1.0, 0.965, 1.035)
_LEARNING, _LOST, _SAME_SHOT = 0.04, 0.2, 0.6
_TAPER = np.outer(*[np.hanning(_CELLS + 2)[1:-1]] * 2).astype(np.float32)
_OFFSETS = np.fft.fftfreq(_CELLS, 1 / _CELLS)
_PEAK = np.fft.rfft2(np.exp(-(_OFFSETS[:, None] ** 2 + _OFFSETS**2) / 2.4))


class CorrelationFilter:
    """A discriminative correlation filter over gradient directions and brightness."""

    def __init__(self, picture: Image.Image, box: Array) -> None:
        self._centre, self._size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        self._numerator, self._denominator = self._lesson(picture)

    @property
    def box(self) -> Array:
        return np.concatenate([self._centre - self._size / 2, self._centre + self._size / 2])

    def _spectra(self, picture: Image.Image, zoom: float) -> Array:
        reach, side = _WINDOW / 2 * zoom * self._size, _CELLS * _CELL
        corners = (*(self._centre - reach), *(self._centre + reach))
        window = picture.transform(
            (side, side), Image.Transform.EXTENT, corners, Image.Resampling.BILINEAR
        )
        grey = np.asarray(window, np.float32)
        down, across = np.gradient(grey)
        turn = np.arctan2(down, across) % np.pi * (_DIRECTIONS / np.pi)
        apart = np.abs(turn - np.arange(_DIRECTIONS, dtype=np.float32)[:, None, None])
        edges = np.hypot(down, across) * (1 - np.minimum(apart, _DIRECTIONS - apart)).clip(0)
        layers = np.concatenate([edges, grey[None]]).reshape(-1, _CELLS, _CELL, side).sum(axis=2)
        cells = layers.reshape(-1, _CELLS, _CELLS, _CELL).sum(axis=3)
        energy = np.sqrt((cells[:-1] ** 2).sum(axis=0))
        cells[:-1] /= energy + 0.5 * energy.mean() + 1
        cells[-1] *= 0.25 / (cells[-1].std() + 1)
        return np.fft.rfft2((cells - cells.mean(axis=(1, 2), keepdims=True)) * _TAPER)

    def _lesson(self, picture: Image.Image) -> tuple[Array, Array]:
        spectra = self._spectra(picture, 1)
        return _PEAK * spectra.conj(), (np.abs(spectra) ** 2).sum(axis=0)

    def find(self, picture: Image.Image) -> bool:
        """Move the box to where its content is now, if that can be told."""
        weights = self._numerator / (self._denominator + 0.1)
        sums = [(weights * self._spectra(picture, zoom)).sum(axis=0) for zoom in _ZOOMS]
        responses = np.fft.irfft2(sums)
        responses[0] *= 1.01  # the size changes only on clear evidence
        best, y, x = np.unravel_index(responses.argmax(), responses.shape)
        if responses[best, y, x] < _LOST:
            return False
        cells = _refined(responses[best, y], int(x)), _refined(responses[best, :, x], int(y))
        self._size = self._size * _ZOOMS[best]
        self._centre = self._centre + np.multiply(cells, _WINDOW * self._size / _CELLS)
        numerator, denominator = self._lesson(picture)
        self._numerator += _LEARNING * (numerator - self._numerator)
        self._denominator += _LEARNING * (denominator - self._denominator)
        return True


def _refined(line: Array, at: int) -> float:
    """The top of a parabola through a peak and its neighbours."""
    before, peak, after = line[at - 1], line[at], line[(at + 1) % _CELLS]
    return float(_OFFSETS[at] + 0.5 * (after - before) / max(2 * peak - before - after, 1e-6))


def _is_cut(before: Image.Image, after: Image.Image) -> bool:
    """A flash, or a frame of one colour, is not."""
    a, b = (
        np.asarray(each.resize((16, 9), Image.Resampling.BOX), float) for each in (before, after)
    )
    return bool(min(a.std(), b.std()) > 3 and np.corrcoef(a.ravel(), b.ravel())[0, 1] < _SAME_SHOT)


def follow(
    seeker: Seeker,
    survey: Survey,
    start: int,
    box: Box,
    ways: list[int],
    handover: bool,
    go_on: Callable[[], bool],
) -> dict[int, Array]:
    """A box for each frame, each way until the thing is lost or leaves, or the shot ends.

    With `handover`, it also ends once the scene has been masking the same place for a while.
    """
    shrink = max(int(min(box[2] - box[0], box[3] - box[1]) * _WINDOW / (_CELLS * _CELL)), 1)
    shrink = max(shrink, max(survey.size) // 1280)

    def grey(number: int) -> Image.Image:
        return Image.fromarray(seeker.frame(number).planes[0]).convert("L").reduce(shrink)

    def backwards() -> Iterator[tuple[int, Image.Image]]:
        for end in range(start, 0, -_CHUNK):
            yield from reversed([(n, grey(n)) for n in range(max(end - _CHUNK, 0), end) if go_on()])

    first, boxes, times = grey(start), {start: np.array(box, float)}, survey.times
    for way in ways:
        frames = ((n, grey(n)) for n in range(start + 1, survey.count)) if way > 0 else backwards()
        follower = CorrelationFilter(first, boxes[start] / shrink)
        held = bare = times[start]
        before = first
        for number, picture in frames:
            if _is_cut(before, before := picture):
                break
            held = times[number] if follower.find(picture) else held
            found, rows = follower.box * shrink, survey.rows[survey.rows_in(number, number)]
            if not handover or not (overlap(rows["box"], found)[rows["masked"]] > SAME_PLACE).any():
                bare = times[number]
            waits = np.abs(times[number] - np.array([held, bare, times[start]]))
            gone = min(*found[2:], *(survey.size - found[:2])) < 1
            if gone or (waits > (_PATIENCE, _HANDOVER, LONGEST_SECONDS)).any() or not go_on():
                break
            boxes[number] = found
    return boxes
