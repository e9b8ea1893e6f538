"""The window, as something that Dear ImGui draws on. It rests while nothing happens."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from imgui_bundle import ImVec2, imgui
from imgui_bundle.python_backends.pyglet_backend import create_renderer

from engine import interrupts
from engine.flow.picture import Picture, fit
from engine.gpu.context import context
from engine.gpu.textures import Screen
from engine.preview.controls import write
from engine.preview.theme import MUTED, apply_theme
from engine.review import drawing
from engine.review.drawing import em
from engine.tree.color import Color

_STIRS = ("mouse_press", "mouse_release", "key_release")
_MOVES = ("mouse_motion", "mouse_drag", "mouse_scroll", "expose", "resize")
_MODIFIERS = {"shift": 1, "ctrl": 2, "alt": 4}
_FRAMES_TO_SETTLE = 3
_LINGERING, _RESTING = 0.2, 1.0  # seconds between frames: while a tooltip may be due, and after
_PROGRESS_SECONDS = 0.25
_LEAST_SIZE = (760, 480)


class Surface:
    def __init__(self) -> None:
        window = self._window = context().window
        self._context = imgui.create_context()
        self._io = imgui.get_io()
        self._io.set_ini_filename("")
        scale = window.scale * window.width / window.get_framebuffer_size()[0]
        apply_theme(scale)
        self._renderer = create_renderer(window)
        handlers: dict[str, object] = {}
        handlers |= dict.fromkeys(_STIRS, self.stir) | dict.fromkeys(_MOVES, self._on_move)
        handlers |= {
            "key_press": self._on_key,
            "close": self._on_close,
            "deactivate": self._on_deactivate,
        }
        window.push_handlers(**{f"on_{name}": handler for name, handler in handlers.items()})
        window.on_key_press = lambda *_: None  # pyglet's own would close the window on Escape
        window.set_minimum_size(*(round(scale * side) for side in _LEAST_SIZE))
        window.set_visible(True)
        self._modifiers: dict[imgui.Key, set[str]] = {}
        self._closed, self._owed = False, _FRAMES_TO_SETTLE
        self._drawn_at = self._stirred_at = time.monotonic() - _RESTING

    def stir(self, *_: object) -> None:
        """Dear ImGui takes in one click or key a frame, so each is owed a frame of its own."""
        self._stirred_at, self._owed = time.monotonic(), max(self._owed + 1, _FRAMES_TO_SETTLE)

    def _on_key(self, symbol: int, modifiers: int) -> None:
        names = {name for name, bit in _MODIFIERS.items() if modifiers & bit}
        self._modifiers[self._renderer.key_map.get(symbol)] = names
        self.stir()

    def modifiers_of(self, key: imgui.Key) -> set[str]:
        """As they were when it went down. By the next frame a quick hand has let go of them."""
        return self._modifiers.get(key, set())

    def _on_move(self, *_: object) -> None:
        self._stirred_at, self._owed = time.monotonic(), max(self._owed, 2)

    def _on_deactivate(self, *_: object) -> None:
        self._io.clear_input_keys()  # their releases go to another window
        self.stir()

    def _on_close(self, *_: object) -> bool:
        self.quit()
        return True

    def quit(self) -> None:
        self._closed = True

    @property
    def closed(self) -> bool:
        return self._closed or interrupts.received()

    def wait(self, seconds: float) -> bool:
        """Take in events, and say whether there is cause to draw."""
        time.sleep(seconds)
        self._window.dispatch_events()
        now = time.monotonic()
        pause = _LINGERING if now - self._stirred_at < _RESTING else _RESTING
        return self._owed > 0 or now - self._drawn_at > pause

    @contextmanager
    def frame(self) -> Iterator[tuple[float, float]]:
        now = time.monotonic()
        self._io.delta_time, self._drawn_at = min(max(now - self._drawn_at, 1e-4), 0.25), now
        self._owed = max(self._owed - 1, 0)
        self._renderer.on_resize(*self._window.size)
        imgui.new_frame()
        yield self._window.size
        imgui.render()
        red, green, blue, alpha = Color.parse(drawing.BACKDROP)
        Screen(self._window).clear((red, green, blue, alpha))
        self._renderer.render(imgui.get_draw_data())
        self._window.flip()

    def show_progress(self, title: str, share: float, note: str, picture: Picture | None) -> bool:
        """For long work on this thread. Say whether it should go on."""
        if time.monotonic() - self._drawn_at < _PROGRESS_SECONDS:
            return not self.closed
        self._window.dispatch_events()
        with self.frame() as (width, height):
            if picture:
                with drawing.panel("picture", (0, 0, width, height - em(6)), bare=True):
                    shape = (picture.size[0] * float(picture.frame.pixel_aspect), picture.size[1])
                    drawing.image(picture.canvas, fit(shape, (0, 0, width, height - em(6))))
            with drawing.panel("progress", (0, height - em(6), width, height)):
                write(f"{title}: {share:.0%}")
                imgui.progress_bar(share, ImVec2(-1, em(0.5)), "")
                write(note, MUTED)
            stopped = imgui.is_key_pressed(imgui.Key.escape)
        return not (stopped or self.closed)

    def close(self) -> None:
        for _ in range(2):
            self._window.pop_handlers()
        self._window.set_visible(False)
        self._renderer.shutdown()
        imgui.destroy_context(self._context)
