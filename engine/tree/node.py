"""The base of everything in a scene."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from engine.errors import EngineError, suggest
from engine.flow.detections import Detections, Face
from engine.flow.picture import Picture
from engine.gpu.resource import Owner, running
from engine.tree.events import InputEvent
from engine.tree.paths import follow
from engine.tree.properties import Property, PropertyError, export

if TYPE_CHECKING:
    from engine.document.loader import Origin
    from engine.tree.signals import Connection
    from engine.tree.tree import Tree

log = logging.getLogger("engine")

T = TypeVar("T")
SCENE_KEYS = ("name", "type", "script", "scene", "overrides", "groups", "children")


class Node(Owner):
    """A node that does nothing but hold others. Subclass it and write the hooks you need."""

    enabled: bool = export(True, doc="False switches this node and all below it off.")
    picture_from: Node | None = export(None, doc="Take the picture from here, not from above.")
    detections_from: Node | None = export(None, doc="Take detections from here, not from above.")

    conceals: ClassVar[bool] = False
    """True for a node that hides things. While one is enabled, any failure blanks the picture."""

    _exports: ClassVar[dict[str, Property]] = {}
    # Class-level defaults keep plain nodes small and quick to make.
    _tree: Tree | None = None
    _parent: Node | None = None
    _origin: Origin | None = None
    _maker: object = None
    _scene_root = False
    _started = False
    _live = False
    _freed = False
    _last_number = 1

    _name: str
    _properties: dict[str, Property]
    _children: dict[str, Node]
    _groups: set[str]
    _links: dict[str, str]
    _provided: dict[type, Any]
    _incoming: set[Connection]
    _waiting_calls: list[tuple[Callable[..., object], tuple[Any, ...]]]

    def __init_subclass__(cls) -> None:
        cls._gather_exports()
        for godots, ours in (("_ready", "start"), ("_process", "update"), ("_draw", "render")):
            if godots in vars(cls) and getattr(cls, ours) is getattr(Node, ours):
                log.warning("%s.%s is not a hook here; name it %s", cls.__name__, godots, ours)

    @classmethod
    def _gather_exports(cls) -> None:
        found: dict[str, Property] = {}
        for base in reversed(cls.__mro__):
            found |= {key: item for key, item in vars(base).items() if isinstance(item, Property)}
        for key in found.keys() & vars(cls).keys():
            if not isinstance(value := vars(cls)[key], Property):  # a subclass's new default
                found[key] = copy.copy(found[key])
                found[key].default = value
                setattr(cls, key, found[key])
            elif cls is not Node and key not in Node._exports and is_reserved(key):
                raise PropertyError(f"'{key}' means something to every node; choose another name")
        cls._exports = found

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        # Set up here, so that a script's own __init__ need not call super().
        node = super().__new__(cls)
        node._name = cls.__name__
        node._properties = cls._exports
        node._children, node._links, node._provided = {}, {}, {}
        node._groups, node._incoming, node._waiting_calls = set(), set(), []
        for prop in cls._exports.values():
            vars(node)[prop.name] = node._default_of(prop)
        return node

    def __init__(self, name: str | None = None, **properties: Any) -> None:
        if name is not None:
            self.name = name
        for key, value in properties.items():
            self.set(key, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.path}>"

    # Hooks

    def start(self) -> None:
        """Runs once, before the first `update`, parents first."""

    def update(self, dt: float) -> None:
        """Runs each frame in tree order. `dt` is the seconds since the last frame."""

    def render(self) -> None:
        """Runs each frame after every `update`. Draw on `self.picture.canvas` here."""

    def input(self, event: InputEvent) -> bool | None:
        """Runs for each key and mouse event. Return True to keep it from later nodes."""
        return None

    def destroy(self) -> None:
        """Runs once if the node was started, children first."""

    def describe(self) -> str:
        """A line for the inspector about what the node is doing."""
        return ""

    # Properties

    @property
    def properties(self) -> dict[str, Property]:
        return self._properties

    def set(self, name: str, value: Any, folder: Path | None = None) -> None:
        """Set an exported property, as assigning to it does. Relative paths start at `folder`."""
        if (prop := self._properties.get(name)) is None:
            kind, nearest = type(self).__name__, suggest(name, self._properties)
            raise PropertyError(f"{kind} has no property '{name}'{nearest}")
        value = prop.validate(value, folder)
        if prop.is_link:
            path = value if isinstance(value, str) else None
            if path is not None:
                value = self._follow_link(name, path) if self._started else None
                self._links[name] = path
            else:
                self._links.pop(name, None)
        self._store(name, value)

    def _store(self, name: str, value: Any) -> None:
        previous, vars(self)[name] = vars(self).get(name), value
        if value != previous:
            try:
                self.property_changed(name)
            except Exception:
                vars(self)[name] = previous
                raise
            if self._tree is not None:
                self._tree._note_change(self, self._properties[name])

    def property_changed(self, name: str) -> None:
        """Runs when an exported property gets a new value, also while a scene loads."""

    def declare(self, properties: list[Property]) -> None:
        """Give this one node further properties, in place of any that it declared before."""
        for prop in properties:
            if is_reserved(prop.name) or hasattr(type(self), prop.name):
                raise PropertyError(f"'{prop.name}' means something to this node; rename it")
        before, self._properties = self._properties, self._exports | {p.name: p for p in properties}
        for name in before.keys() - self._properties.keys():
            del vars(self)[name]
        for prop in properties:
            old = before.get(prop.name)
            if old is None or old.kind != prop.kind or vars(self)[prop.name] == old.default:
                vars(self)[prop.name] = prop.default

    def _default_of(self, prop: Property) -> Any:
        if isinstance(prop.default, bool | int | float | None):
            return prop.default
        if prop.is_link:
            self._links[prop.name] = prop.default
            return None
        return prop.validate(copy.deepcopy(prop.default), self.folder)

    def _follow_link(self, name: str, path: str) -> Node:
        target, kind = follow(self, path), cast(type, self._properties[name].kind)
        if not isinstance(target, kind):
            raise PropertyError(f"{name} must name a {kind.__name__}, and {target.path} is not one")
        return target

    # The tree

    @property
    def name(self) -> str:
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if not name or "/" in name or name.startswith("%") or name in (".", ".."):
            raise EngineError(f"'{name}' cannot be a name: it would read as a node path")
        if (parent := self._parent) is not None:
            if parent._children.get(name, self) is not self:
                raise EngineError(f"{parent.path} already has a child named '{name}'")
            parent._children = {name if c is self else c._name: c for c in parent.children}
        self._name = name

    @property
    def parent(self) -> Node | None:
        return self._parent

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(self._children.values())

    @property
    def tree(self) -> Tree:
        if self._tree is None:
            raise EngineError(f"{self.path} is not in a tree; use the tree from start() on")
        return self._tree

    @property
    def path(self) -> str:
        return "".join(f"/{node._name}" for node in reversed([self, *self.ancestors()]))

    def ancestors(self) -> Iterator[Node]:
        node = self._parent
        while node is not None:
            yield node
            node = node._parent

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in tree order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if node._children:
                stack.extend(reversed(node._children.values()))

    def add_child(self, child: NodeT) -> NodeT:
        """Add a node, which starts with the next frame. A name that is taken gets a number."""
        if child._parent is not None or child._freed:
            raise EngineError(f"{child.path} has been freed or already has a parent")
        if child is self or child in self.ancestors():
            raise EngineError(f"{child.path} cannot be put inside itself")
        stem = child._name
        while child._name in self._children:
            self._last_number += 1
            child._name = f"{stem}{self._last_number}"
        self._children[child._name], child._parent = child, self
        child._maker = running.owner
        if self._tree is not None:
            self._tree._adopt(child)
        return child

    def remove_child(self, child: Node) -> None:
        """Take a node out without destroying it, so that it can be added elsewhere."""
        if child._parent is not self:
            raise EngineError(f"{child.path} is not a child of {self.path}")
        del self._children[child._name]
        child._parent = None
        if self._tree is not None:
            self._tree._suspend(child)

    def get_node(self, path: str) -> Any:
        """The node at `A/B`, `..`, `/Root/A` or `%Name`."""
        return follow(self, path)

    def queue_free(self) -> None:
        """Destroy this node and all below it, after this frame's updates."""
        self.tree._doomed.append(self)

    def call_deferred(self, function: Callable[..., object], *arguments: Any) -> None:
        """Call a function after this frame's updates, or else before the next frame's."""
        if self._tree is None:
            self._waiting_calls.append((function, arguments))
        else:
            self._tree._deferred.append((self, function, arguments))

    def add_to_group(self, group: str) -> None:
        self._groups.add(group)
        if self._tree is not None:
            self._tree._group_members.pop(group, None)

    def remove_from_group(self, group: str) -> None:
        self._groups.discard(group)
        if self._tree is not None:
            self._tree._group_members.pop(group, None)

    def is_in_group(self, group: str) -> bool:
        return group in self._groups

    # Data flow

    def provide(self, value: T) -> T:
        """Hand a value, such as a `Detections`, to the nodes below this one."""
        self._provided[type(value)] = value
        return value

    def find_input(self, kind: type[T], above: bool = False) -> T | None:
        """What this node, or else its nearest ancestor, provides. `above` skips this node."""
        link = {Picture: "picture_from", Detections: "detections_from"}.get(kind, "")
        node: Node | None = self
        seen = set()
        while node is not None and node not in seen:
            if kind in node._provided and not (above and node is self):
                found: T = node._provided[kind]
                return found
            seen.add(node)
            node = vars(node).get(link) or node._parent
        return None

    @property
    def picture(self) -> Picture:
        return self.find_input(Picture) or self.tree.picture

    @property
    def detections(self) -> Detections:
        if (found := self.find_input(Detections)) is None:
            raise EngineError(
                "nothing above it provides detections; "
                "put it under a FaceDetectorNode or set detections_from"
            )
        return found

    @property
    def faces(self) -> list[Face]:
        """This frame's detections. Asking is what makes the host read them from the GPU."""
        return self.detections.faces


NodeT = TypeVar("NodeT", bound=Node)


def is_reserved(name: str) -> bool:
    return name in SCENE_KEYS or hasattr(Node, name) or name.startswith("_")


Node._gather_exports()
