"""The sample picture: three people, drawn by shaders/sample."""

import math
from typing import Any

from engine import DrawProgram, Texture

_PEOPLE: list[tuple[float, float, float, dict[str, Any]]] = [
    # Across, down and size, as shares of the picture; then colouring.
    (0.2, 0.53, 0.135, {"skin": (0.6, 0.4, 0.28), "hair": (0.1, 0.08, 0.08),
                        "shirt": (0.95, 0.68, 0.2), "iris": (0.25, 0.14, 0.08), "hair_length": 0}),
    (0.8, 0.52, 0.14, {"skin": (0.9, 0.7, 0.53), "hair": (0.16, 0.12, 0.13),
                       "shirt": (0.88, 0.33, 0.36), "iris": (0.3, 0.2, 0.1), "hair_length": 0.3}),
    (0.5, 0.5, 0.17, {"skin": (0.98, 0.78, 0.67), "hair": (0.55, 0.24, 0.11),
                      "shirt": (0.13, 0.6, 0.6), "iris": (0.2, 0.45, 0.4), "hair_length": 0.62}),
]  # fmt: skip


class SamplePainter:
    def __init__(self, size: tuple[int, int]) -> None:
        self._stage = Texture(*size)
        whole = (size[0], 0, 0, 0, size[1], 0, 0, 0, 1)
        stage = DrawProgram("engine/draw/quad.vert", "engine/sample/stage.frag")
        stage.draw(self._stage, 1, "replace", transform=whole)
        self._person = DrawProgram("engine/sample/person.vert", "engine/sample/person.frag")

    def paint(self, target: Texture, time: float) -> None:
        target.copy_from(self._stage)
        width, height = target.size
        for number, (across, down, size, colouring) in enumerate(_PEOPLE):
            beat = time * (0.8 + 0.13 * number) + 2.1 * number
            x, y = across + 0.045 * math.sin(beat), down + 0.025 * math.sin(1.7 * beat)
            self._person.draw(
                target,
                1,
                "premultiplied",
                centre=(x * width, y * height),
                head=size * height * (1 + 0.05 * math.sin(0.6 * beat)),
                roll=0.16 * math.cos(beat + 0.6),
                turn=0.1 * math.sin(0.7 * beat + 1),
                blink=max(0.0, 1 - 9 * abs(beat % 3.1 - 1.5)),
                smile=0.6 + 0.4 * math.sin(0.9 * beat),
                **colouring,
            )
