"""How the review window tells people apart, where that needs no download."""

from engine_nodes.identity.grouping import TrackDescriptors
from engine_nodes.identity.recogniser import MODELS


def grouper() -> type[TrackDescriptors] | None:
    return TrackDescriptors if MODELS["sface"].find() else None
