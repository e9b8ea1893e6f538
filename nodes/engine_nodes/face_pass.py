from typing import Any

from engine import Blend, DrawArguments, DrawProgram, Regions, Texture


class FacePass:
    """Draws a quad for each detection, without the host learning how many there are."""

    def __init__(self, program: DrawProgram) -> None:
        self.program = program
        self.arguments = DrawArguments()

    def draw(self, canvas: Texture, found: Regions, blend: Blend, /, **inputs: Any) -> None:
        self.arguments.copy_count(found.buffer)  # 5. Copy the count
        self.program.draw(
            canvas, self.arguments, blend, Detections=found.buffer, **inputs
        )  # 6. Draw
