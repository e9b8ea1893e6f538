"""One node's properties."""

from typing import Any

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from engine.document.property_values import stored_value
from engine.errors import redact
from engine.preview import widgets
from engine.preview.controls import icon_button, label, tooltip, write
from engine.preview.editor import Editor
from engine.preview.pickers import Nodes
from engine.preview.theme import ACCENT, MUTED, TROUBLE, icon_of
from engine.tree.node import Node

_LABEL_WIDTH = 8.4  # in letters' heights
_WIRING = ("picture_from", "detections_from")


class Inspector:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._session, self._tree = editor, editor.session, editor.session.tree

    def draw(self) -> None:
        node = self._editor.inspected
        label(*icon_of(type(node)))
        imgui.same_line()
        label(node.name)
        imgui.same_line()
        label(type(node).__name__, MUTED)
        imgui.begin_child("properties")
        if node.node_state.live and (description := self._tree.call(node, node.describe)):
            write(redact(str(description)), MUTED)
        if node in self._tree.errors:
            write(redact(str(self._tree.errors[node])), TROUBLE)
            if imgui.button("Try again"):
                self._tree.retry()
        imgui.push_id(node.path)
        self._rows(node, [name for name in node.properties if name not in Node.node_exports])
        wired = any(name in node.node_state.links for name in _WIRING)
        imgui.push_style_color(imgui.Col_.text, MUTED)
        kinds = imgui.TreeNodeFlags_
        opened = imgui.tree_node_ex(
            "Wiring", kinds.no_tree_push_on_open | kinds.default_open * wired
        )
        imgui.pop_style_color()
        self._rows(node, list(_WIRING) * opened)
        imgui.pop_id()
        imgui.end_child()

    def _rows(self, node: Node, names: list[str]) -> None:
        session, document = self._session, self._session.document
        identity, tuned = session.live.id_of(node), document.tuned
        column = _LABEL_WIDTH * imgui.get_font_size()
        for name in names:
            if (prop := node.properties.get(name)) is None:  # the last row's edit took it away
                continue
            imgui.push_id(name)
            label(name, ACCENT if (identity, name) in tuned else None)
            tooltip(prop.doc.replace("`", ""))
            if identity and document.sets(identity, name):
                imgui.same_line(column - imgui.get_frame_height())
                imgui.push_style_color(imgui.Col_.text, MUTED)
                if icon_button(icons.ICON_FA_ROTATE_LEFT, "Back to the default"):
                    session.attempt(self._editor.revert, node, name)
                imgui.pop_style_color()
            imgui.same_line(column)
            value = _with_paths(stored_value(node, name))
            nodes = Nodes(node, prop.kind if prop.is_link else Node, self._editor.dragged)
            if (edited := widgets.edit(prop, value, session.scene.parent, nodes)) != value:
                session.attempt(session.tune, node, name, edited, isinstance(edited, widgets.Typed))
            imgui.pop_id()


def _with_paths(value: Any) -> Any:
    """A script may have put nodes in a list of textures."""
    if isinstance(value, list):
        return [item.path if isinstance(item, Node) else item for item in value]
    return value
