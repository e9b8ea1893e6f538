"""A scene that is being edited: by the inspector, by --set, and by saving its files."""

import codecs
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from engine.document.draft import Draft, to_plain
from engine.document.loader import NodeId, PropertyId, Scene, SceneLoader, Sources, origin_of
from engine.document.scene_file import ids_for
from engine.document.yaml_text import Item
from engine.errors import EngineError
from engine.files import read_text, whole_file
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

    def move(self, node: NodeId, parent: NodeId, index: int | None = None) -> None:
        """`index` is where the node ends up, counted as in `add`."""
        self._edit(lambda draft: draft.move(node, parent, index))

    def rename(self, node: NodeId, name: str) -> None:
        self._edit(lambda draft: draft.rename(node, name))

    def undo(self) -> None:
        if len(self._done) == 1:
            raise EngineError("there is nothing to undo")
        self._return_to(self._done[-2])
        self._undone.append(self._done.pop())

    def redo(self) -> None:
        if not self._undone:
            raise EngineError("there is nothing to redo")
        self._return_to(self._undone[-1])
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
        draft = replace(self._draft)  # loaded afresh, because shaders change behind its back
        for node, name in self.tuned:
            if node in draft.scene.nodes:
                draft = draft.without_stale(node, [name])
        if draft.file is not self._draft.file:
            self._take(draft, _Step(_unloaded(draft)))
        if self.modified:
            with whole_file(self.path.resolve()) as scratch:
                mark = codecs.BOM_UTF8 * self.path.read_bytes().startswith(codecs.BOM_UTF8)
                scratch.write_bytes(mark + self.text.encode())
                if read_text(self.path) != self._saved.text:
                    raise EngineError(
                        f"{self.path} has an edit that is not loaded, so nothing was saved"
                    )
        self._saved = self._draft.file
        for step in self._done:
            step.edit = None

    def _edit(self, edit: Callable[[Draft], Draft], changed: PropertyId | None = None) -> None:
        old = self._draft
        draft = edit(old).after(old)
        if (draft.file.text, draft.file.ids, draft.given) != (self.text, old.file.ids, old.given):
            self._take(draft, _Step(_unloaded(draft), edit, changed))

    def _return_to(self, step: _Step) -> None:
        self._take(replace(step.draft, sources=self._draft.sources).after(self._draft))

    def _take(self, draft: Draft, step: _Step | None = None) -> None:
        self.follower(self.scene, draft.scene)
        self._draft = draft
        if step:
            self._done.append(step)
            self._undone.clear()


def _unloaded(draft: Draft) -> Draft:
    """A copy for the history, with the text and none of what was made from it."""
    return Draft(replace(draft.file), draft.given, Sources())
