"""The selection, and what can be done with it. Nothing here draws."""

import re
from collections.abc import Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any, Literal

import numpy as np

from engine.document.loader import NodeId
from engine.document.registry import node_type
from engine.errors import EngineError
from engine.media.kinds import picture_format
from engine.preview import geometry, templates
from engine.preview.session import Session
from engine.tree.failures import NodeError
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.sensor import Sensor, sensor_above

_LARGEST_DROP = 0.5  # of the picture's width and height


class Editor:
    def __init__(self, session: Session) -> None:
        self.session, self._tree, self._document = session, session.tree, session.document
        self.dialog: Literal["", "add", "save as", "quit"] = ""
        self.leaving = False
        """The user is quitting, and the window closes once the scene is saved."""
        self.renaming: Node | None = None
        self.dragged: Node | None = None
        """The node that is being dragged from the tree."""
        self.reveal = False
        """The tree has yet to scroll to the selection."""
        self.interacting = False
        """Clicks in the picture go to the scene, and select nothing."""
        self._last: tuple[Node, NodeId | None] | None = None
        self._selecting = False

    # The selection

    def select(self, node: Node | None) -> None:
        self._selecting = self.reveal = node is not None
        if node is not None:
            self._last = node, self.session.live.id_of(node)

    def _last_selected(self) -> Node | None:
        """Undo and redo make a node anew, under the same id."""
        node, identity = self._last or (None, None)
        if identity:
            node = self.session.live.node(identity)
        return node if node and not node.node_state.freed else None

    @property
    def selected(self) -> Node | None:
        return self._last_selected() if self._selecting and self.session.inspecting else None

    @property
    def inspected(self) -> Node:
        """Whose properties show. They stay when the selection is cleared."""
        return self._last_selected() or [*islice(self._tree.root.walk(), 2)][-1]

    def select_next(self, step: Literal[-1, 1]) -> None:
        nodes = list(self._tree.root.walk())
        index = nodes.index(self.selected) + step if self.selected in nodes else 0
        self.select(nodes[min(max(index, 0), len(nodes) - 1)])

    def toggle_interacting(self) -> None:
        self.interacting = not self.interacting

    def _chosen(self) -> Node:
        if (node := self.selected) is None:
            raise EngineError("select a node first")
        return node

    def _id(self, node: Node) -> NodeId:
        """Every edit starts here, so that values which are being tuned go into the text first."""
        self.session.finish_tuning()
        if (identity := self.session.live.id_of(node)) is None:
            raise EngineError(f"{node.path} was made by a script, so it is not in the scene's file")
        return identity

    # Nodes

    def choose_type(self) -> None:
        self.dialog = "add"

    def add(self, kind: str) -> None:
        parent, made = self.selected or self._tree.root, node_type(kind)
        fields = self._first_values(made, parent)
        try:
            self._add(parent, kind, fields)
        except NodeError as error:
            if issubclass(made, Mask) or type(error.node) is not made:
                raise
            name = self._add(parent, kind, fields | {"enabled": False}).name
            reason = str(error).partition(f"{name}: ")[2]
            self.session.say(f"{name} was added switched off, because {reason}")

    def _first_values(self, kind: type[Node], parent: Node) -> dict[str, Any]:
        """So that there is something to see."""
        width, height = self._tree.picture.size
        middle = [width // 3, height // 3, width * 2 // 3, height * 2 // 3]
        values: dict[str, Any] = {"text": "Text", "region": middle}
        # One that draws nothing is a group or follows a face, and the middle would be an offset.
        if geometry.is_2d(kind) and not _is_placed(parent) and kind().drawn_box():  # type: ignore[attr-defined]
            values["position"] = [width // 2, height // 2]
        exports = kind.node_exports
        return {
            name: value
            for name, value in values.items()
            if name in exports and exports[name].default in (None, "", (0, 0))
        }

    def _add(self, parent: Node, kind: str, fields: dict[str, Any], name: str = "") -> Node:
        name = _free_name(parent, name or kind.removesuffix("Node") or kind)
        identity = self._document.add(self._id(parent), {"name": name, "type": kind} | fields)
        return self._select_new(identity)

    def _select_new(self, identity: NodeId) -> Node:
        node = self.session.live.node(identity)
        assert node is not None
        self.select(node)
        return node

    def begin_renaming(self) -> None:
        self._id(self._chosen())
        self.renaming, self.reveal = self._chosen(), True

    def rename(self, node: Node, name: str) -> None:
        if (name := name.strip()) and name != node.name:
            self._document.rename(self._id(node), name)

    def duplicate(self) -> None:
        node = self._chosen()
        name = _free_name(node.parent or node, node.name)
        self._select_new(self._document.duplicate(self._id(node), name))

    def delete(self) -> None:
        self._document.remove(self._id(self._chosen()))

    def revert(self, node: Node, name: str) -> None:
        self._document.unset(self._id(node), name)

    def move(self, node: Node, target: Node, place: Literal["before", "inside", "after"]) -> None:
        """A 2D node stays where it is in the picture."""
        parent = target if place == "inside" else target.parent or target
        moved, holder, index = self._id(node), self._id(parent), None
        siblings = [each for each in self._document.children(holder) if each != moved]
        if (beside := self.session.live.id_of(target)) in siblings:
            index = siblings.index(beside) + (place == "after")
        self._document.move(moved, holder, index, **geometry.values_to_stay(node, parent))
        self.select(node)

    def reorder(self, step: Literal[-1, 1]) -> None:
        node = self._chosen()
        siblings = node.parent.children if node.parent else (node,)
        if 0 <= (index := siblings.index(node) + step) < len(siblings):
            self.move(node, siblings[index], "after" if step > 0 else "before")

    # Files

    def attach_script(self) -> None:
        node = self._chosen()
        if self._has_own_folder():
            text, kind = templates.script_for(node), templates.class_name(node)
            with templates.new_file(self.session.scene.parent, kind, ".py", text) as script:
                self._document.attach(self._id(node), script, kind)
            self.session.say(f"made {script}")

    def attach_shader(self) -> None:
        """To a node that lacks one, or else as a new node below."""
        node, folder = self.selected or self._tree.root, self.session.scene.parent
        if not self._has_own_folder():
            return
        lacking = "shader" in node.properties and vars(node)["shader"] is None
        name = node.name if lacking else _free_name(node, "Shader")
        with templates.new_file(folder, name, ".frag", templates.shader()) as shader:
            if lacking:
                self._document.set(self._id(node), "shader", shader)
            else:
                self._add(node, "ShaderNode", {"shader": shader})
        if lacking:
            self._document.unset(self._id(node), "enabled")
        self.session.say(f"made {shader}")

    def _has_own_folder(self) -> bool:
        if self.session.read_only:
            self.save_as()
            self.session.say("a bundled scene needs a folder of its own first, for the new file")
        return not self.session.read_only

    def drop(self, names: Sequence[str], point: tuple[float, float] | None) -> None:
        """Pictures go below the selected node. Anything else is played."""
        parent, files = self.selected, [Path(name).absolute() for name in names]
        if parent is None or not all(map(picture_format, files)):
            self.session.play_file(names[0])
            return
        for file in files:
            name = file.stem.lstrip("%.")
            if not _is_placed(parent) and (isinstance(parent, Sensor) or sensor_above(parent)):
                self._add(parent, "StickerNode", {"textures": [file]}, name)
            else:
                values = {"texture": file} | self._sprite_values(file, parent, point)
                self._add(parent, "SpriteNode", values, name)

    def _sprite_values(
        self, file: Path, parent: Node, point: tuple[float, float] | None
    ) -> dict[str, Any]:
        from engine.media.pictures import read_picture

        room = np.array(self._tree.picture.size)
        zoom = min(1.0, *(_LARGEST_DROP * room / read_picture(file).shape[1::-1]))
        x, y = point or room / 2
        values = geometry.values_below(parent, np.array([[zoom, 0, x], [0, zoom, y], [0, 0, 1]]))
        return geometry.changed_from(node_type("SpriteNode")(), values)

    # Saving and quitting

    def save(self) -> None:
        if self.session.read_only:
            self.save_as()
        else:
            self.session.save()
            self._saved()

    def save_as(self) -> None:
        self.dialog = "save as"

    def save_to(self, path: Path) -> None:
        self.session.save_as(path)
        self._saved()

    def _saved(self) -> None:
        if self.leaving:
            self._tree.quit()
        self.cancel()

    def quit(self) -> None:
        self.session.finish_tuning()
        if self._document.modified:
            self.dialog, self.leaving = "quit", True
        else:
            self._tree.quit()

    def discard(self) -> None:
        self.session.discarding = True
        self._tree.quit()

    def cancel(self) -> None:
        self.dialog, self.leaving = "", False


def _is_placed(parent: Node) -> bool:
    return any(geometry.is_2d(type(node)) for node in (parent, *parent.ancestors()))


def _free_name(parent: Node, name: str) -> str:
    """Sprite, Sprite2, Sprite3 and so on."""
    taken, stem = parent.node_state.children, re.sub(r"\d+$", "", name)
    numbered = (f"{stem}{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name
