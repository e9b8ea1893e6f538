"""From a scene file to nodes that are ready to start. It needs no GL, and finds every mistake."""

import gc
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from engine import limits
from engine.document import registry
from engine.document.property_values import set_from_text
from engine.document.scene_file import SceneFile
from engine.document.values import Value
from engine.errors import EngineError, redact, suggest
from engine.files import SCENES
from engine.gpu.resource import beside_owner
from engine.tree.failures import explain
from engine.tree.node import SCENE_KEYS, Node, link_target, texture_node
from engine.tree.paths import find_named
from engine.tree.properties import find_file

VERSION = 1
_MOST_PROBLEMS = 100

NodeId = tuple[int, ...]
"""The node's id in its scene file, after those of the instances that hold it."""
PropertyId = tuple[NodeId, str]
Holders = tuple[Path, ...]


class SceneError(EngineError):
    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        super().__init__("\n".join(self.problems))


@dataclass(slots=True)
class Setting:
    """A property's value as it was written."""

    value: Any
    folder: Path
    place: str = field(compare=False)
    home: tuple[NodeId, tuple[str, ...]] | None = field(default=None, compare=False)
    """The node in whose text it stands, and the keys to it. None for a command line."""
    beside: Container[str] = field(default=SCENE_KEYS, compare=False)
    """The keys that its node has there. In overrides and --set, no other can be added."""

    def apply(self, node: Node, name: str) -> None:
        if self.home is None and isinstance(self.value, str):
            set_from_text(node, name, self.value, self.folder)
        else:
            node.set(name, self.value, self.folder)


class Origin(NamedTuple):
    """Where a node came from, and what it was given there."""

    id: NodeId
    place: str
    settings: dict[str, Setting]
    files: set[Path]
    """Every scene file and script that was read for its scene."""


@dataclass
class Sources:
    """Scene files and scripts, each as it was when first needed."""

    files: set[Path] = field(default_factory=set)
    """All that were asked for, even if they could not be read."""
    earlier: Mapping[Path, SceneFile] = field(default_factory=dict)
    """Versions to take node ids from."""
    scenes: dict[Path, SceneFile] = field(default_factory=dict)
    types: dict[tuple[Path, str | None, str | None], type[Node]] = field(default_factory=dict)

    def scene(self, path: Path) -> SceneFile:
        if (real := path.resolve()) not in self.scenes:
            self.files.add(real)
            self.scenes[real] = SceneFile.read(path, self.earlier.get(real))
        return self.scenes[real]

    def node_type(self, folder: Path, script: str | None, kind: str | None) -> type[Node]:
        if (key := (folder, script, kind)) not in self.types:
            if script is None:
                self.types[key] = registry.node_type(kind or "Node")
            else:
                path = find_file(script, folder)
                self.files.add(path.resolve())
                self.types[key] = registry.script_type(path, kind)
        return self.types[key]


class Scene(NamedTuple):
    """Nodes that have not been started."""

    root: Node
    nodes: dict[NodeId, Node]
    """In tree order."""
    faults: dict[PropertyId, str]
    """The values that their properties refused."""

    def checked(self) -> "Scene":
        if self.faults:
            raise SceneError(sorted(self.faults.values(), key=_file_order))
        return self

    def setting(self, node: NodeId, name: str) -> Setting | None:
        return origin_of(self.nodes[node]).settings.get(name) if node in self.nodes else None


def origin_of(node: Node) -> Origin:
    """For a node that came from a scene file."""
    origin: Origin = node.node_state.origin
    return origin


def id_of(node: Node | None) -> NodeId | None:
    """None for a node that a script made."""
    return origin_of(node).id if node and node.node_state.origin else None


def find_scene(scene: str | Path) -> Path:
    """A path, or a bundled scene's bare name."""
    path, bundled = beside_owner(scene), {file.stem: file for file in SCENES.glob("*.yaml")}
    if str(scene) in bundled and not path.is_file():
        return bundled[str(scene)]
    if path.is_dir() and (path / "scene.yaml").is_file():
        return path / "scene.yaml"
    if not path.is_file():
        names = [*bundled, *(file.name for file in path.parent.glob("*.y*ml"))]
        raise EngineError(f"there is no scene {scene}{suggest(path.name, names)}")
    return path


def find_instanced(scene: str, folder: Path) -> Path:
    bundled = SCENES / f"{scene}.yaml"
    return bundled if scene.isidentifier() and bundled.is_file() else find_file(scene, folder)


def load_scene(scene: str | Path, settings: Mapping[str, Any] | None = None) -> Node:
    """Build a scene's nodes. `settings` maps "Node.property" to a value, as --set does."""
    return SceneLoader(Sources()).load(find_scene(scene), settings or {}).checked().root


@contextmanager
def without_collecting() -> Iterator[None]:
    """Loading makes many objects and no garbage. Scanning them doubled a large scene's time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class SceneLoader:
    def __init__(self, sources: Sources, given: Mapping[PropertyId, Setting] | None = None) -> None:
        self._sources, self._given = sources, given or {}
        self._problems: list[str] = []
        self._faults: dict[PropertyId, str] = {}
        self._roots: dict[Path, Value | None] = {}
        self._settings: dict[Node, dict[str, Setting]] = {}
        self._unknown: set[Node] = set()

    @without_collecting()
    def load(self, path: Path, settings: Mapping[str, Any]) -> Scene:
        """Mistakes in the scene's shape are raised; bad values alone are left in `faults`."""
        root = self._scene(path, (), (), 0)
        if root is None:
            raise SceneError(self._problems)
        for target, value in settings.items():
            self._override(root, target, Setting(value, Path(), f"--set {target}"))
        nodes = {origin_of(node).id: node for node in root.walk() if node in self._settings}
        self._finish(nodes)
        return Scene(root, nodes, self._faults)

    def load_one(self, scene: Scene, identity: NodeId, entry: Value, path: Path) -> Scene:
        """`scene` with one node made anew, from an entry that lists no children.

        The others are shared, and still hold its old self: tell nodes apart by their ids.
        """
        old, node = scene.nodes[identity], self._node(entry, path, iter([identity]), (), 0)
        for place in ("name", "parent", "children", "scene_root"):
            setattr(node.node_state, place, getattr(old.node_state, place))
        self._finish({identity: node})
        root = node if old is scene.root else scene.root
        return Scene(root, scene.nodes | {identity: node}, self._faults)

    def _finish(self, nodes: Mapping[NodeId, Node]) -> None:
        for (identity, name), setting in self._given.items():
            if identity in nodes:
                self._settings[nodes[identity]][name] = setting
        for node in nodes.values():
            self._configure(node)
        for identity, node in nodes.items():
            for name, link in node.node_state.links.items():
                written = self._settings[node].get(name)
                with self._at(written.place if written else node.path, (identity, name)):
                    vars(node)[name] = link_target(node, name, link)
            for name, written in self._settings[node].items():
                if (prop := node.properties.get(name)) and prop.is_texture:
                    with self._at(written.place, (identity, name)):
                        listed = value if isinstance(value := getattr(node, name), list) else []
                        for link in (item for item in listed if isinstance(item, str)):
                            texture_node(node, link)
        if self._problems:
            raise SceneError(sorted([*self._problems, *self._faults.values()], key=_file_order))

    @contextmanager
    def _at(self, place: str, fault: PropertyId | None = None) -> Iterator[None]:
        """Note a mistake at this place and carry on."""
        try:
            yield
        except SceneError:
            raise
        except Exception as error:
            self._note(f"{place}: {explain(error)}" if place else str(error), fault)

    def _note(self, problem: str, fault: PropertyId | None = None, fatal: bool = False) -> None:
        if fault:
            self._faults.setdefault(fault, redact(problem))
        else:
            self._problems.append(redact(problem))
        if fatal or len(self._problems) + len(self._faults) >= _MOST_PROBLEMS:
            raise SceneError([*self._problems, *self._faults.values()])

    def _scene(self, path: Path, outer: NodeId, holders: Holders, depth: int) -> Node | None:
        real = path.resolve()
        if real not in self._roots:
            self._roots[real] = None
            with self._at(""):
                self._roots[real] = self._root_entry(path)
        if (entry := self._roots[real]) is None:
            return None
        ids = ((*outer, own) for own in self._sources.scenes[real].ids)
        root = self._node(entry, path, ids, (*holders, real), depth)
        root.node_state.scene_root = True
        return root

    def _root_entry(self, path: Path) -> Value:
        document, problems = self._sources.scene(path).parsed
        self._problems += problems
        if not isinstance(document.content, dict):
            raise EngineError(f"{path}:{document.line}: a scene has 'version: 1' and 'root:'")
        entries: dict[str, Value] = document.content
        version = entries.get("version", Value(None, (0, 0)))
        text = str(version.content).removesuffix(".0")
        if text.isdecimal() and len(text) < 9 and int(text) > VERSION:
            raise EngineError(
                f"{path}:{version.line}: version {text} is newer than this Facestage reads "
                f"({VERSION}); upgrade Facestage"
            )
        if text != str(VERSION):
            self._note(f"{path}:{version.line}: a scene needs the line 'version: {VERSION}'")
        for key in entries.keys() - {"version", "root"}:
            nearest = suggest(key, ("version", "root"))
            self._note(f"{path}:{document.keys[key].line}: unknown key '{key}'{nearest}")
        if "root" not in entries:
            raise EngineError(f"{path}:{document.line}: a scene needs 'root:' and a node under it")
        return entries["root"]

    def _node(
        self, entry: Value, path: Path, ids: Iterator[NodeId], holders: Holders, depth: int
    ) -> Node:
        place = f"{path}:{entry.line}"
        if depth > limits.SCENE_DEPTH:
            self._note(f"{place}: nodes nested past the limit of {limits.SCENE_DEPTH}", fatal=True)
        if len(self._settings) >= limits.SCENE_NODES:
            self._note(f"{place}: past the limit of {limits.SCENE_NODES:,} nodes", fatal=True)
        if not isinstance(entry.content, dict):
            self._note(f"{place}: a node is a mapping, with name: and type:")
            entry = Value({}, entry.start)
        fields = _Fields(entry, path, next(ids))
        node = self._make(fields, holders, depth)
        settings = self._settings.setdefault(node, {})
        node.node_state.origin = Origin(fields.id, place, settings, self._sources.files)
        with self._at(fields.place("name")):
            if (name := fields.text("name")) is not None:
                node.name = name
        with self._at(fields.place("groups")):
            for group in fields.items("groups", single=True):
                if not isinstance(group.content, str):
                    raise EngineError("groups is a list of names")
                node.add_to_group(group.content)
        for key in entry.content:
            if key not in SCENE_KEYS:
                with self._at(fields.place(key)):
                    settings[key] = fields.setting(key)
        with self._at(fields.place("overrides")):
            overrides = fields.mapping("overrides")
            for target in overrides.entry.content if node not in self._unknown else ():
                with self._at(overrides.place(target)):
                    self._override(node, target, overrides.setting(target))
        with self._at(fields.place("children")):
            for item in fields.items("children"):
                child = self._node(item, path, ids, holders, depth + 1)
                if child.name in node.node_state.children and "name" in item.keys:
                    line = item.keys["name"].line
                    self._note(
                        f"{path}:{line}: {node.name} already has a child named '{child.name}'"
                    )
                node.add_child(child)
        return node

    def _make(self, fields: "_Fields", holders: Holders, depth: int) -> Node:
        key = next((k for k in ("scene", "script") if k in fields.entry.content), "type")
        folder = fields.path.parent
        with self._at(fields.place(key)):
            kind, script, scene = map(fields.text, ("type", "script", "scene"))
            if scene is None:
                return self._sources.node_type(folder, script, kind)()
            if kind or script:
                raise EngineError("an instanced scene brings its own type; remove type and script")
            inner = find_instanced(scene, folder)
            if inner.resolve() in holders:
                chain = " → ".join(file.name for file in (*holders, inner))
                raise EngineError(f"this scene holds itself: {chain}")
            if root := self._scene(inner, fields.id, holders, depth + 1):
                return root
        stand_in = Node()
        self._unknown.add(stand_in)
        return stand_in

    def _override(self, root: Node, target: str, setting: Setting) -> None:
        with self._at(setting.place):
            name, dot, key = target.rpartition(".")
            if not dot:
                raise EngineError(f"write '{target}' as NODE.PROPERTY")
            self._settings.get(find_named(root, name), {})[key] = setting

    def _configure(self, node: Node) -> None:
        identity, _, settings, _ = origin_of(node)
        for name in in_setting_order(node, settings) if node not in self._unknown else ():
            setting = settings[name]
            with self._at(setting.place, (identity, name)):
                if name in node.properties:
                    setting.apply(node, name)
                    continue
                if type(node).property_changed is not Node.property_changed and any(
                    (identity, key) in self._faults for key in node.node_exports
                ):
                    return  # the value that was refused may be what brings this property
                nearest = suggest(name, [*node.properties, *_keys_allowed(setting.beside)])
                raise EngineError(f"{type(node).__name__} has no property '{name}'{nearest}")


def _keys_allowed(present: Container[str]) -> list[str]:
    ruled_out: tuple[str, ...] = ("type", "script") if "scene" in present else ("overrides",)
    ruled_out += ("scene",) * ("type" in present or "script" in present)
    return [key for key in SCENE_KEYS if key not in present and key not in ruled_out]


def in_setting_order(node: Node, names: Iterable[str]) -> list[str]:
    """The class's properties go first, because one may bring others (a shader's uniforms)."""
    return sorted(names, key=lambda name: name not in node.node_exports)


def _file_order(problem: str) -> tuple[str, int]:
    file, _, line = problem.partition(": ")[0].rpartition(":")
    return (file, int(line)) if line.isdecimal() else ("~", 0)


@dataclass
class _Fields:
    """The keys of one mapping, checked for their shape."""

    entry: Value
    path: Path
    id: NodeId
    keys: tuple[str, ...] = ()

    def place(self, key: str) -> str:
        return f"{self.path}:{self.entry.keys.get(key, self.entry).line}"

    def _get(self, key: str, shape: type, wanted: str) -> Any:
        value = self.entry.content.get(key)
        if value is None or (value.content is None and shape is not str):
            return None
        if not isinstance(value.content, shape):
            raise EngineError(f"{key} must be {wanted}")
        return value.content

    def text(self, key: str) -> str | None:
        text: str | None = self._get(key, str, "plain text")
        return text

    def items(self, key: str, single: bool = False) -> list[Value]:
        value = self.entry.content.get(key)
        if single and value and isinstance(value.content, str):
            return [value]
        return self._get(key, list, "a list, with '- ' before each item") or []

    def mapping(self, key: str) -> "_Fields":
        present = self._get(key, dict, "a mapping from NODE.PROPERTY to a value")
        entry = self.entry.content[key] if present else Value({}, (0, 0))
        return _Fields(entry, self.path, self.id, (key,))

    def setting(self, key: str) -> Setting:
        value = self.entry.content[key]
        if value.empty:
            raise EngineError(
                f'{key} has no value; a # starts a comment, so write a colour in quotes: "#ff0000"'
            )
        home, beside = (self.id, (*self.keys, key)), SCENE_KEYS if self.keys else self.entry.keys
        return Setting(value.plain(), self.path.parent, self.place(key), home, beside)
