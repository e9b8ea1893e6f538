"""A running tree that follows a document, keeping every node that can be kept."""

from contextlib import suppress
from typing import Any

from engine.document.document import Document
from engine.document.loader import NodeId, Scene, id_of, in_setting_order, origin_of
from engine.errors import EngineError
from engine.gpu.resource import owned_by
from engine.preview.exposure import check_masks, check_wiring
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.signals import Signal
from engine.tree.tree import Tree


class LiveScene:
    """Make it before the tree starts, from the document's `first_root`."""

    def __init__(self, tree: Tree, document: Document) -> None:
        self._tree, self._document = tree, document
        found = {origin_of(node).id: node for node in tree.root.walk() if origin_of(node)}
        self._nodes = {identity: found[identity] for identity in document.scene.nodes}
        document.follower = self._follow

    def id_of(self, node: Node) -> NodeId | None:
        """None for a node that a script made."""
        identity = id_of(node)
        return identity if identity and self._nodes.get(identity) is node else None

    def node(self, identity: NodeId) -> Node | None:
        return self._nodes.get(identity)

    def keep(self, node: Node, name: str, value: Any) -> None:
        """Write a value that a running node was given into the document."""
        if not (identity := self.id_of(node)) or name not in node.properties:
            return
        # Showing faces is for looking, and must not outlast the window.
        switch = isinstance(node, Mask) and name == "enabled"
        if not switch or (value and not self._document.scene.nodes[identity].enabled):
            self._document.set(identity, name, value)

    def _follow(self, before: Scene, after: Scene) -> None:
        """If any node fails to start, go back and raise its error."""
        reshaped = _reshaped(before, after)
        check_masks(self._tree.root, self.id_of, before, after)
        if reshaped:
            check_wiring(before, after)
        errors, failed_before = self._tree.errors, set(self._tree.errors)
        self._apply(before, after, reshaped)
        if failures := [error for node, error in errors.items() if node not in failed_before]:
            self._apply(after, before, reshaped)
            raise failures[0]

    def _apply(self, before: Scene, after: Scene, reshaped: bool) -> None:
        # An edit of values alone leaves what scripts have moved or freed as it is.
        tree = self._tree
        kept = {key: node for key, node in self._nodes.items() if not node.node_state.freed}
        if reshaped:
            self._rearrange(kept, after)
        for identity, node in self._nodes.items():
            if node in tree.errors:
                tree.stop(node)
            old = before.nodes[identity] if identity in kept else None
            if not node.node_state.freed and old is not after.nodes[identity]:
                tree.call(node, _configure, node, old, after.nodes[identity])
        if reshaped:
            tree.replace_root(next(iter(self._nodes.values())))
        tree.start()

    def _rearrange(self, kept: dict[NodeId, Node], scene: Scene) -> None:
        nodes = {key: kept.get(key) or type(model)() for key, model in scene.nodes.items()}
        for key, node in nodes.items():
            if type(node) is not type(scene.nodes[key]):
                _change_class(self._tree, node, type(scene.nodes[key]))
            if node.parent is not None:
                node.parent.remove_child(node)
            node.name = scene.nodes[key].name
        for key in kept.keys() - nodes.keys():
            self._tree.free(kept[key])
        for key, node in nodes.items():
            made_by_scripts = node.children
            for child in made_by_scripts:
                node.remove_child(child)
            written = [
                nodes[each] for each in map(id_of, scene.nodes[key].children) if each in nodes
            ]
            for child in [*written, *made_by_scripts]:
                with owned_by(child.node_state.maker):
                    node.add_child(child)
        self._nodes = nodes


def _reshaped(before: Scene, after: Scene) -> bool:
    return list(before.nodes) != list(after.nodes) or any(
        old is not new and (old.path, type(old)) != (new.path, type(new))
        for old, new in zip(before.nodes.values(), after.nodes.values(), strict=True)
    )


def _configure(node: Node, old: Node | None, new: Node) -> None:
    """Only what the edit changed is set, so that what scripts have set stays."""
    state, wanted = node.node_state, new.node_state
    state.origin, state.scene_root = wanted.origin, wanted.scene_root
    for group in old.node_state.groups - wanted.groups if old else ():
        node.remove_from_group(group)
    for group in wanted.groups - (old.node_state.groups if old else set()):
        node.add_to_group(group)
    before, after = origin_of(old).settings if old else {}, origin_of(new).settings
    for name in in_setting_order(node, after | before):
        if name in node.properties and before.get(name) != after.get(name):
            if name in after:
                after[name].apply(node, name)
            else:
                node.set(name, node.properties[name].default, node.folder)


def _change_class(tree: Tree, node: Node, kind: type[Node]) -> None:
    """Keep the object, so that whoever refers to the node still does."""
    tree.stop(node)
    fresh, blank, state = kind(), type(node).__new__(type(node)), node.node_state
    values = {
        name: getattr(node, name)
        for name, prop in node.properties.items()
        if not prop.is_link and name not in state.links
        if name in state.origin.settings
        or getattr(node, name) != vars(blank).get(name, prop.default)
    }
    # The script's own attributes go; the node's place in the tree and its signals stay.
    kept = {
        name: value
        for name, value in vars(node).items()
        if hasattr(Node, name) or isinstance(value, Signal)
    }
    node.__class__, node.__dict__ = kind, vars(fresh) | kept
    links = {name: path for name, path in state.links.items() if name in fresh.properties}
    state.properties, state.links = fresh.properties, fresh.node_state.links | links
    for name, value in values.items():
        with suppress(EngineError):  # the property is gone, or no longer takes this value
            node.set(name, value)
