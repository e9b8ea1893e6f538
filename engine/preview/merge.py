"""Making a running tree match an edited scene, keeping every node that can be kept."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from engine.document.loader import Origin
from engine.errors import EngineError
from engine.tree.node import Node
from engine.tree.signals import Signal
from engine.tree.tree import Tree


@dataclass(eq=False)
class Blueprint:
    """A node as its scene file describes it."""

    kind: type[Node]
    name: str
    path: str
    origin: Origin
    groups: frozenset[str]
    scene_root: bool
    children: list["Blueprint"]

    @classmethod
    def of(cls, node: Node) -> "Blueprint":
        """From a scene that is loaded and not yet started."""
        assert node.node_state.origin is not None
        children = [cls.of(child) for child in node.children if child.node_state.origin]
        groups = frozenset(node.node_state.groups)
        return cls(
            type(node),
            node.name,
            node.path,
            node.node_state.origin,
            groups,
            node.node_state.scene_root,
            children,
        )

    def walk(self) -> Iterator["Blueprint"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def concealers(self) -> int:
        return sum(
            each.kind.conceals and each.origin.values.get("enabled", True) for each in self.walk()
        )

    @property
    def kind_name(self) -> tuple[str, str]:
        """What stays the same when a script is run again."""
        return self.kind.__module__, self.kind.__qualname__


class LiveScene:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.blueprint = Blueprint.of(tree.root)
        self._nodes = {each: tree.root.get_node(each.path) for each in self.blueprint.walk()}

    def update(self, edited: Blueprint) -> None:
        """Apply an edit. If any node then fails to start, go back and raise its error."""
        if edited.concealers < self.blueprint.concealers:
            raise EngineError(
                f"{edited.origin.file}: this edit would remove a mask, so it is not applied. "
                "Restart to apply it, or switch the mask off in the inspector"
            )
        good, failed_before = self.blueprint, set(self.tree.errors)
        self._apply(edited)
        if failures := [
            error for node, error in self.tree.errors.items() if node not in failed_before
        ]:
            self._apply(good)
            raise failures[0]

    def _apply(self, blueprint: Blueprint) -> None:
        tree, known = self.tree, set(self._nodes.values())
        earlier = self._match(blueprint)
        nodes = {}
        for each in blueprint.walk():
            old = earlier.get(each)
            node = nodes[each] = self._nodes[old] if old else each.kind()
            if type(node) is not each.kind:
                _change_class(tree, node, each.kind)
            if node in tree.errors:
                tree.stop(node)
            tree.call(node, _configure, node, each, old)
        gone = known - set(nodes.values())
        for node in nodes.values():
            if node.parent is not None:
                node.parent.remove_child(node)
        for node in gone:
            tree.free(node)
        for each, node in nodes.items():
            made_by_scripts = node.children
            for child in made_by_scripts:
                node.remove_child(child)
            node.node_state.name = each.name
            for child in each.children:
                nodes[child].node_state.name = child.name
                node.add_child(nodes[child])
            for child in made_by_scripts:
                node.add_child(child)
        self.blueprint, self._nodes = blueprint, nodes
        tree.replace_root(nodes[blueprint])
        tree.start()

    def _match(self, blueprint: Blueprint) -> dict[Blueprint, Blueprint]:
        """Pair new nodes with running ones: in the same place, else moved, else renamed."""
        pairs: dict[Blueprint, Blueprint] = {}
        free = [old for old, node in self._nodes.items() if not node.node_state.freed]
        for trait in map(attrgetter, ("path", "name", "origin.values")):
            waiting: dict[Any, list[Blueprint]] = {}
            for old in reversed(free):
                waiting.setdefault((old.kind_name, repr(trait(old))), []).append(old)
            for new in blueprint.walk():
                if new not in pairs and (olds := waiting.get((new.kind_name, repr(trait(new))))):
                    pairs[new] = olds.pop()
            free = [old for olds in waiting.values() for old in reversed(olds)]
        return pairs


def _configure(node: Node, new: Blueprint, old: Blueprint | None) -> None:
    """Only what the edit changed is set, so that tuned values stay."""
    node.node_state.origin, node.node_state.scene_root = new.origin, new.scene_root
    node.node_state.groups = (node.node_state.groups - (old.groups if old else set())) | new.groups
    before, after = old.origin.values if old else {}, new.origin.values
    for name in {**after, **before}:
        if name in node.properties and (
            name not in before or name not in after or before[name] != after[name]
        ):
            value = after.get(name, node.properties[name].default)
            if node.properties[name].is_link and value is not None:
                node.node_state.links[name] = value  # followed once the tree has its new shape
            else:
                node.set(name, value, node.folder)


def _change_class(tree: Tree, node: Node, kind: type[Node]) -> None:
    """Keep the object, so that whoever refers to the node still does."""
    tree.stop(node)
    fresh, blank = kind(), type(node).__new__(type(node))
    tuned = {
        name: getattr(node, name)
        for name, prop in node.properties.items()
        if not prop.is_link and getattr(node, name) != vars(blank).get(name, prop.default)
    }
    # The script's own attributes go; the node's place in the tree and its signals stay.
    kept = {
        name: value
        for name, value in vars(node).items()
        if hasattr(Node, name) or isinstance(value, Signal)
    }
    node.__class__, node.__dict__ = kind, vars(fresh) | kept
    node.node_state.properties = fresh.properties
    node.node_state.links = fresh.node_state.links | {
        k: v for k, v in node.node_state.links.items() if k in fresh.properties
    }
    for name, value in tuned.items():
        with suppress(EngineError):  # the property is gone, or no longer takes this value
            node.set(name, value)
