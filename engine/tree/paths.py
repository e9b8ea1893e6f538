"""Node paths: `A/B`, `..`, `/Root/A` and `%Name`."""

from collections.abc import Iterator
from typing import Any, Protocol, TypeVar

from engine.errors import EngineError, suggest


class _Placed(Protocol):
    """What a path needs of a node."""

    name: str
    node_state: Any

    @property
    def path(self) -> str: ...
    def ancestors(self) -> Iterator[Any]: ...
    def walk(self) -> Iterator[Any]: ...


N = TypeVar("N", bound=_Placed)


def follow(start: N, path: str) -> N:
    node, steps = start, [step for step in path.split("/") if step not in ("", ".")]
    if path.startswith("/"):
        node = [start, *start.ancestors()][-1]
        if steps and (first := steps.pop(0)) != node.name:
            raise EngineError(f"no node at '{path}': the root is not '{first}' but '{node.name}'")
    for step in steps:
        if step.startswith("%"):
            node = _unique(node, step[1:])
        elif step == "..":
            if node.node_state.parent is None:
                raise EngineError(f"no node at '{path}': {node.path} has no parent")
            node = node.node_state.parent
        elif step in node.node_state.children:
            node = node.node_state.children[step]
        else:
            nearest = suggest(step, node.node_state.children)
            raise EngineError(f"no node at '{path}': {node.path} has no child '{step}'{nearest}")
    return node


def _unique(start: N, name: str) -> N:
    """Look in the asker's own scene first, so that each instance of a scene finds its own."""
    scopes: list[N] = [n for n in (start, *start.ancestors()) if _is_scope(n)]
    for scope in scopes:
        found: list[N] = [node for node in scope.walk() if node.name == name]
        own = [node for node in found if _scene_of(node) is scope or node is scope]
        if len(found := own or found) == 1:
            return found[0]
        if found:
            listed = ", ".join(node.path for node in found[:5])
            raise EngineError(f"several nodes are named '{name}' ({listed}); use a path")
    nearest = suggest(name, (node.name for node in scopes[-1].walk()))
    raise EngineError(f"no node is named '{name}'{nearest}")


def _is_scope(node: _Placed) -> bool:
    return bool(node.node_state.scene_root) or node.node_state.parent is None


def _scene_of(node: N) -> N | None:
    return next((n for n in node.ancestors() if _is_scope(n)), None)


def find_named(root: N, name: str) -> N:
    """A node as --set and overrides name it: by its name alone, or by a path."""
    if "/" not in name:
        return _unique(root, name.removeprefix("%"))
    first = name.partition("/")[0]
    from_root = first == root.name and first not in root.node_state.children
    return follow(root, name.partition("/")[2] if from_root else name)
