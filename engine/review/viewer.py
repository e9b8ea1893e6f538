"""The picture, with the boxes on it that are drawn, chosen and dragged."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from imgui_bundle import imgui

from engine.corrections.model import Correction, Corrections
from engine.flow.keyframes import Keyframes, box_slip
from engine.flow.picture import Box, Picture, fit
from engine.review import drawing, paths
from engine.review.drawing import em
from engine.review.editing import Thing
from engine.review.state import Review
from engine.review.survey import Array

_MOST_ZOOM = 16
_LEAST_DRAG = 4  # pixels of the screen; less is a click


class _Shape(NamedTuple):
    thing: Thing
    box: Box
    color: str
    label: str


@dataclass
class _Drag:
    start: Array
    held: _Shape | None
    edges: Array
    """Which of x1, y1, x2 and y2 go with the mouse."""
    moved: bool = False


class Viewer:
    def __init__(self, review: Review) -> None:
        self._review = review
        self._zoom, self._pan = 1.0, np.zeros(2)
        self._origin, self._scale = np.zeros(2), np.ones(2)
        self._drag: _Drag | None = None

    def _on_screen(self, box: Box) -> Box:
        return paths.rounded(np.multiply(box, np.tile(self._scale, 2)) + np.tile(self._origin, 2))

    def draw(self, picture: Picture, unmasked: bool) -> None:
        review, frame = self._review, picture.frame
        room = drawing.area("picture", *imgui.get_content_region_avail())
        if not picture.serial:
            return
        self._place(picture, room)
        place = self._on_screen((0, 0, *picture.size))
        drawing.image(picture.texture if unmasked else picture.canvas, place)
        shapes = self._shapes(picture)
        mouse = (np.array(imgui.get_mouse_pos()) - self._origin) / self._scale
        under = [s for s in shapes if imgui.is_item_hovered() and drawing.holds(s.box, *mouse)]
        pointed = min(under, key=lambda s: s.box[2] - s.box[0], default=None)
        chosen = next((shape for shape in shapes if shape.thing == review.chosen), None)
        for shape in shapes:
            if shape is not chosen and (shape is pointed or not review.playing or unmasked):
                self._outline(shape, shape is pointed and not self._drag)
        doubt = review.doubt is not None and review.survey.doubts[review.doubt]
        if doubt and doubt.box and doubt.start - 0.1 <= frame.time <= doubt.end + 0.1:
            x1, y1, x2, y2 = self._on_screen(doubt.box)
            drawing.outline((x1 - 6, y1 - 6, x2 + 6, y2 + 6), drawing.DOUBT, 2)
        dragged = self._use_mouse(frame.index, mouse, pointed, chosen)
        if chosen and not (dragged and self._drag and not self._drag.held):
            self._outline(chosen._replace(box=dragged or chosen.box), True, handles=True)
        elif dragged:
            drawing.outline(self._on_screen(dragged), drawing.DRAWN, 2)
        if unmasked:
            drawing.tag(room[0] + em(), room[1] + em(2), "UNMASKED", drawing.DOUBT)
        elif not review.arrived and not review.playing:
            drawing.tag(room[0] + em(), room[1] + em(2), "seeking", drawing.FAINT)

    def _place(self, picture: Picture, room: Box) -> None:
        shape = (picture.size[0] * float(picture.frame.pixel_aspect), picture.size[1])
        whole, io = np.reshape(fit(shape, room), (2, 2)), imgui.get_io()
        middle = whole.mean(axis=0)
        if imgui.is_item_hovered() and io.mouse_wheel:
            zoom = min(max(self._zoom * 1.25**io.mouse_wheel, 1), _MOST_ZOOM)
            pivot = np.array(io.mouse_pos) - middle
            self._pan, self._zoom = pivot + (self._pan - pivot) * zoom / self._zoom, zoom
        if imgui.is_item_active() and imgui.is_mouse_down(1):
            self._pan += np.array(io.mouse_delta)
        size = np.maximum(whole[1] - whole[0], 1) * self._zoom
        spare = np.maximum(size - np.subtract(room[2:], room[:2]), 0) / 2
        self._pan = self._pan.clip(-spare, spare)
        self._origin, self._scale = middle + self._pan - size / 2, size / picture.size

    def _shapes(self, picture: Picture) -> list[_Shape]:
        review, frame = self._review, picture.frame
        numbers = review.survey.rows_in(frame.index, frame.index)
        showing, deleted, _ = review.editor.standing
        shapes = []
        for number in numbers[~deleted[numbers]]:
            row = review.survey.rows[number]
            look = (
                (drawing.HIDDEN, "hidden") if row["seen"] else (drawing.FAINT, "hidden, by a guess")
            )
            look = (drawing.SHOWING, "shown") if showing[number] else look
            shapes.append(_Shape(int(row["track"]), paths.rounded(row["box"]), *look))
        for item in review.history.now.at(frame, "hide", "region"):
            label = item.note or ("drawn" if item.kind == "hide" else "region")
            shapes.append(_Shape(item, item.path.at(frame.time), drawing.DRAWN, label))
        return shapes

    def _outline(self, shape: _Shape, labelled: bool, handles: bool = False) -> None:
        x1, y1, x2, y2 = box = self._on_screen(shape.box)
        drawing.outline(box, shape.color, 2 if labelled else 1.2)
        if labelled:
            drawing.tag(x1, y1 - em(0.35), shape.label, shape.color)
        for x, y in ((x1, y1), (x2, y1), (x1, y2), (x2, y2)) if handles else ():
            reach = em(0.22)
            drawing.fill((x - reach, y - reach, x + reach, y + reach), drawing.INK, 2)

    def _edges_at(self, mouse: Array, chosen: _Shape | None) -> Array:
        if chosen is None:
            return np.zeros(4, bool)
        gaps = np.abs(np.tile(mouse, 2) - chosen.box) * np.tile(self._scale, 2)
        near: Array = (gaps < em(0.45)) & (gaps <= np.roll(gaps, 2))
        return near if near.sum() == 2 else np.full(4, drawing.holds(chosen.box, *mouse))

    def _use_mouse(
        self, frame: int, mouse: Array, pointed: _Shape | None, chosen: _Shape | None
    ) -> Box | None:
        """Give the box that is being dragged out, if one is."""
        review, edges = self._review, self._edges_at(mouse, chosen)
        if imgui.is_item_hovered() and edges.any():
            cursors = imgui.MouseCursor_
            corner = cursors.resize_nwse if edges[0] == edges[1] else cursors.resize_nesw
            imgui.set_mouse_cursor(cursors.resize_all if edges.all() else corner)
        if imgui.is_item_clicked(0):
            review.go(frame)
            self._drag = _Drag(mouse, chosen if edges.any() else None, edges)
        if (drag := self._drag) is None:
            return None
        drag.moved |= bool(np.abs((mouse - drag.start) * self._scale).max() >= _LEAST_DRAG)
        if drag.held:
            corners = drag.held.box + np.tile(mouse - drag.start, 2) * drag.edges
        else:
            corners = np.clip([drag.start, mouse], 0, review.survey.size)
        box = paths.rounded(np.sort(np.reshape(corners, (2, 2)), axis=0).ravel())
        if imgui.is_mouse_down(0):
            review.draft = self._draft(frame, drag, box) if drag.moved else None
            return box if drag.moved else None
        self._drag = review.draft = None
        if not drag.moved:
            review.chosen = pointed.thing if pointed else None
        elif held := drag.held:
            review.attempt(lambda: review.move(frame, held.box, box, imgui.get_io().key_shift))
        else:
            review.attempt(lambda: review.draw(frame, box))
        return None

    def _draft(self, frame: int, drag: _Drag, box: Box) -> Corrections | None:
        """A drawn box takes its mask along while it is moved."""
        held, review = drag.held and drag.held.thing, self._review
        if not isinstance(held, Correction) or box_slip(box):
            return None
        path = Keyframes.of({review.survey.time_of(frame): box})
        moved = replace(held, path=path, during=held.spans)
        return Corrections(moved if item is held else item for item in review.history.now.items)
