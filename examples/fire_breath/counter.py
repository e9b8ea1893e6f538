from engine import Face, export
from engine_nodes.mesh import FaceMeshNode
from engine_nodes.text import TextNode


class Counter(TextNode):
    mesh: FaceMeshNode | None = export(None)

    def start(self) -> None:
        super().start()
        self.breaths = 0
        if self.mesh:
            self.mesh.mouth_opened.connect(self.on_mouth_opened)

    def on_mouth_opened(self, face: Face) -> None:
        self.breaths += 1
        self.text = f"Breaths of fire: {self.breaths}"
