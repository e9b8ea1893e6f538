from engine import DrawArguments, DrawProgram, Mask, Texture, export


class SmileyMask(Mask):
    """It fails closed like the built-in mask, and no node sees the picture before it."""

    scale: float = export(1.6, min=1, max=4)

    def start(self) -> None:
        self.program, self.arguments = DrawProgram("smiley.vert", "smiley.frag"), DrawArguments()

    def cover(self, target: Texture) -> None:
        found = self.detections.buffer
        self.arguments.copy_count(found)
        self.program.draw(target, self.arguments, "alpha", Detections=found, scale=self.scale)
