"""Node paths: `A/B`, `..`, `/Root/A` and `%Name`."""

from typing import TYPE_CHECKING

from engine.errors import EngineError, suggest

if TYPE_CHECKING:
    from engine.tree.node import Node


def follow(start: "Node", path: str) -> "Node":
    node, steps = start, [step for step in path.split("/") if step not in ("", ".")]
    if path.startswith("/"):
        node = [start, *start.ancestors()][-1]
        if steps and (first := steps.pop(0)) != node.name:
            raise EngineError(f"no node at '{path}': the root is not '{first}' but '{node.name}'")
    for step in steps:
        if step.startswith("%"):
            node = _unique(node, step[1:])
        elif step == "..":
            if node.parent is None:
                raise EngineError(f"no node at '{path}': {node.path} has no parent")
            node = node.parent
        elif step in node._children:
            node = node._children[step]
        else:
            nearest = suggest(step, node._children)
            raise EngineError(f"no node at '{path}': {node.path} has no child '{step}'{nearest}")
    return node


def _unique(start: "Node", name: str) -> "Node":
    """Look in the asker's own scene first, so that each instance of a scene finds its own."""
    scopes = [n for n in (start, *start.ancestors()) if n._scene_root or n.parent is None]
    for scope in scopes:
        found = [node for node in scope.walk() if node.name == name]
        own = [node for node in found if _scene_of(node) is scope or node is scope]
        if len(found := own or found) == 1:
            return found[0]
        if found:
            listed = ", ".join(node.path for node in found[:5])
            raise EngineError(f"several nodes are named '{name}' ({listed}); use a path")
    nearest = suggest(name, (node.name for node in scopes[-1].walk()))
    raise EngineError(f"no node is named '{name}'{nearest}")


def _scene_of(node: "Node") -> "Node | None":
    return next((n for n in node.ancestors() if n._scene_root or n.parent is None), None)


def find_named(root: "Node", name: str) -> "Node":
    """A node as --set and overrides name it: by its name alone, or by a path."""
    if "/" not in name:
        return _unique(root, name.removeprefix("%"))
    first = name.partition("/")[0]
    from_root = first == root.name and first not in root._children
    return follow(root, name.partition("/")[2] if from_root else name)
