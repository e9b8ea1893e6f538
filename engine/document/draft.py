"""One version of a scene, and the edits that lead from it to the next."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from engine.destination import real_path
from engine.document.loader import (
    NodeId,
    PropertyId,
    Scene,
    SceneError,
    SceneLoader,
    Setting,
    Sources,
    id_of,
    origin_of,
)
from engine.document.scene_file import SceneFile
from engine.document.yaml_text import Item
from engine.errors import EngineError
from engine.files import ASSETS
from engine.flow.animations import SpriteSheet
from engine.tree.color import Color
from engine.tree.node import SCENE_KEYS, Node
from engine.tree.paths import follow


@dataclass(frozen=True, eq=False)
class Draft:
    file: SceneFile
    given: Mapping[PropertyId, Setting]
    """From --set. They win over the file, and are never written to it."""
    sources: Sources

    @cached_property
    def scene(self) -> Scene:
        self.sources.scenes[self.file.path.resolve()] = self.file
        return SceneLoader(self.sources, self.given).load(self.file.path, {})

    def loaded_from(self, near: "Draft", changed: PropertyId) -> "Draft":
        """Take the other nodes from a version that differs in one value, as is far quicker."""
        node, name = changed
        if len(node) > 1 or name in Node.node_exports or near.given != self.given:
            return self
        file = near.file.changed_only_in(node[0], self.file)
        if not (file and (excerpt := file.excerpt(node[0]))) or near.scene.faults:
            return self
        with suppress(EngineError):  # a full load will tell of it
            entry = excerpt.at(("node",))
            if not entry.keys.keys() & {"scene", "overrides"}:
                loader, draft = SceneLoader(self.sources, self.given), replace(self, file=file)
                vars(draft)["scene"] = loader.load_one(near.scene, node, entry, file.path).checked()
                return draft
        return self

    def after(self, before: "Draft") -> "Draft":
        """Refuse the faults that an edit brought. A file that has gone missing is not one."""
        if faults := [
            message
            for (node, name), message in self.scene.faults.items()
            if self.scene.setting(node, name) != before.scene.setting(node, name)
            or name in self.scene.nodes[node].node_state.links
        ]:
            raise SceneError(faults)
        return self

    def set(self, node: NodeId, name: str, value: Any) -> "Draft":
        if name in SCENE_KEYS:
            raise EngineError(f"'{name}' is not a property")
        draft = self._not_given(node, name)
        file = draft.written(draft.file, node, name, value)
        draft = replace(draft, file=file).loaded_from(draft, (node, name))
        if not draft.scene.faults:
            return draft
        # Another shader, say, has none of the uniforms that the last one had.
        return draft.without_stale(node, replace(self).node(node).properties.keys() - {name})

    def unset(self, node: NodeId, name: str) -> "Draft":
        draft = self._not_given(node, name)
        if (home := _home(draft.node(node), name)) is None:
            return draft
        keys = (*self.file.places[home[0][0]], *home[1])
        return replace(draft, file=self.file.remove(keys, with_holder=len(home[1]) > 1))

    def without_stale(self, node: NodeId, names: Iterable[str]) -> "Draft":
        """Unset those of `names` that are no longer the node's properties."""
        draft, properties = self, self.node(node).properties
        for name in names:
            if (node, name) in self.scene.faults and name not in properties:
                draft = draft.unset(node, name)
        return draft

    def add(self, parent: NodeId, index: int | None, item: Item, ids: tuple[int, ...]) -> "Draft":
        return self._relinked(self.file.with_child(self._own(parent), index, item, ids))

    def remove(self, node: NodeId) -> "Draft":
        if self.node(node).parent is None:
            raise EngineError("a scene's root cannot be removed")
        return self._relinked(self.file.without(self._own(node)))

    def move(self, node: NodeId, parent: NodeId, index: int | None) -> "Draft":
        own, ids = self._own(node), self.file.ids_from(self._own(node))
        if self._own(parent) in ids:
            raise EngineError(f"{self.node(node).path} cannot be put inside itself")
        item = self.file.item(self.file.places[own])
        return self._relinked(self.file.without(own).with_child(parent[0], index, item, ids))

    def rename(self, node: NodeId, name: str) -> "Draft":
        return self._relinked(self._named(self.file, self._own(node), node, name))

    def duplicate(self, node: NodeId, name: str, ids: Mapping[int, int]) -> "Draft":
        """`ids` has a new id for this node's and for each below it."""
        if (parent := id_of(self.node(node).parent)) is None:
            raise EngineError("a scene's root cannot be duplicated")
        keys, originals = self.file.places[self._own(node)], self.file.ids_from(node[0])
        if set(originals) != ids.keys():
            raise EngineError(f"{self.node(node).path} has changed since it was duplicated")
        copies = tuple(ids[each] for each in originals)
        file = self.file.with_child(parent[0], keys[-1] + 1, self.file.item(keys), copies)
        return self._relinked(self._named(file, copies[0], node, name), ids)

    def attach(self, node: NodeId, script: Path, kind: str) -> "Draft":
        """Make the node one of the class `kind` in a script. It keeps its name and its values."""
        file, own = self.file, self._own(node)
        written = file.at(file.places[own]).content
        for key in written.keys() & {"script", "scene"}:
            raise EngineError(f"{self.node(node).path} comes from {written[key].content} already")
        fields = {"name": self.node(node).name, "type": kind, "script": script}
        for key, value in to_plain(fields, file.path.parent).items():
            file = file.with_value(own, (key,), value)
        return self._relinked(file)

    def _named(self, file: SceneFile, entry: int, node: NodeId, name: str) -> SceneFile:
        """Name an entry, which is that of `node` or a copy of it."""
        holder, file = self._as_written.node(node), file.with_value(entry, ("name",), name)
        keys = file.places[entry]
        inner = {each.name for each in holder.walk() if each is not holder}
        # An override's key may start with the old name, or now be ambiguous with the new one.
        for target in filter(origin_of, holder.walk()):
            for key, setting in origin_of(target).settings.items():
                if setting.home and setting.home[0] == node and len(home := setting.home[1]) > 1:
                    first = home[1].rpartition(".")[0].lstrip("/%").partition("/")[0]
                    if first not in inner - {name} | {"."}:
                        plain = target is holder and name not in inner
                        label = name if plain else _label(holder, target)
                        file = file.rekey((*keys, *home), f"{label}.{key}")
        return file

    def _relinked(self, file: SceneFile, copies: Mapping[int, int] = {}) -> "Draft":
        """Take up a rearranged file, in which each node path is made to name the node it did.

        A path from one copied node to another names that one's copy.
        """
        draft = Draft(file, {}, self.sources)
        before, nodes = self._as_written.scene.nodes, draft.scene.nodes
        originals = {copy: original for original, copy in copies.items()}
        for identity, node in nodes.items():
            if (old := before.get(_swapped(identity, originals))) is None:
                continue
            swaps = {} if identity in before else copies
            for name, value in _with_paths(old):
                items = value if isinstance(value, list) else [value]
                new = [
                    _relink(item, old, node, name, nodes, swaps) if isinstance(item, str) else item
                    for item in items
                ]
                if new != items:
                    file = draft.written(file, identity, name, new if items is value else new[0])
        return draft if file is draft.file and not self.given else replace(self, file=file)

    @cached_property
    def _as_written(self) -> "Draft":
        return replace(self, given={}) if self.given else self

    def _not_given(self, node: NodeId, name: str) -> "Draft":
        given = {key: each for key, each in self.given.items() if key != (node, name)}
        return replace(self, given=given) if (node, name) in self.given else self

    def written(self, file: SceneFile, identity: NodeId, name: str, value: Any) -> SceneFile:
        """Write a value where the one that wins is, or else as near to its node as can be."""
        node, holder = self.node(identity), self.node(identity[:1])
        near = (name,) if node is holder else ("overrides", f"{_label(holder, node)}.{name}")
        owner, keys = _home(node, name) or (identity[:1], near)
        may_be_file = name in node.properties and bool(node.properties[name].resolve)
        plain = to_plain(value, file.path.parent, may_be_file)
        return file.with_value(owner[0], keys, plain)

    def node(self, node: NodeId) -> Node:
        if node not in self.scene.nodes:
            raise EngineError("that node is no longer in the scene")
        return self.scene.nodes[node]

    def _own(self, node: NodeId) -> int:
        made = self.node(node)
        if len(node) > 1:
            raise EngineError(
                f"{made.path} is part of an instanced scene; change it at {origin_of(made).place}"
            )
        return node[0]


def _home(node: Node, name: str) -> tuple[NodeId, tuple[str, ...]] | None:
    """Where the top file sets this property, if it does."""
    setting = origin_of(node).settings.get(name)
    return setting.home if setting and setting.home and len(setting.home[0]) == 1 else None


def _with_paths(node: Node) -> Iterator[tuple[str, Any]]:
    """The properties that name a node, and the lists of textures, which may."""
    yield from node.node_state.links.items()
    for name, prop in node.properties.items():
        if prop.is_texture and isinstance(value := getattr(node, name), list):
            yield name, value


def _relink(
    path: str,
    old: Node,
    new: Node,
    name: str,
    nodes: Mapping[NodeId, Node],
    swaps: Mapping[int, int],
) -> str:
    """A path from `new` to the node that `path` named from `old`."""
    if (was := _found(old, path)) is None or (identity := id_of(was)) is None:
        return path
    if (target := nodes.get(_swapped(identity, swaps))) is None:
        raise EngineError(f"{new.path} needs {was.path} as its {name}")
    return path if _found(new, path) is target else path_to(target, new, path)


def _found(node: Node, path: str) -> Node | None:
    with suppress(EngineError):
        return follow(node, path)
    return None


def _swapped(node: NodeId, ids: Mapping[int, int]) -> NodeId:
    return (ids.get(node[0], node[0]), *node[1:])


def _label(holder: Node, node: Node) -> str:
    return f".{node.path.removeprefix(holder.path) or '/'}"


def path_to(target: Node, node: Node, old: str = "") -> str:
    """A path from `node`, of the same kind as the old one where that can be."""
    like_a_file = Path(target.name).suffix
    if (old.startswith("%") or like_a_file) and _found(node, f"%{target.name}") is target:
        return f"%{target.name}"
    return target.path if old.startswith("/") else posixpath.relpath(target.path, node.path)


def to_plain(value: Any, folder: Path, may_be_file: bool = False) -> Any:
    """A property's value as a scene file in `folder` holds it."""
    if isinstance(value, Color):
        return value.hex
    if isinstance(value, list | tuple):
        return [to_plain(item, folder, may_be_file) for item in value]
    if isinstance(value, SpriteSheet):
        value = value.model_dump(exclude_defaults=True)
    if isinstance(value, dict):
        return {str(key): to_plain(item, folder) for key, item in value.items()}
    if (may_be_file or isinstance(value, Path)) and (file := Path(str(value))).is_absolute():
        if file.parent == ASSETS and not (folder / file.name).exists():
            return file.name
        with suppress(ValueError):  # on Windows, a file on another drive
            relative = os.path.relpath(file, folder)
            if real_path(folder / relative) != real_path(file):  # `..` has left by a link
                relative = os.path.relpath(real_path(file), real_path(folder))
            file = Path(relative)
        return file.as_posix()
    # Sliders work in single precision, which would write 0.699999988.
    return float(f"{value:.7g}") if isinstance(value, float) else to_jsonable_python(value)
