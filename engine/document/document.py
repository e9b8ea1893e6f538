"""A scene that is being edited: by the inspector, by --set, and by saving its files."""

import codecs
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine.destination import Destination
from engine.document.draft import Draft, to_plain
from engine.document.loader import (
    NodeId,
    PropertyId,
    Scene,
    SceneLoader,
    Sources,
    id_of,
    origin_of,
    without_collecting,
)
from engine.document.relocation import relocated
from engine.document.scene_file import ids_for
from engine.document.yaml_text import Item
from engine.errors import EngineError
from engine.files import read_text, whole_file, write_errors
from engine.tree.node import Node

log = logging.getLogger("engine")


@dataclass(eq=False)
class _Step:
    draft: Draft
    edit: Callable[[Draft], Draft] | None = None
    """Kept until it is saved, to be made again on a file that has changed."""
    changed: PropertyId | None = None


class Document:
    """Each edit is one step to undo. One that is refused raises, and changes nothing."""

    def __init__(self, path: Path, settings: Mapping[str, Any] | None = None) -> None:
        self.path, sources = path, Sources()
        self.files = sources.files
        """The scene files and scripts that it has tried to read."""
        self.follower: Callable[[Scene, Scene], None] = lambda before, after: None
        """Told of each change before it is final. It may raise to refuse it."""
        scene = SceneLoader(sources).load(path, settings or {}).checked()
        given = {
            (identity, name): setting
            for identity, node in scene.nodes.items()
            for name, setting in origin_of(node).settings.items()
            if setting.home is None
        }
        self.first_root: Node = scene.root
        """Nodes for a tree to run. The document itself never looks at them again."""
        self._saved = sources.scene(path)
        self._draft = Draft(self._saved, given, sources)
        self._done = [_Step(_unloaded(self._draft))]
        self._undone: list[_Step] = []

    @property
    def scene(self) -> Scene:
        """The nodes as the text describes them, by id. They are for reading only."""
        return self._draft.scene

    @property
    def text(self) -> str:
        return self._draft.file.text

    @property
    def modified(self) -> bool:
        return self.text != self._saved.text

    @property
    def tuned(self) -> frozenset[PropertyId]:
        """The properties that were set or unset since the last save."""
        return frozenset(step.changed for step in self._done if step.edit and step.changed)

    def sets(self, node: NodeId, name: str) -> bool:
        """Whether this file or --set gives the property a value, which `unset` would take out."""
        setting = self.scene.setting(node, name)
        return bool(setting and (setting.home is None or len(setting.home[0]) == 1))

    def set(self, node: NodeId, name: str, value: Any) -> None:
        self._edit(lambda draft: draft.set(node, name, value), (node, name))

    def unset(self, node: NodeId, name: str) -> None:
        self._edit(lambda draft: draft.unset(node, name), (node, name))

    def add(self, parent: NodeId, fields: Mapping[str, Any], index: int | None = None) -> NodeId:
        """`fields` are a node's keys. `index` counts the children that this file gives `parent`."""
        plain = to_plain(dict(fields), self.path.parent)
        ids = ids_for(plain)
        self._edit(lambda draft: draft.add(parent, index, Item.of(plain), ids))
        return ids[:1]

    def remove(self, node: NodeId) -> None:
        self._edit(lambda draft: draft.remove(node))

    def move(self, node: NodeId, parent: NodeId, index: int | None = None, **values: Any) -> None:
        """`index` is where the node ends up, counted as in `add`. `values` are set on it there."""

        def edit(draft: Draft) -> Draft:
            draft = draft.move(node, parent, index)
            for name, value in values.items():
                draft = draft.set(node, name, value)
            return draft

        self._edit(edit)

    def children(self, node: NodeId) -> list[NodeId]:
        """Those that this file gives it, and not those that it has as an instanced scene."""
        below = map(id_of, self._draft.node(node).children)
        return [child for child in below if child and len(child) == 1]

    def duplicate(self, node: NodeId, name: str) -> NodeId:
        """Put a copy, with its comments and all below it, after the node."""
        self._draft.node(node)
        ids = {each: ids_for({})[0] for each in self._draft.file.ids_from(node[0])}
        self._edit(lambda draft: draft.duplicate(node, name, ids))
        return (ids[node[0]],)

    def attach(self, node: NodeId, script: Path, kind: str) -> None:
        self._edit(lambda draft: draft.attach(node, script, kind))

    def rename(self, node: NodeId, name: str) -> None:
        self._edit(lambda draft: draft.rename(node, name))

    @property
    def can_undo(self) -> bool:
        return len(self._done) > 1

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def undo(self) -> None:
        if not self.can_undo:
            raise EngineError("there is nothing to undo")
        self._return_to(self._done[-2], self._done[-1].changed)
        self._undone.append(self._done.pop())

    def redo(self) -> None:
        if not self.can_redo:
            raise EngineError("there is nothing to redo")
        self._return_to(self._undone[-1], self._undone[-1].changed)
        self._done.append(self._undone.pop())

    def reload(self) -> None:
        """Read the files again. Unsaved edits stay, unless the file changed the same value."""
        old = self._draft
        sources = Sources(self.files, old.sources.scenes | {self.path.resolve(): self._saved})
        theirs = Draft(sources.scene(self.path), old.given, sources)
        theirs.scene.checked()
        if theirs.file.text == self._saved.text:
            self._take(replace(old, sources=sources))
            return
        draft, base, kept = theirs, replace(old, file=self._saved), []
        for step in self._done:
            key = step.changed
            if step.edit and not (key and theirs.scene.setting(*key) != base.scene.setting(*key)):
                try:
                    draft = step.edit(draft).after(draft)
                    kept.append(step)
                except EngineError as error:
                    log.warning("an unsaved edit no longer fits %s: %s", self.path.name, error)
        self._take(draft, _Step(_unloaded(draft)))
        self._saved = theirs.file
        for step in self._done:
            if step not in kept:
                step.edit = None

    def save(self) -> None:
        self._drop_stale()
        if self.modified:
            with whole_file(self.path.resolve()) as scratch:
                mark = codecs.BOM_UTF8 * self.path.read_bytes().startswith(codecs.BOM_UTF8)
                scratch.write_bytes(mark + self.text.encode())
                if read_text(self.path) != self._saved.text:
                    raise EngineError(
                        f"{self.path} has an edit that is not loaded, so nothing was saved"
                    )
        self._mark_saved()

    def save_as(self, path: Path) -> None:
        """Write a new file, and carry on in that one. It never replaces a file."""
        self._drop_stale()
        draft = self._write_new(path)
        # The text has changed but no value has, so the running nodes only learn their new places.
        self.follower(replace(draft).scene, draft.scene)
        self.path, self._draft = path, draft
        self.files.add(path.resolve())
        self._mark_saved()

    def save_copy(self, path: Path) -> Path:
        self._write_new(path)
        return path

    def _write_new(self, path: Path) -> Draft:
        destination = Destination(path, "is left as it is; choose another name")
        with write_errors(path), destination.whole() as scratch:
            draft = relocated(self._draft, path)
            scratch.write_bytes(draft.file.text.encode())
        return draft

    def _drop_stale(self) -> None:
        draft = replace(self._draft)  # loaded afresh, because shaders change behind its back
        for node, name in self.tuned:
            if node in draft.scene.nodes:
                draft = draft.without_stale(node, [name])
        self._take(draft, None if draft.file is self._draft.file else _Step(_unloaded(draft)))

    def _mark_saved(self) -> None:
        self._saved = self._draft.file
        for step in self._done:
            step.edit = None

    @without_collecting()
    def _edit(self, edit: Callable[[Draft], Draft], changed: PropertyId | None = None) -> None:
        old = self._draft
        draft = edit(old).after(old)
        if (draft.file.text, draft.file.ids, draft.given) != (self.text, old.file.ids, old.given):
            self._take(draft, _Step(_unloaded(draft), edit, changed))

    @without_collecting()
    def _return_to(self, step: _Step, changed: PropertyId | None) -> None:
        draft = replace(step.draft, sources=self._draft.sources)
        if draft.file.path != self.path:
            draft = relocated(draft, self.path)
        if changed:
            draft = draft.loaded_from(self._draft, changed)
        self._take(draft.after(self._draft))

    def _take(self, draft: Draft, step: _Step | None = None) -> None:
        self.follower(self.scene, draft.scene)
        self._draft = draft
        if step:
            self._done.append(step)
            self._undone.clear()


def _unloaded(draft: Draft) -> Draft:
    """A copy for the history, with the text and none of what was made from it."""
    return Draft(replace(draft.file), draft.given, Sources())
