import math

from engine import export
from engine_nodes.node2d import Node2D


class Spin(Node2D):
    """Rocks its children to and fro."""

    speed: float = export(1.0, min=0, max=10)
    swing: float = export(15.0, min=0, max=180, doc="Degrees to each side.")

    def start(self) -> None:
        self.phase = 0.0

    def update(self, dt: float) -> None:
        self.phase += self.speed * dt
        self.rotation = self.swing * math.sin(self.phase)
