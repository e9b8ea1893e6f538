from engine import Source, Texture
from engine_nodes.sample import SamplePainter


class SourceNode(Source):
    """Provides the picture. The first in a scene is the one that is shown and saved."""

    def start(self) -> None:
        super().start()
        self._painter: SamplePainter | None = None

    def paint(self, target: Texture, time: float) -> None:
        self._painter = self._painter or SamplePainter(target.size)
        self._painter.paint(target, time)
