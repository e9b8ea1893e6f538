"""Sparks live on the GPU. The host never learns how many there are."""

from engine import AppendBuffer, ComputeProgram, DrawArguments, DrawProgram, Node, export

CAPACITY = 20_000
SPARK = [("position", "f4", 2), ("velocity", "f4", 2), ("life", "f4"), ("hue", "f4")]


class Fountain(Node):
    rate: int = export(3000, min=0, max=8000, doc="Sparks a second.")
    gravity: float = export(700.0, min=0, max=2000)

    def start(self) -> None:
        self.alive, self.next = AppendBuffer(SPARK, CAPACITY), AppendBuffer(SPARK, CAPACITY)
        self.move = ComputeProgram("move.comp")
        self.show = DrawProgram("spark.vert", "spark.frag")
        self.arguments = DrawArguments()

    def update(self, dt: float) -> None:
        width, height = self.picture.size
        self.next.clear()
        self.move.run(
            CAPACITY,
            Alive=self.alive,
            Next=self.next,
            dt=dt,
            time=self.tree.time,
            births=round(self.rate * dt),
            gravity=self.gravity,
            spout=(width / 2, height),
        )
        self.alive, self.next = self.next, self.alive

    def render(self) -> None:
        self.arguments.copy_count(self.alive)
        self.show.draw(self.picture.canvas, self.arguments, "add", Alive=self.alive)
