import random

from engine import InputEvent, Node, Vec2, export
from engine_nodes.follower import FaceFollowerNode
from engine_nodes.node2d import SpriteNode


class Game(Node):
    player: FaceFollowerNode | None = export(None)
    fall_speed: float = export(300.0, min=50, max=1500, doc="Pixels a second.")

    def start(self) -> None:
        self.score = 0
        self.dice = random.Random(0)  # so that a render repeats
        self.get_node("Timer").timed_out.connect(self.drop)

    def drop(self) -> None:
        width, height = self.picture.size
        top = Vec2(self.dice.uniform(0.2, 0.8) * width, 0)
        crown = self.add_child(SpriteNode(texture="crown.png", size=(96, 64), position=top))
        crown.add_to_group("crowns")
        fall = self.tween(crown, "position", top + (0, height + 32), height / self.fall_speed)
        fall.finished.connect(crown.queue_free)

    def update(self, dt: float) -> None:
        if self.player and (face := self.player.face):
            for crown in self.tree.nodes_in_group("crowns"):
                if crown.position.distance(self.player.global_position) < face.size.x:
                    self.catch(crown)
        self.get_node("Score").text = str(self.score)

    def catch(self, crown: SpriteNode) -> None:
        self.score += 1
        self.get_node("Chime").play()
        crown.remove_from_group("crowns")
        score = self.get_node("Score")
        flight = self.tween(crown, "position", score.position, 0.4, "in_back")  # ends the fall
        flight.finished.connect(crown.queue_free)
        self.tween(crown, "scale", (0.3, 0.3), 0.4)
        score.scale = 1.8, 1.8
        self.tween(score, "scale", (1, 1), 0.6, "out_elastic")

    def input(self, event: InputEvent) -> None:
        if event.kind == "key_down" and event.key == "enter":
            self.score = 0
