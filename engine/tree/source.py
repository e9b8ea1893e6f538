"""The part of a source node that the engine needs to know."""

from engine.tree.node import Node


class Source(Node):
    """A node that brings frames in. The first in the tree feeds the main picture."""

    def point_at(self, source: str) -> None:
        """Play something else, as `--source` or a dropped file asks."""
        raise NotImplementedError


def main_source(root: Node) -> Source | None:
    sources = (node for node in root.walk() if isinstance(node, Source))
    return next((s for s in sources if all(n.enabled for n in (s, *s.ancestors()))), None)
