"""All that Dear ImGui draws. It goes to the window only, after outputs have had the picture."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from imgui_bundle import ImVec2, imgui
from imgui_bundle.python_backends.pyglet_backend import create_renderer

from engine.flow.picture import Box
from engine.preview.inspector import Inspector, write
from engine.preview.session import Session
from engine.preview.theme import ACCENT, MUTED, TROUBLE, apply_theme

_PANEL_WIDTH, _BAR_HEIGHT, _MARGIN = 360, 50, 16
_MOST_PROBLEMS = 3
_EVENTS = ["mouse_motion", "mouse_drag", "mouse_press", "mouse_release", "mouse_scroll"]
_EVENTS += ["key_press", "key_release", "text"]

Actions = Mapping[str, tuple[str, Callable[[], object]]]


class Overlay:
    def __init__(self, window: Any, session: Session, actions: Actions) -> None:
        self._window, self._session, self._actions = window, session, actions
        self._context = imgui.create_context()
        self._io = imgui.get_io()
        self._io.set_ini_filename("")
        self._scale = window.scale * window.width / window.get_framebuffer_size()[0]
        apply_theme(self._scale)
        self._renderer = create_renderer(window)
        window.pop_handlers()  # it listens only while the inspector shows
        self._handlers = {f"on_{name}": getattr(self._renderer, f"on_{name}") for name in _EVENTS}
        self._inspector = Inspector(session)
        self._listening = False
        self._drawn_at = time.monotonic()

    @property
    def has_mouse(self) -> bool:
        return self._listening and self._io.want_capture_mouse

    @property
    def has_keyboard(self) -> bool:
        return self._listening and self._io.want_text_input

    def room(self, width: int, height: int) -> Box:
        """The part of the framebuffer that is left for the picture."""
        if not self._session.inspecting:
            return 0, 0, width, height
        scale = self._scale * width / self._window.width
        left = min(round(_PANEL_WIDTH * scale), width - 1)
        return left, 0, width, max(height - round(_BAR_HEIGHT * scale), 1)

    def draw(self, visible: bool) -> None:
        session = self._session
        if session.inspecting != self._listening:
            self._listening = session.inspecting
            (self._window.push_handlers if self._listening else self._window.remove_handlers)(
                **self._handlers
            )
            session.tree.measure = self._inspector.profile.measure if self._listening else None
            self._io.clear_input_keys()
            self._io.clear_input_mouse()
            session.dragging = False
        if not visible:
            return
        now = time.monotonic()
        self._io.delta_time, self._drawn_at = min(max(now - self._drawn_at, 1e-4), 0.2), now
        self._renderer.on_resize(*self._window.size)
        imgui.new_frame()
        width, height = self._window.size
        left = _PANEL_WIDTH * self._scale * session.inspecting
        bottom = height - _BAR_HEIGHT * self._scale * session.inspecting
        if session.inspecting:
            with _panel("inspector", (0, 0), (0, 0), (left, height)):
                self._inspector.draw()
            with _panel("transport", (left, bottom), (0, 0), (width - left, height - bottom)):
                self._transport()
            session.dragging = imgui.is_any_item_active()
        self._notices(left, width, bottom)
        imgui.render()
        self._renderer.render(imgui.get_draw_data())

    def _transport(self) -> None:
        session, feed = self._session, self._session.run.feed
        labels = {"space": "Play" if session.clock.paused else "Pause", "period": "Step"}
        labels |= {
            "s": "Screenshot",
            "r": "Stop" if session.recording else "Record",
            "ctrl+s": "Save",
        }
        for key, label in labels.items():
            if imgui.button(
                f"{label}###{key}", ImVec2(imgui.get_font_size() * (4 + 2 * (key == "s")), 0)
            ):
                session.attempt(self._actions[key][1])
            imgui.same_line()
        if feed and feed.duration:
            imgui.set_next_item_width(-1)
            shown = f"%.2f of {feed.duration:.2f} s"
            moved, seconds = imgui.slider_float("##seek", session.position, 0, feed.duration, shown)
            if moved:
                session.seek(seconds)
        else:
            write(f"frame {session.tree.picture.frame.index}", MUTED)

    def _notices(self, left: float, right: float, bottom: float) -> None:
        session, margin, middle = self._session, _MARGIN * self._scale, (left + right) / 2
        if problems := session.problems:
            with _panel(
                "problems", (left + margin, margin), (0, 0), (right - left - 2 * margin, 0), True
            ):
                for problem in problems[:_MOST_PROBLEMS]:
                    write("\n".join(problem.split("\n")[:8]), TROUBLE)
        if session.message:
            wide = min(
                imgui.calc_text_size(session.message).x + 2 * margin, right - left - 2 * margin
            )
            with _panel("message", (middle, bottom - margin), (0.5, 1), (wide, 0), True):
                write(session.message)
        if session.recording:
            with _panel("recording", (right - margin, bottom - margin), (1, 1), (0, 0), True):
                imgui.text_colored(TROUBLE, "REC")
        if session.helping:
            with _panel(
                "help", (middle, bottom / 2), (0.5, 0.5), (22 * imgui.get_font_size(), 0), True
            ):
                rows = {
                    key.replace("period", ".").title(): text
                    for key, (text, _) in self._actions.items()
                }
                rows |= {"Click a face": "Follow it, or spare it", "Drop a file": "Play it"}
                for key, text in rows.items():
                    write(key, ACCENT)
                    imgui.same_line(7.5 * imgui.get_font_size())
                    write(text)

    def close(self) -> None:
        self._session.tree.measure = None
        if self._listening:
            self._window.remove_handlers(**self._handlers)
        self._renderer.shutdown()
        imgui.destroy_context(self._context)


@contextmanager
def _panel(
    name: str,
    position: tuple[float, float],
    pivot: tuple[float, float],
    size: tuple[float, float],
    floating: bool = False,
) -> Iterator[None]:
    kinds = imgui.WindowFlags_
    flags = kinds.no_decoration | kinds.no_move | kinds.no_saved_settings | kinds.no_nav
    imgui.set_next_window_pos(ImVec2(*position), imgui.Cond_.always, ImVec2(*pivot))
    imgui.set_next_window_size(ImVec2(*size))
    imgui.set_next_window_bg_alpha(0.94 if floating else 1)
    imgui.push_style_var(
        imgui.StyleVar_.window_rounding, imgui.get_style().window_rounding * floating
    )
    imgui.begin(name, None, flags | (kinds.no_inputs | kinds.no_focus_on_appearing) * floating)
    imgui.pop_style_var()
    try:
        yield
    finally:
        imgui.end()
