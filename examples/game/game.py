import math
import random

from engine import InputEvent, Node, export
from engine_nodes.follower import FaceFollowerNode
from engine_nodes.node2d import SpriteNode


class Game(Node):
    player: FaceFollowerNode | None = export(None)
    fall_speed: float = export(300.0, min=50, max=1500, doc="Pixels a second.")

    def start(self) -> None:
        self.score = 0
        self.get_node("Timer").timed_out.connect(self.drop)

    def drop(self) -> None:
        x = random.uniform(0.2, 0.8) * self.picture.size[0]
        crown = self.add_child(SpriteNode(texture="crown.png", size=(96, 64), position=(x, 0)))
        crown.add_to_group("crowns")

    def update(self, dt: float) -> None:
        face = self.player and self.player.face
        for crown in self.tree.nodes_in_group("crowns"):
            x, y = crown.position
            crown.position = x, y + self.fall_speed * dt
            caught = face and math.dist(crown.position, self.player.global_position) < face.size[0]
            self.score += bool(caught)
            if caught or y > self.picture.size[1]:
                crown.queue_free()
        self.get_node("Score").text = str(self.score)

    def input(self, event: InputEvent) -> None:
        if event.kind == "key_down" and event.key == "enter":
            self.score = 0
