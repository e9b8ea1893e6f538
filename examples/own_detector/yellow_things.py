from engine import TensorFormat
from engine_nodes.detector import FaceDetectorNode
from engine_nodes.families import Family


class YellowThings(FaceDetectorNode):
    """Stands in for a detector of licence plates, which would differ only in these lines."""

    families = (
        Family(
            "Yellow",
            outputs=("heat",),
            decoder="decode.glsl",
            format=TensorFormat(deviation=(255, 255, 255)),
        ),
    )
