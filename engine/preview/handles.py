"""Selecting, moving, turning and scaling 2D nodes in the picture."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from imgui_bundle import ImVec2, imgui

from engine.preview.editor import Editor
from engine.preview.geometry import Array, Pose, mapped, node_at, pose_of
from engine.preview.theme import ACCENT, PANEL, TEXT
from engine.tree.node import Node

# In letters' heights
_REACH, _GRIP, _STALK, _BARE_BOX, _SMALLEST_SIDE = 0.5, 0.27, 1.7, 1.5, 2.5


class Grip(NamedTuple):
    name: str
    """The property that it sets."""
    at: Array
    """In the window."""
    arm: Array
    """From the node's origin, in its own pixels, along the axes that it scales."""


@dataclass
class _Drag:
    node: Node
    pose: Pose
    grip: Grip
    start: Array
    moved: bool = False


class Handles:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._session = editor, editor.session
        self.grips: list[Grip] = []
        self._drag: _Drag | None = None

    def draw(self, view: Array) -> None:
        """Fill the current panel. `view` is the matrix from the picture's pixels to the window."""
        editor = self._editor
        imgui.set_cursor_pos(ImVec2(0, 0))
        imgui.invisible_button("picture", imgui.get_window_size())
        pointer = np.array([*imgui.get_mouse_pos()])
        point, pose = mapped(np.linalg.inv(view), pointer), pose_of(editor.selected)
        self.grips, grip = [], None
        if pose:
            corners = self._lay_out(pose, view @ pose.matrix)
            grip = self._grip_at(pointer, point, pose) if imgui.is_item_hovered() else None
            self._paint(corners, self._drag.grip if self._drag else grip)
        if imgui.is_item_activated():
            self._press(point, grip)
        elif self._drag and imgui.is_item_deactivated():
            if not self._drag.moved and self._drag.grip.name == "position":
                editor.select(node_at(self._session.tree.root, point) or self._drag.node)
            self._drag = None
        elif self._drag and imgui.is_item_active() and not self._drag.node.node_state.freed:
            self._follow(self._drag, point)
        else:
            self._drag = None

    def _lay_out(self, pose: Pose, matrix: Array) -> Array:
        """Place the grips, and return the box's corners in the window."""
        unit, zoom = imgui.get_font_size(), np.linalg.norm(matrix[:2, :2], axis=0)
        half = _BARE_BOX * unit / zoom  # a node that draws nothing has a box of a fixed size
        left, top, right, bottom = pose.box or (*-half, *half)
        xs, ys = (left, (left + right) / 2, right), (top, (top + bottom) / 2, bottom)
        roomy = np.array([right - left, bottom - top]) * zoom > _SMALLEST_SIDE * unit
        for column, line in product(range(3), repeat=2):
            at, axes = np.array([xs[column], ys[line]]), np.array([column != 1, line != 1])
            if (at * axes).any() and (axes | roomy).all():
                self.grips.append(Grip("scale", mapped(matrix, at), at * axes))
        stalk = mapped(matrix, (xs[1], top - _STALK * unit / zoom[1]))
        self.grips.append(Grip("rotation", stalk, np.zeros(2)))
        self.grips.append(Grip("position", matrix[:2, 2], np.zeros(2)))
        return mapped(matrix, [(left, top), (right, top), (right, bottom), (left, bottom)])

    def _grip_at(self, pointer: Array, point: Array, pose: Pose) -> Grip | None:
        unit, body = imgui.get_font_size(), self.grips[-1]
        nearest = min(self.grips, key=lambda grip: float(np.hypot(*grip.at - pointer)))
        if np.hypot(*nearest.at - pointer) < _REACH * unit:
            return nearest
        near = pose.box is None and np.hypot(*body.at - pointer) < _BARE_BOX * unit
        return body if near or pose.covers(point) else None

    def _press(self, point: Array, grip: Grip | None) -> None:
        """The selected node comes first, so that it can be dragged from under others."""
        editor = self._editor
        if grip is None:
            editor.select(node_at(self._session.tree.root, point))
        if (node := editor.selected) and (pose := pose_of(node)):
            self._drag = _Drag(node, pose, grip or Grip("position", point, np.zeros(2)), point)

    def _follow(self, drag: _Drag, point: Array) -> None:
        io, name, pose = imgui.get_io(), drag.grip.name, drag.pose
        if imgui.is_key_pressed(imgui.Key.escape):
            self._session.cancel_tuning()
            self._drag = None
            return
        drag.moved |= imgui.is_mouse_dragging(0, 3)
        if not drag.moved:
            return
        value: Any
        if name == "position":
            value = pose.moved(drag.start, point, io.key_shift, io.key_ctrl)
        elif name == "rotation":
            value = pose.turned(drag.start, point, io.key_ctrl)
        else:
            value = pose.scaled(drag.grip.arm, drag.start, point, io.key_shift, io.key_ctrl)
        self._session.attempt(self._session.tune, drag.node, name, value)
        shown = ", ".join(f"{number:g}" for number in np.atleast_1d(value))
        imgui.set_tooltip(shown + "°" * (name == "rotation"))

    def _paint(self, corners: Array, hot: Grip | None) -> None:
        marks, size = imgui.get_window_draw_list(), _GRIP * imgui.get_font_size()
        accent, dark, light = map(imgui.get_color_u32, (ACCENT, PANEL, TEXT))
        *_, stalk, origin = self.grips
        lines = [
            *zip(corners, np.roll(corners, 1, 0), strict=True),
            (corners[:2].mean(0), stalk.at),
        ]
        lines += [(origin.at - arm, origin.at + arm) for arm in 1.5 * size * np.eye(2)]
        for color, width in ((dark, 3.5), (accent, 1.5)):  # so that it shows on any picture
            for start, end in lines:
                marks.add_line(ImVec2(*start), ImVec2(*end), color, width)
        for grip in self.grips[:-1]:
            lit = (
                hot
                and hot.name == grip.name
                and np.array_equal(np.sign(hot.arm), np.sign(grip.arm))
            )
            turns = grip is stalk
            for color, half in (
                (dark, size + turns + 1.2),
                (accent if lit else light, size + turns),
            ):
                low, high = ImVec2(*grip.at - half), ImVec2(*grip.at + half)
                marks.add_rect_filled(low, high, color, half if turns else 1.5)
        if hot:
            cursors = imgui.MouseCursor_
            imgui.set_mouse_cursor(cursors.resize_all if hot.name == "position" else cursors.hand)
