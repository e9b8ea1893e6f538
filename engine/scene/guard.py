"""Failing closed: once a scene has a mask, no frame is shown unless the mask has done its job."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from engine.scene.node import Node
from engine.scene.source import Source

if TYPE_CHECKING:
    from engine.scene.tree import Tree


class MaskGuard:
    def __init__(self) -> None:
        self._masks: dict[Node, None] = {}

    def watch(self, mask: Node) -> None:
        self._masks[mask] = None

    def cover_early(self, tree: "Tree", renderers: Iterable[Node]) -> None:
        """A node that draws before a mask could move a face from under it, as a mirror does.

        So it is given a canvas that is masked already, and the mask draws again in its own turn.
        """
        preceded = False
        for node in renderers if self._masks else ():
            if node.conceals and node._live and preceded and hasattr(node, "cover_early"):
                tree.call(node, node.cover_early)
            preceded = preceded or not (node.conceals or isinstance(node, Source))

    def exposure(self, tree: "Tree") -> str:
        """Why this frame must not be shown, if it must not."""
        if not self._masks:
            return ""
        gone = [m for m in self._masks if m._freed or tree.root not in (m, *m.ancestors())]
        wanted = [mask for mask in self._masks if mask.enabled and mask not in gone]
        working = [mask for mask in wanted if mask._live and mask.picture is tree.picture]
        for mask in gone:
            if mask.enabled and not working:
                return f"{mask.name} was removed; to show faces, switch it off first"
            del self._masks[mask]
        if wanted and tree.errors:
            return "a node failed"
        for mask in wanted:
            if not mask._live:
                return f"{mask.path} is not running; to show faces, switch off the mask itself"
        if wanted and not working:
            return f"{wanted[0].path} masks a second source, and not the picture that is shown"
        return ""
