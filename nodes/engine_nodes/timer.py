from engine import Node, Signal, export


class TimerNode(Node):
    """Emits `timed_out` after a while, by the tree's clock."""

    wait: float = export(1.0, min=0.001, doc="Seconds.")
    repeat: bool = export(True)
    running: bool = export(True)

    timed_out = Signal[()]()

    def start(self) -> None:
        self.elapsed = 0.0

    def restart(self) -> None:
        self.elapsed, self.running = 0.0, True

    def update(self, dt: float) -> None:
        self.elapsed += dt * self.running
        while self.running and self.elapsed >= self.wait - 1e-9:
            self.elapsed = self.elapsed - self.wait if self.repeat else 0.0
            self.running = self.repeat
            self.timed_out.emit()
