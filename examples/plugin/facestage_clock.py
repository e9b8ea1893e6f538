from engine import export
from engine_nodes.text import TextNode


class ClockNode(TextNode):
    """Shows how long the scene has run."""

    decimals: int = export(1, min=0, max=3)

    def update(self, dt: float) -> None:
        self.text = f"{self.tree.time:.{self.decimals}f} s"
