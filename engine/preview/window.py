"""The preview window: it shows the picture, and turns its events into input and actions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from engine.document.document import Document
from engine.flow.picture import Box, fit
from engine.gpu.context import context
from engine.gpu.textures import Screen
from engine.preview.session import Session
from engine.run.clocks import WallClock
from engine.run.run import Run
from engine.tree.events import EventKind, InputEvent
from engine.tree.tree import Tree

if TYPE_CHECKING:
    from engine.preview.overlay import Overlay

_BACKDROP = (0.055, 0.055, 0.075, 1.0)
_SEEK_SECONDS = 5
_BUTTONS = {1: "left", 2: "middle", 4: "right"}
_MODIFIERS = {1: "shift", 2: "ctrl", 4: "alt"}


class Preview:
    """An output of the loop. Make it before the tree starts."""

    def __init__(self, run: Run, clock: WallClock, document: Document) -> None:
        self._tree, self._window = run.tree, context().window
        self._screen = Screen(self._window)
        session = self.session = Session(run, clock, document)
        self._overlay: Overlay | None = None
        self._place: Box = (0, 0, 1, 1)
        self.actions: dict[str, tuple[str, Callable[[], object]]] = {
            "tab": ("Inspector", lambda: session.toggle("inspecting")),
            "ctrl+s": ("Save the scene", session.save),
            "ctrl+z": ("Undo", session.undo),
            "ctrl+shift+z": ("Redo", session.redo),
            "space": ("Pause", session.toggle_pause),
            "period": ("Step one frame", clock.step_once),
            "left": ("Back 5 seconds", lambda: session.seek(session.position - _SEEK_SECONDS)),
            "right": ("On 5 seconds", lambda: session.seek(session.position + _SEEK_SECONDS)),
            "s": ("Screenshot", session.screenshot),
            "r": ("Record", session.toggle_recording),
            "m": ("Mirror the window", lambda: session.toggle("mirrored")),
            "f": ("Full screen", lambda: self._window.set_fullscreen(not self._window.fullscreen)),
            "h": ("This help", lambda: session.toggle("helping")),
            "escape": ("Quit", self._escape),
        }

    def __enter__(self) -> Self:
        self._window.push_handlers(self)
        self._window.set_caption(f"{self._window.caption}  (Tab: inspector, H: help)")
        self._window.set_vsync(False)  # the clock sets the pace; waiting twice would add delay
        self._window.set_visible(True)
        return self

    def __exit__(self, *_: object) -> None:
        self._window.remove_handlers(self)
        self.session.close()
        if self._overlay:
            self._overlay.close()

    def __call__(self, tree: Tree, new: bool) -> None:
        self._draw()
        self._window.dispatch_events()
        self.session.after_frame(new)

    def _draw(self) -> None:
        session, picture = self.session, self._tree.picture
        overlaid = session.inspecting or session.helping or session.message or session.problems
        if (overlaid or session.recording) and self._overlay is None:
            from engine.preview.overlay import Overlay

            self._overlay = Overlay(self._window, session, self.actions)
        width, height = self._screen.size
        room = self._overlay.room(width, height) if self._overlay else (0, 0, width, height)
        shape = (picture.size[0] * float(picture.frame.pixel_aspect), picture.size[1])
        left, top, right, bottom = fit(shape, room)
        self._place = (right, top, left, bottom) if session.mirrored else (left, top, right, bottom)
        self._screen.clear(_BACKDROP)
        if self._tree.frame_count:
            flipped = (self._place[0], height - top, self._place[2], height - bottom)
            picture.draw_into(self._screen, flipped, opaque=True)
        if self._overlay:
            self._overlay.draw(bool(overlaid or session.recording))
        self._window.flip()

    def _escape(self) -> None:
        if self.session.helping:
            self.session.helping = False
        elif self._window.fullscreen:
            self._window.set_fullscreen(False)
        else:
            self._tree.quit()

    def _to_picture(self, x: float, y: float) -> tuple[float, float]:
        """From pyglet's window coordinates, which count from the bottom left."""
        (width, height), (left, top, right, bottom) = self._screen.size, self._place
        across = (x * width / self._window.width - left) / ((right - left) or 1)
        down = (height - y * height / self._window.height - top) / ((bottom - top) or 1)
        x1, y1, x2, y2 = self._tree.picture.shown_box()
        return x1 + across * (x2 - x1), y1 + down * (y2 - y1)

    def _mouse(self, kind: EventKind, x: float, y: float, **fields: Any) -> None:
        if kind == "mouse_up" or not (self._overlay and self._overlay.has_mouse):
            self._tree.send_input(InputEvent(kind, self._to_picture(x, y), **fields))

    def _key_event(self, kind: EventKind, symbol: int, modifiers: int) -> InputEvent:
        from pyglet.window import key

        name = key.symbol_string(symbol).lower().lstrip("_")
        name = "enter" if name == "return" else name
        return InputEvent(kind, self._tree.mouse, name, modifiers=_modifier_names(modifiers))

    # pyglet's events

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        event = self._key_event("key_down", symbol, modifiers)
        chord = "ctrl+" * ("ctrl" in event.modifiers) + event.key
        if (
            "shift" in event.modifiers
            and (shifted := chord.replace("+", "+shift+")) in self.actions
        ):
            chord = shifted
        typing = self._overlay and self._overlay.has_keyboard and chord != "ctrl+s"
        if not typing and not self._tree.send_input(event) and chord in self.actions:
            self.session.attempt(self.actions[chord][1])
        return True

    def on_key_release(self, symbol: int, modifiers: int) -> None:
        self._tree.send_input(self._key_event("key_up", symbol, modifiers))

    def on_mouse_press(self, x: float, y: float, button: int, modifiers: int) -> None:
        self._mouse(
            "mouse_down",
            x,
            y,
            button=_BUTTONS.get(button, ""),
            modifiers=_modifier_names(modifiers),
        )

    def on_mouse_release(self, x: float, y: float, button: int, modifiers: int) -> None:
        self._mouse(
            "mouse_up", x, y, button=_BUTTONS.get(button, ""), modifiers=_modifier_names(modifiers)
        )

    def on_mouse_motion(self, x: float, y: float, *_: float) -> None:
        self._mouse("mouse_move", x, y)

    on_mouse_drag = on_mouse_motion

    def on_mouse_scroll(self, x: float, y: float, across: float, up: float) -> None:
        self._mouse("scroll", x, y, scroll=up)

    def on_deactivate(self) -> None:
        self._tree.keys.clear()  # their releases go to another window

    def on_file_drop(self, x: float, y: float, paths: list[str]) -> None:
        self.session.attempt(self.session.play_file, paths[0])

    def on_close(self) -> bool:
        self._tree.quit()
        return True


def _modifier_names(bits: int) -> frozenset[str]:
    return frozenset(name for bit, name in _MODIFIERS.items() if bits & bit)
