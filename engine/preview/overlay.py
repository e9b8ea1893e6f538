"""All that Dear ImGui draws. It goes to the window only, after outputs have had the picture."""

import time
from typing import Any

from imgui_bundle import ImVec2, imgui
from imgui_bundle.python_backends.pyglet_backend import create_renderer

from engine.flow.picture import Box
from engine.gpu.textures import Screen
from engine.preview.actions import Actions
from engine.preview.bars import Bars
from engine.preview.controls import panel
from engine.preview.dialogs import Dialogs
from engine.preview.editor import Editor
from engine.preview.geometry import Array
from engine.preview.handles import Handles
from engine.preview.inspector import Inspector
from engine.preview.notices import draw_notices
from engine.preview.outline import Outline
from engine.preview.profile import Profile
from engine.preview.theme import apply_theme

_PANEL_WIDTH, _BAR_HEIGHT = 360, 48
_TWO_PANELS_FROM = 1700
_TREE_SHARE = 0.36
_EVENTS = ["mouse_motion", "mouse_drag", "mouse_release", "mouse_scroll"]
_EVENTS += ["key_press", "key_release", "text"]


class Overlay:
    def __init__(self, window: Any, editor: Editor, playing: Actions, editing: Actions) -> None:
        self._window, self._editor, self._session = window, editor, editor.session
        self._playing, self._editing = playing, editing
        self._context = imgui.create_context()
        self._io = imgui.get_io()
        self._io.set_ini_filename("")
        self._io.config_drag_click_to_input_text = True
        self._scale = window.scale * window.width / window.get_framebuffer_size()[0]
        apply_theme(self._scale)
        self._renderer = create_renderer(window)
        window.pop_handlers()  # it listens only while there is something to click
        self._handlers = {f"on_{name}": getattr(self._renderer, f"on_{name}") for name in _EVENTS}
        self._handlers |= {
            "on_mouse_press": self._press,
            "on_deactivate": self._io.clear_input_keys,
        }
        self._profile, actions = Profile(), {**playing, **editing}
        self._outline = Outline(editor, self._profile, actions)
        self._bars = Bars(editor, self._profile, actions)
        self._inspector, self._dialogs = Inspector(editor), Dialogs(editor)
        self.handles = Handles(editor)
        self._listening = self._busy = False
        self._drawn_at = time.monotonic()

    def _press(self, x: float, y: float, button: int, modifiers: int) -> None:
        self._renderer.on_mouse_motion(x, y, 0, 0)  # it may have moved while no one listened
        self._renderer.on_mouse_press(x, y, button, modifiers)

    @property
    def busy(self) -> bool:
        """A field, a list or a drag has the keys and the mouse."""
        return self._listening and self._busy

    def _room(self) -> Box:
        """For the picture, in the window's own units and from its top."""
        width, height = self._window.size
        if not self._session.inspecting:
            return 0, 0, width, height
        side, bar = min(_PANEL_WIDTH * self._scale, width - 1), _BAR_HEIGHT * self._scale
        right = width - side * (width >= _TWO_PANELS_FROM * self._scale)
        return side, bar, right, max(height - bar, bar + 1)

    def room(self, width: int, height: int) -> Box:
        """The part of the framebuffer that is left for the picture."""
        left, top, right, bottom = (round(n * width / self._window.width) for n in self._room())
        return left, top, right, bottom

    def covers(self, x: float, y: float) -> bool:
        """Whether a panel is at this point, which pyglet counts from the bottom left."""
        left, top, right, bottom = self._room()
        inside = left <= x <= right and top <= self._window.height - y <= bottom
        return self._session.inspecting and not inside

    def draw(self, visible: bool, view: Array) -> None:
        """`view` is the matrix from the picture's pixels to the window's."""
        session = self._session
        self._listen(session.inspecting or bool(self._editor.dialog))
        session.tree.measure = self._profile.measure if session.inspecting else None
        if not visible:
            return
        now = time.monotonic()
        self._io.delta_time, self._drawn_at = min(max(now - self._drawn_at, 1e-4), 0.2), now
        self._renderer.on_resize(*self._window.size)
        imgui.new_frame()
        any_popup = imgui.PopupFlags_.any_popup
        if imgui.is_key_pressed(imgui.Key.escape, False) and imgui.is_popup_open("", any_popup):
            imgui.internal.close_popup_to_level(0, True)
        if session.inspecting:
            self._panels(view)
        draw_notices(session, self._room(), self._playing, self._editing)
        self._dialogs.draw()
        held, typing = imgui.is_any_item_active(), self._io.want_text_input
        session.dragging = held and not typing
        self._busy = held or typing or imgui.is_popup_open("", any_popup)
        imgui.render()
        Screen(self._window).bind_as_target()  # a node that an edit started may have bound another
        self._renderer.render(imgui.get_draw_data())

    def _listen(self, wanted: bool) -> None:
        if wanted != self._listening:
            self._listening = wanted
            (self._window.push_handlers if wanted else self._window.remove_handlers)(
                **self._handlers
            )
            self._io.clear_events_queue()
            self._io.clear_input_keys()
            self._io.clear_input_mouse()
            self._session.dragging = False

    def _panels(self, view: Array) -> None:
        (width, height), (left, top, right, bottom) = self._window.size, self._room()
        self._profile.end_frame()
        with panel("left", (0, 0), (0, 0), (left, height)):
            self._bars.node_tools()
            if right < width:
                self._outline.draw()
            else:
                imgui.begin_child(
                    "nodes", ImVec2(0, _TREE_SHARE * height), imgui.ChildFlags_.resize_y
                )
                self._outline.draw()
                imgui.end_child()
                imgui.separator()
                self._inspector.draw()
        if right < width:
            with panel("right", (right, 0), (0, 0), (width - right, height)):
                self._inspector.draw()
        with panel("top", (left, 0), (0, 0), (right - left, top)):
            self._bars.top()
        with panel("transport", (left, bottom), (0, 0), (right - left, height - bottom)):
            self._bars.transport()
        if not self._editor.interacting:
            clear = imgui.WindowFlags_.no_background
            with panel("picture", (left, top), (0, 0), (right - left, bottom - top), flags=clear):
                self.handles.draw(view)

    def close(self) -> None:
        self._session.tree.measure = None
        self._listen(False)
        self._renderer.shutdown()
        imgui.destroy_context(self._context)
