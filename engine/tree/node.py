"""The base of everything in a scene."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, cast

from engine.errors import EngineError, suggest
from engine.flow.picture import Picture
from engine.flow.regions import Face, Regions
from engine.gpu.resource import Owner, running
from engine.tree.events import InputEvent
from engine.tree.paths import follow
from engine.tree.properties import Property, PropertyError, export

if TYPE_CHECKING:
    from engine.tree.tree import Tree  # only so that scripts see the types
    from engine.tree.tween import Tween

log = logging.getLogger("engine")

T = TypeVar("T")
_LINKS: dict[type, str] = {Picture: "picture_from", Regions: "detections_from"}
SCENE_KEYS = ("name", "type", "script", "scene", "overrides", "groups", "children")


@dataclass(eq=False, slots=True)
class NodeState:
    """What the engine keeps on a node. It is apart so that it takes no name from a script."""

    name: str
    properties: dict[str, Property]
    tree: Tree | None = None
    parent: Node | None = None
    children: dict[str, Node] = field(default_factory=dict)
    last_number: int = 1
    groups: set[str] = field(default_factory=set)
    links: dict[str, str] = field(default_factory=dict)
    """The path in each property that names a node."""
    provided: dict[type, Any] = field(default_factory=dict)
    disconnects: set[Callable[[], None]] = field(default_factory=set)
    """Each cuts a signal's connection to this node."""
    waiting_calls: list[tuple[Callable[..., object], tuple[Any, ...]]] = field(default_factory=list)
    """Deferred before the node was in a tree."""
    maker: Owner | None = None
    """The node whose code added it."""
    origin: Any = None
    """What a scene file says of it, with the `place` for messages."""
    scene_root: bool = False
    started: bool = False
    live: bool = False
    """Its hooks run: it is started, enabled with all above it, and has not failed."""
    freed: bool = False


class Node(Owner):
    """A node that does nothing but hold others. Subclass it and write the hooks you need."""

    enabled: bool = export(True, doc="False switches this node and all below it off.")
    picture_from: Node | None = export(None, doc="Take the picture from here, not from above.")
    detections_from: Node | None = export(None, doc="Take detections from here, not from above.")

    node_exports: ClassVar[dict[str, Property]] = {
        "enabled": cast(Property, enabled),
        "picture_from": cast(Property, picture_from),
        "detections_from": cast(Property, detections_from),
    }
    """The properties that the class declares, with those of its bases."""
    node_state: NodeState = cast(NodeState, None)

    def __init_subclass__(cls) -> None:
        for godots, ours in (("_ready", "start"), ("_process", "update"), ("_draw", "render")):
            if godots in vars(cls) and getattr(cls, ours) is getattr(Node, ours):
                log.warning("%s.%s is not a hook here; name it %s", cls.__name__, godots, ours)
        found: dict[str, Property] = {}
        for base in reversed(cls.__mro__):
            found |= {key: item for key, item in vars(base).items() if isinstance(item, Property)}
        for key in found.keys() & vars(cls).keys():
            if not isinstance(value := vars(cls)[key], Property):  # a subclass's new default
                found[key] = copy.copy(found[key])
                found[key].default = value
                setattr(cls, key, found[key])
            elif key not in Node.node_exports and is_reserved(key):
                raise PropertyError(f"'{key}' means something to every node; choose another name")
        cls.node_exports = found

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        # Set up here, so that a script's own __init__ need not call super().
        node = super().__new__(cls)
        # With Python's own key-sharing dict, a script's attributes were a third slower to use.
        node.__dict__ = {"node_state": NodeState(cls.__name__, cls.node_exports)}
        for prop in cls.node_exports.values():
            vars(node)[prop.name] = _default_of(node, prop)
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
        return self.node_state.properties

    def set(self, name: str, value: Any, folder: Path | None = None) -> None:
        """Set an exported property, as assigning to it does. Relative paths start at `folder`."""
        prop = property_of(self, name)
        value = prop.validate(value, folder)
        if prop.is_link or prop.is_texture:
            state = self.node_state
            if isinstance(path := value, str):
                value = link_target(self, name, path) if state.started else None
                state.links[name] = path
            else:
                state.links.pop(name, None)
        self._store(name, value)

    def _store(self, name: str, value: Any) -> None:
        previous, vars(self)[name] = vars(self).get(name), value
        if value != previous:
            try:
                self.property_changed(name)
            except Exception:
                vars(self)[name] = previous
                raise
            if self.node_state.tree is not None:
                self.node_state.tree.note_change(self, self.properties[name])

    def tween(
        self,
        node: Node,
        property: str,
        to: Any,
        seconds: float,
        ease: str | Callable[[float], float] = "linear",
        delay: float = 0.0,
    ) -> Tween:
        """Move a property to a value. The tween waits while this node is off, and ends with it."""
        return self.tree.tweens.begin(self, node, property, to, seconds, ease, delay)

    def property_changed(self, name: str) -> None:
        """Runs when an exported property gets a new value, also while a scene loads."""

    def declare(self, properties: list[Property]) -> None:
        """Give this one node further properties, in place of any that it declared before."""
        for prop in properties:
            if is_reserved(prop.name) or hasattr(type(self), prop.name):
                raise PropertyError(f"'{prop.name}' means something to this node; rename it")
        before = self.properties
        self.node_state.properties = self.node_exports | {prop.name: prop for prop in properties}
        for name in before.keys() - self.properties.keys():
            del vars(self)[name]
            self.node_state.links.pop(name, None)
        for prop in properties:
            old = before.get(prop.name)
            if old is None or old.kind != prop.kind:
                self.node_state.links.pop(prop.name, None)
                vars(self)[prop.name] = prop.default
            elif vars(self)[prop.name] == old.default:
                vars(self)[prop.name] = prop.default

    # The tree

    @property
    def name(self) -> str:
        return self.node_state.name

    @name.setter
    def name(self, name: str) -> None:
        if not name or "/" in name or name.startswith("%") or name in (".", ".."):
            raise EngineError(f"'{name}' cannot be a name: it would read as a node path")
        if (parent := self.node_state.parent) is not None:
            if parent.node_state.children.get(name, self) is not self:
                raise EngineError(f"{parent.path} already has a child named '{name}'")
            parent.node_state.children = {name if c is self else c.name: c for c in parent.children}
        self.node_state.name = name

    @property
    def parent(self) -> Node | None:
        return self.node_state.parent

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(self.node_state.children.values())

    @property
    def tree(self) -> Tree:
        if self.node_state.tree is None:
            raise EngineError(f"{self.path} is not in a tree; use the tree from start() on")
        return self.node_state.tree

    @property
    def path(self) -> str:
        return "".join(f"/{node.name}" for node in reversed([self, *self.ancestors()]))

    def ancestors(self) -> Iterator[Node]:
        node = self.node_state.parent
        while node is not None:
            yield node
            node = node.node_state.parent

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in tree order."""
        stack = [self]
        while stack:
            node = stack.pop()
            yield node
            if children := node.node_state.children:
                stack.extend(reversed(children.values()))

    def add_child(self, child: NodeT) -> NodeT:
        """Add a node, which starts with the next frame. A name that is taken gets a number."""
        own, added = self.node_state, child.node_state
        if added.parent is not None or added.freed:
            raise EngineError(f"{child.path} has been freed or already has a parent")
        if child is self or child in self.ancestors():
            raise EngineError(f"{child.path} cannot be put inside itself")
        stem = added.name
        while added.name in own.children:
            own.last_number += 1
            added.name = f"{stem}{own.last_number}"
        own.children[added.name], added.parent, added.maker = child, self, running.owner
        if own.tree is not None:
            own.tree.adopt(child)
        return child

    def remove_child(self, child: Node) -> None:
        """Take a node out without destroying it, so that it can be added elsewhere."""
        if child.node_state.parent is not self:
            raise EngineError(f"{child.path} is not a child of {self.path}")
        del self.node_state.children[child.node_state.name]
        child.node_state.parent = None
        if self.node_state.tree is not None:
            self.node_state.tree.suspend(child)

    def get_node(self, path: str) -> Any:
        """The node at `A/B`, `..`, `/Root/A` or `%Name`."""
        return follow(self, path)

    def queue_free(self) -> None:
        """Destroy this node and all below it, after this frame's updates."""
        self.tree.free_later(self)

    def call_deferred(self, function: Callable[..., object], *arguments: Any) -> None:
        """Call a function after this frame's updates, or else before the next frame's."""
        if self.node_state.tree is None:
            self.node_state.waiting_calls.append((function, arguments))
        else:
            self.node_state.tree.call_later(self, function, *arguments)

    def add_to_group(self, group: str) -> None:
        self.node_state.groups.add(group)
        if self.node_state.tree is not None:
            self.node_state.tree.note_regrouping(group)

    def remove_from_group(self, group: str) -> None:
        self.node_state.groups.discard(group)
        if self.node_state.tree is not None:
            self.node_state.tree.note_regrouping(group)

    def is_in_group(self, group: str) -> bool:
        return group in self.node_state.groups

    # Data flow

    def provide(self, value: T) -> T:
        """Hand a value to the nodes below this one."""
        self.node_state.provided[type(value)] = value
        return value

    def find_input(self, kind: type[T], above: bool = False) -> T | None:
        """What this node, or else its nearest ancestor, provides. `above` skips this node."""
        for node in sources_of(self, kind):
            if kind in node.node_state.provided and not (above and node is self):
                return cast(T, node.node_state.provided[kind])
        return self.node_state.tree.services.get(kind) if self.node_state.tree else None

    @property
    def picture(self) -> Picture:
        return self.find_input(Picture) or self.tree.picture

    @property
    def detections(self) -> Regions:
        if (found := self.find_input(Regions)) is None:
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


def property_of(node: Node, name: str) -> Property:
    if (prop := node.node_state.properties.get(name)) is None:
        kind, nearest = type(node).__name__, suggest(name, node.properties)
        raise PropertyError(f"{kind} has no property '{name}'{nearest}")
    return prop


def _default_of(node: Node, prop: Property) -> Any:
    if isinstance(prop.default, bool | int | float | None):
        return prop.default
    if prop.constant_default is not None:
        return prop.constant_default
    value = prop.validate(copy.deepcopy(prop.default), node.folder)
    if isinstance(value, str) and (prop.is_link or prop.is_texture):
        node.node_state.links[prop.name] = value
        return None
    return value


def sources_of(node: Node, kind: type) -> Iterator[Node]:
    """The node, and those that it may take such an input from, nearest first."""
    link, seen = _LINKS.get(kind, ""), set()
    source: Node | None = node
    while source is not None and source not in seen:
        yield source
        seen.add(source)
        source = vars(source).get(link) or source.node_state.parent


def link_target(node: Node, name: str, path: str) -> Node:
    """The node at `path`, if it suits the property `name`."""
    if node.properties[name].is_texture:
        return texture_node(node, path)
    target, kind = follow(node, path), cast(type, node.properties[name].kind)
    if not isinstance(target, kind):
        raise PropertyError(f"{name} must name a {kind.__name__}, and {target.path} is not one")
    return target


def texture_node(node: Node, path: str) -> Node:
    try:
        return follow(node, path)
    except EngineError as error:
        raise PropertyError(f"a texture names no file, and {error}") from None


def pictured_nodes(root: Node) -> Iterator[Node]:
    """Those that a texture names."""
    for node in root.walk():
        for name in (name for name, prop in node.properties.items() if prop.is_texture):
            value = getattr(node, name)
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, Node | str):
                    yield item if isinstance(item, Node) else texture_node(node, item)


def is_reserved(name: str) -> bool:
    return name in SCENE_KEYS or hasattr(Node, name) or name.startswith("_")
