"""The timeline: doubts, what was drawn, and the tracks. It is painted as one texture."""

import math

import numpy as np
from imgui_bundle import imgui

from engine.corrections.model import Correction, Corrections
from engine.gpu.textures import Texture
from engine.media.times import clock
from engine.review import drawing
from engine.review.drawing import em
from engine.review.editing import Thing
from engine.review.state import Review
from engine.review.survey import Array

_DRAWN_LANES, _TRACK_LANES = 2, 6
_FIRST_TRACK = 1 + _DRAWN_LANES
_LANES = _FIRST_TRACK + _TRACK_LANES
# Where several frames share a pixel the last of these wins, so one frame that shows is seen.
_INKS = (drawing.TROUGH, drawing.DELETED, drawing.GUESSED, drawing.HIDDEN, drawing.SHOWING)
_INKS_OF_OTHERS = (drawing.DRAWN, "#7d4c59", drawing.DOUBT)
_DELETED, _GUESSED, _HIDDEN, _SHOWING, _DRAWN, _DOUBT, _PRESSING_DOUBT = range(1, 8)
_PALETTE = np.array([drawing.packed(ink) for ink in (*_INKS, *_INKS_OF_OTHERS)], np.uint32)
_PRESSING = 10  # so many doubts stand out
_TICKS = (0.04, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_LEAST_SECONDS = 0.5


class Timeline:
    def __init__(self, review: Review) -> None:
        self._review, survey = review, review.survey
        self._whole = float(survey.times[0]), float(survey.times[-1])
        self._start, self._end = self._whole
        self._extents: dict[Thing, tuple[int, int, int]] = {}
        """Each thing's lane, and its first and last frames."""
        frames = survey.rows["frame"]
        tracks = {
            track: (frames[rows[0]], frames[rows[-1]]) for track, rows in survey.tracks.items()
        }
        self._track_extents = _stacked(tracks, _FIRST_TRACK, _TRACK_LANES, survey.count)
        self._lane_of_row = np.zeros(len(frames), np.intp)
        for track, rows in survey.tracks.items():
            self._lane_of_row[rows] = self._track_extents[track][0]
        self._grid = np.zeros((_LANES, survey.count), np.uint8)
        self._corrections: Corrections | None = None
        self._texture, self._painted, self._at = Texture(1, 1), (0.0, 0.0, 0), 0

    def _fill_grid(self) -> None:
        review, survey, grid = self._review, self._review.survey, self._grid
        grid[:] = 0
        for rank, doubt in reversed(list(enumerate(survey.doubts))):
            first = survey.frame_at(doubt.start)
            frames = slice(first, max(survey.times.searchsorted(doubt.end - 1e-3), first + 1))
            grid[0, frames] = _PRESSING_DOUBT if rank < _PRESSING else _DOUBT
        drawn = {item: survey.frames_of(item) for item in review.history.now.items if item.hides}
        ends = {item: (frames[0], frames[-1]) for item, frames in drawn.items()}
        self._extents = self._track_extents | _stacked(ends, 1, _DRAWN_LANES, survey.count)
        for item, numbers in drawn.items():
            grid[self._extents[item][0], numbers] = _DRAWN
        showing, deleted, _ = review.editor.standing
        for ink, rows in (
            (_DELETED, deleted),
            (_GUESSED, ~deleted),
            (_HIDDEN, ~deleted & survey.rows["seen"]),
            (_SHOWING, showing),
        ):
            grid[self._lane_of_row[rows], survey.rows["frame"][rows]] = ink

    def _paint(self, width: int) -> None:
        if self._corrections is not self._review.history.now:
            self._corrections, self._painted = self._review.history.now, (0, 0, 0)
            self._fill_grid()
        if self._painted != (self._start, self._end, width):
            self._painted, survey = (self._start, self._end, width), self._review.survey
            edges = survey.times.searchsorted(
                np.linspace(self._start, self._end, width + 1), "right"
            )
            edges = (edges - 1).clip(0, survey.count - 1)
            inks = np.maximum.reduceat(self._grid[:, : edges[-1] + 1], edges[:-1], axis=1)
            pixels = _PALETTE[inks].repeat(12, axis=0).reshape(_LANES, 12, width)
            pixels[:, 9:] = 0
            self._texture.resize(width, 12 * _LANES)
            self._texture.write(pixels.reshape(-1, width, 1).view(np.uint8))

    def draw(self) -> None:
        review, times = self._review, self._review.survey.times
        left, top, right, bottom = drawing.area("timeline", *imgui.get_content_region_avail())
        margin, left, lanes_top = left, min(left + em(3.6), right - 1), top + em(1.3)
        pitch = max(bottom - lanes_top, 1) / _LANES
        self._use_mouse(left, right, (imgui.get_mouse_pos().y - lanes_top) / pitch)
        if self._at != review.at and not imgui.is_item_active():
            self._keep_in_view(times[review.at])
        self._at = review.at
        self._paint(round(right - left))

        def x_of(time: float) -> float:
            share = (time - self._start) / (self._end - self._start)
            return left + min(max(share, 0), 1) * (right - left)

        for name, lane in (("Doubts", 0), ("Drawn", 1.5), ("Tracks", _FIRST_TRACK + 0.2)):
            drawing.text(margin, lanes_top + lane * pitch - em(0.15), name, drawing.FAINT)
        drawing.image(self._texture, (left, lanes_top, right, bottom))
        least = (self._end - self._start) * em(5) / (right - left)
        step = next((tick for tick in _TICKS if tick >= least), least)
        for count in range(math.ceil(self._start / step), math.ceil(self._end / step)):
            x = x_of(count * step)
            drawing.fill((x, top + em(0.3), x + 1, lanes_top - 3), drawing.DELETED)
            drawing.text(x + 4, top, clock(count * step, 2 * (step < 1)), drawing.FAINT)
        if review.chosen is not None and review.chosen in self._extents:
            lane, first, last = self._extents[review.chosen]
            y = lanes_top + lane * pitch
            box = (x_of(times[first]) - 1, y - 2, x_of(times[last + 1]) + 1, y + 0.75 * pitch + 2)
            drawing.outline(box, drawing.INK)
        if self._start <= times[review.at] <= self._end:
            x = x_of(times[review.at])
            drawing.fill((x - 1, top, x + 1, bottom), drawing.INK)
            drawing.fill((x - 4, top, x + 4, top + em(0.5)), drawing.INK, 2)

    def _use_mouse(self, left: float, right: float, lane: float) -> None:
        review, io, length = self._review, imgui.get_io(), self._end - self._start
        share = min(max((io.mouse_pos.x - left) / (right - left), 0), 1)
        time = self._start + share * length
        if imgui.is_item_hovered() and io.mouse_wheel:
            length = max(length * 0.75**io.mouse_wheel, _LEAST_SECONDS)
            self._view(time - share * length, length)
        elif imgui.is_item_active() and imgui.is_mouse_down(1):
            self._view(self._start - io.mouse_delta.x / (right - left) * length, length)
        elif imgui.is_item_active() or (imgui.is_item_deactivated() and imgui.is_mouse_released(0)):
            review.go(review.survey.frame_at(time))
        if imgui.is_item_clicked(0):
            reach = 2 * length / (right - left)
            first, last = (review.survey.frame_at(time + side * reach) for side in (-1, 1))
            for thing, (own, start, end) in self._extents.items():
                if own == math.floor(lane) and start <= last and first <= end:
                    review.chosen = thing

    def _keep_in_view(self, time: float) -> None:
        if not self._start <= time <= self._end:
            length = self._end - self._start
            self._view(time - length / 4, length)

    def _view(self, start: float, length: float) -> None:
        first, last = self._whole
        length = min(length, last - first)
        self._start = min(max(start, first), last - length)
        self._end = self._start + length


def _stacked(
    ends: dict[int, tuple[int, int]] | dict[Correction, tuple[Array, Array]],
    top: int,
    lanes: int,
    count: int,
) -> dict[Thing, tuple[int, int, int]]:
    """The longest go highest. In a crowd, the last lane takes all the rest."""
    taken, placed = np.zeros((lanes, count), bool), dict[Thing, tuple[int, int, int]]()
    spans = [(int(first), int(last), thing) for thing, (first, last) in ends.items()]
    for first, last, thing in sorted(spans, key=lambda span: span[0] - span[1]):
        lane = int(taken[:, first : last + 1].any(axis=1).argmin())
        taken[lane, first : last + 1] = lane < lanes - 1
        placed[thing] = top + lane, first, last
    return placed
