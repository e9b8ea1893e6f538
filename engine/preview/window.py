"""The preview window: it shows the picture, and turns its events into input and actions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from engine.document.document import Document
from engine.flow.picture import Box, fit
from engine.gpu.context import context
from engine.gpu.textures import Screen
from engine.preview.actions import Action, editing_actions, playing_actions
from engine.preview.editor import Editor
from engine.preview.geometry import Array, mapped
from engine.preview.session import Session
from engine.run.clocks import WallClock
from engine.run.run import Run
from engine.tree.events import EventKind, InputEvent
from engine.tree.tree import Tree

if TYPE_CHECKING:
    from engine.preview.overlay import Overlay

_BACKDROP = (0.055, 0.055, 0.075, 1.0)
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
        self.editor = Editor(session)
        self._editing = editing_actions(self.editor)
        self.actions = playing_actions(self.editor) | {
            "f": Action("Full screen", self._toggle_full_screen),
            "escape": Action("Quit", self._escape),
        }
        self._named: Path | None = None

    def __enter__(self) -> Self:
        self._window.push_handlers(self)
        self._name_window()
        self._window.set_vsync(False)  # the clock sets the pace; waiting twice would add delay
        self._window.set_visible(True)
        return self

    def __exit__(self, *_: object) -> None:
        self._window.remove_handlers(self)
        self.session.attempt(self.session.keep_unsaved)
        self.session.close()
        if self._overlay:
            self._overlay.close()

    def __call__(self, tree: Tree, new: bool) -> None:
        self._draw()
        self._window.dispatch_events()
        self.session.after_frame(new)
        self._name_window()

    def _name_window(self) -> None:
        if (scene := self.session.scene) != self._named:
            self._named = scene
            self._window.set_caption(f"{scene.name} - Facestage  (Tab: editor, H: help)")

    def _draw(self) -> None:
        session, picture = self.session, self._tree.picture
        noticed = session.helping or session.message or session.problems or session.recording
        overlaid = bool(session.inspecting or self.editor.dialog or noticed)
        if overlaid and self._overlay is None:
            from engine.preview.overlay import Overlay

            self._overlay = Overlay(self._window, self.editor, self.actions, self._editing)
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
            self._overlay.draw(overlaid, self.view)
        self._window.flip()

    def _toggle_full_screen(self) -> None:
        self._window.set_fullscreen(not self._window.fullscreen)

    def _escape(self) -> None:
        if self.session.helping:
            self.session.helping = False
        elif self.editor.selected:
            self.editor.select(None)
        elif self._window.fullscreen:
            self._window.set_fullscreen(False)
        else:
            self.editor.quit()

    @property
    def view(self) -> Array:
        """The matrix from the picture's pixels to the window's, which count from the top left."""
        place = np.reshape(self._place, (2, 2)) * self._window.width / self._screen.size[0]
        shown = np.reshape(self._tree.picture.shown_box(), (2, 2))
        wide, tall = zoom = (place[1] - place[0]) / (shown[1] - shown[0])
        x, y = place[0] - zoom * shown[0]
        return np.array([[wide or 1, 0, x], [0, tall or 1, y], [0, 0, 1]])

    def _to_picture(self, x: float, y: float) -> tuple[float, float]:
        """From pyglet's window coordinates, which count from the bottom left."""
        across, down = mapped(np.linalg.inv(self.view), (x, self._window.height - y)).tolist()
        return across, down

    @property
    def _busy(self) -> bool:
        editor = self.editor
        renaming = editor.renaming and self.session.inspecting
        return bool(editor.dialog or renaming or (self._overlay and self._overlay.busy))

    def _over_panel(self, x: float, y: float) -> bool:
        return bool(self._overlay and self._overlay.covers(x, y))

    def _mouse(self, kind: EventKind, x: float, y: float, **fields: Any) -> None:
        # A click that just misses a handle must not reach a tracker, which would spare a face.
        selects = kind == "mouse_down" and self.session.inspecting and not self.editor.interacting
        if kind == "mouse_up" or not (selects or self._busy or self._over_panel(x, y)):
            self._tree.send_input(InputEvent(kind, self._to_picture(x, y), **fields))

    def _key_event(self, kind: EventKind, symbol: int, modifiers: int) -> InputEvent:
        from pyglet.window import key

        name = key.symbol_string(symbol).lower().lstrip("_")
        name = "enter" if name == "return" else name
        return InputEvent(kind, self._tree.mouse, name, modifiers=_modifier_names(modifiers))

    # pyglet's events

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        event = self._key_event("key_down", symbol, modifiers)
        actions = self.actions | (self._editing if self.session.inspecting else {})
        chord = "ctrl+" * ("ctrl" in event.modifiers) + event.key
        if "shift" in event.modifiers and (shifted := chord.replace("+", "+shift+")) in actions:
            chord = shifted
        typing = self._busy and (chord != "ctrl+s" or self.editor.dialog)
        if not typing and not self._tree.send_input(event) and chord in actions:
            self.session.attempt(actions[chord].run)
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
        point = None if self._over_panel(x, y) else self._to_picture(x, y)
        self.session.attempt(self.editor.drop, paths, point)

    def on_close(self) -> bool:
        self.editor.quit()
        return True


def _modifier_names(bits: int) -> frozenset[str]:
    return frozenset(name for bit, name in _MODIFIERS.items() if bits & bit)
