"""Failing closed: once a scene has a mask, no frame is shown unless the mask has done its job."""

from functools import partial
from typing import TYPE_CHECKING

from engine.flow.picture import Cover, Picture
from engine.tree.node import Node
from engine.tree.source import Source

if TYPE_CHECKING:
    from engine.tree.tree import Tree


class MaskGuard:
    def __init__(self) -> None:
        self._masks: dict[Node, None] = {}
        self._covered: list[Picture] = []

    def watch(self, mask: Node) -> None:
        self._masks[mask] = None

    def before_drawing(self, tree: "Tree") -> None:
        """Tell each picture its masks, so that no node is handed a face to draw elsewhere."""
        while self._covered:
            self._covered.pop().covers.clear()
        if not self._masks:
            return
        for mask in self._masks:  # one that was switched on in this frame cannot wait for the next
            waiting = mask.enabled and not (mask._live or mask._freed or mask in tree.errors)
            if waiting and mask._parent is not None and mask._parent._live:
                tree._activate(mask)
        preceded = False
        for node, _ in tree._hooks["render"]:
            if node.conceals and node._live and hasattr(node, "cover"):
                node.picture.covers.append(Cover(partial(tree.call, node, node.cover), preceded))
                self._covered.append(node.picture)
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
