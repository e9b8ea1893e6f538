"""Failing closed: once a scene has a mask, no frame is shown unless the mask has done its job."""

from collections.abc import Iterable, Iterator
from functools import partial

from engine.flow.picture import Cover, Picture
from engine.tree.node import Node
from engine.tree.source import Source


class MaskGuard:
    def __init__(self) -> None:
        self._masks: dict[Node, None] = {}
        self._covered: list[Picture] = []

    def watch(self, mask: Node) -> None:
        self._masks[mask] = None

    def just_enabled(self) -> Iterator[Node]:
        """A mask that was switched on in this frame cannot wait for the next."""
        for mask in self._masks:
            waiting = mask.enabled and not (
                mask.node_state.live or mask.node_state.freed or mask in mask.tree.errors
            )
            if waiting and mask.parent is not None and mask.parent.node_state.live:
                yield mask

    def before_drawing(self, drawers: Iterable[Node]) -> None:
        """Tell each picture its masks, so that no node is handed a face to draw elsewhere."""
        while self._covered:
            self._covered.pop().covers.clear()
        if not self._masks:
            return
        preceded = False
        for node in drawers:
            if node.conceals and node.node_state.live and hasattr(node, "cover"):
                node.picture.covers.append(
                    Cover(partial(node.tree.call, node, node.cover), preceded)
                )
                self._covered.append(node.picture)
            preceded = preceded or not (node.conceals or isinstance(node, Source))

    def exposure(self, root: Node) -> str:
        """Why this frame must not be shown, if it must not."""
        if not self._masks:
            return ""
        tree = root.tree
        gone = [
            m for m in self._masks if m.node_state.freed or tree.root not in (m, *m.ancestors())
        ]
        wanted = [mask for mask in self._masks if mask.enabled and mask not in gone]
        working = [mask for mask in wanted if mask.node_state.live and mask.picture is tree.picture]
        for mask in gone:
            if mask.enabled and not working:
                return f"{mask.name} was removed; to show faces, switch it off first"
            del self._masks[mask]
        if wanted and tree.errors:
            return "a node failed"
        for mask in wanted:
            if not mask.node_state.live:
                return f"{mask.path} is not running; to show faces, switch off the mask itself"
        if wanted and not working:
            return f"{wanted[0].path} masks a second source, and not the picture that is shown"
        return ""
