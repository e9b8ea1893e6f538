"""The inputs of a shader from Shadertoy."""

from datetime import datetime, timedelta
from typing import Any

from engine import DrawProgram, InputEvent, Node, Run, Texture

CHANNELS = tuple(f"iChannel{number}" for number in range(4))
_DATE_OF_RENDERS = datetime(2000, 1, 1)  # so that they repeat


class Shadertoy:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._flipper = DrawProgram("engine/draw/whole.vert", "engine/draw/whole.frag")
        self._channels: dict[tuple[str, bool], Texture] = {}
        self.black = Texture(1, 1)
        self.black.clear()
        self._frame, self._time, self._dt = -1, float("nan"), 1 / 30
        self._pointer: tuple[float, float] | None = None
        self._click, self._held, self._just_clicked = (0.0, 0.0), False, False

    def input(self, event: InputEvent) -> None:
        if event.button == "left":
            self._held = event.kind == "mouse_down"
            if self._held:
                self._click, self._just_clicked = event.position, True
        if self._held:
            self._pointer = event.position

    def channel(self, name: str, texture: Texture, tiled: bool) -> Texture:
        """Upside down. As on Shadertoy, a file repeats and has mipmaps, and the picture has not."""
        if (name, tiled) not in self._channels:
            self._channels[name, tiled] = Texture(1, 1, mipmaps=tiled, repeat=tiled)
        flipped = self._channels[name, tiled]
        flipped.resize(*texture.size)
        self._flipper.draw(flipped, 1, "replace", image=texture, upside_down=True)
        flipped.make_mipmaps()
        return flipped

    def inputs(self, sizes: list[tuple[int, int]]) -> dict[str, Any]:
        """Once a frame, given the channels' sizes."""
        node, time = self._node, self._node.tree.time
        if time != self._time:
            self._frame += 1
            self._dt, self._time = time - self._time if self._frame else self._dt, time
        run = node.find_input(Run)
        if run and run.renders and not node.tree.frame_count:  # a part counts as the whole does
            self._frame = node.tree.picture.frame.index
        live = run and run.interactive
        date = datetime.now() if live else _DATE_OF_RENDERS + timedelta(seconds=time)
        midnight = date.replace(hour=0, minute=0, second=0, microsecond=0)
        return {
            "iResolution": (*node.picture.size, 1),
            "iTime": time,
            "iTimeDelta": self._dt,
            "iFrameRate": 1 / self._dt,
            "iFrame": self._frame,
            "iMouse": self._mouse(),
            "iDate": (date.year, date.month - 1, date.day, (date - midnight).total_seconds()),
            "iChannelResolution": [(*size, 1) for size in sizes],
            "iChannelTime": [time] * len(sizes),
        }

    def _mouse(self) -> tuple[float, ...]:
        """Where it was dragged to, and where from: z is positive while held, w on the click."""
        if self._pointer is None:
            return 0, 0, 0, 0
        (x, y), (from_x, from_y) = self._pointer, self._click
        height, clicked, self._just_clicked = self._node.picture.size[1], self._just_clicked, False
        z, w = from_x if self._held else -from_x, height - from_y if clicked else from_y - height
        return x, height - y, z, w
