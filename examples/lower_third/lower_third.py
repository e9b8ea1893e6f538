from engine import InputEvent, Vec2, export
from engine_nodes.node2d import Node2D


class LowerThird(Node2D):
    stay: float = export(4.0, min=0, max=60, doc="Seconds.")

    def start(self) -> None:
        self.show()

    def show(self) -> None:
        width, height = self.picture.size
        place, zoom = Vec2(0.08, 0.8) * height, height / 720
        hidden = place - (width, 0)
        self.position, self.scale = hidden, (zoom, zoom)
        self.tween(self, "position", place, 0.7, ease="out_expo").then(
            self, "position", hidden, 0.4, ease="in_cubic", delay=self.stay
        )

    def input(self, event: InputEvent) -> None:
        if event.kind == "key_down" and event.key == "enter":
            self.show()
