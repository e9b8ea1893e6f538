"""The side panel: the live tree, times, and the chosen node's properties."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from imgui_bundle import ImVec2, ImVec4, imgui

from engine.document.loader import set_from_text, stored_value
from engine.errors import redact
from engine.gpu.context import context
from engine.inference.backends import backends_in_use
from engine.preview import widgets
from engine.preview.profile import Profile
from engine.preview.session import Session
from engine.preview.theme import ACCENT, MUTED, TROUBLE
from engine.tree.node import Node

_MOST_ROWS_A_PARENT = 100
_MOST_ROWS_IN_VIEW = 9


def write(text: str, color: ImVec4 | None = None) -> None:
    """Wrapped text. Dear ImGui's other text calls would read a % in it as a format."""
    imgui.push_style_color(imgui.Col_.text, color or imgui.get_style_color_vec4(imgui.Col_.text))
    imgui.push_text_wrap_pos(0)
    imgui.text_unformatted(text.encode(errors="replace").decode())
    imgui.pop_text_wrap_pos()
    imgui.pop_style_color()


class Inspector:
    def __init__(self, session: Session) -> None:
        self._session, self._tree = session, session.tree
        self.profile = Profile()
        self._chosen: Node | None = None
        self._rows = 1

    def draw(self) -> None:
        self.profile.end_frame()
        session, times = self._session, np.array(self.profile.frame_times, np.float32)
        write(f"{session.scene.name}{' *' * session.document.modified}", ACCENT)
        backend = ", ".join(backends_in_use())
        write(f"{backend} on {context().renderer}" if backend else context().renderer, MUTED)
        label = f"{np.median(times):.1f} ms a frame, {imgui.get_io().framerate:.0f} fps"
        size = ImVec2(-1, 3 * imgui.get_font_size())
        imgui.plot_lines("##times", times, 0, label, 0, 2 * float(times.max()), size)
        self._tree_table()
        if self._chosen is None or self._chosen.node_state.freed:
            self._chosen = [*islice(self._tree.root.walk(), 2)][-1]
        imgui.begin_child("properties")
        self._details(self._chosen)
        imgui.end_child()

    def _tree_table(self) -> None:
        height = (min(self._rows, _MOST_ROWS_IN_VIEW) + 1.2) * imgui.get_frame_height_with_spacing()
        if not imgui.begin_table("tree", 4, imgui.TableFlags_.scroll_y, ImVec2(0, height)):
            return
        fixed, unit = imgui.TableColumnFlags_.width_fixed, imgui.get_font_size()
        imgui.table_setup_column("Node", imgui.TableColumnFlags_.width_stretch)
        for title, width in (("CPU", 2.6), ("GPU", 2.6), ("On", 1.6)):
            imgui.table_setup_column(title, fixed, width * unit)
        imgui.push_style_color(imgui.Col_.text, MUTED)
        imgui.table_headers_row()
        imgui.pop_style_color()
        self._rows = 0
        imgui.push_style_var(imgui.StyleVar_.indent_spacing, 0.8 * unit)
        self._row(self._tree.root)
        imgui.pop_style_var()
        imgui.end_table()

    def _row(self, node: Node) -> None:
        self._rows += 1
        imgui.push_id(node.name)
        imgui.table_next_row()
        imgui.table_next_column()
        kinds, children = imgui.TreeNodeFlags_, node.children
        flags = (
            kinds.default_open | kinds.open_on_arrow | kinds.span_avail_width | kinds.frame_padding
        )
        flags |= kinds.leaf * (not children) | kinds.selected * (node is self._chosen)
        usual = imgui.get_style_color_vec4(imgui.Col_.text)
        imgui.push_style_color(
            imgui.Col_.text,
            TROUBLE if node in self._tree.errors else usual if node.node_state.live else MUTED,
        )
        opened = imgui.tree_node_ex(node.name, flags)
        imgui.pop_style_color()
        if imgui.is_item_clicked():
            self._chosen = node
        for milliseconds in self.profile.times(node) or (None, None):
            imgui.table_next_column()
            write("" if milliseconds is None else f"{milliseconds:.2f}", MUTED)
        imgui.table_next_column()
        switched, enabled = imgui.checkbox("##enabled", node.enabled)
        if switched:
            self._session.tune(node, "enabled", enabled)
        if opened:
            for child in children[:_MOST_ROWS_A_PARENT]:
                self._row(child)
            if len(children) > _MOST_ROWS_A_PARENT:
                imgui.table_next_column()
                write(f"and {len(children) - _MOST_ROWS_A_PARENT} more", MUTED)
            imgui.tree_pop()
        imgui.pop_id()

    def _details(self, node: Node) -> None:
        imgui.separator_text(f"{node.name}: {type(node).__name__}")
        if node.node_state.live and (description := self._tree.call(node, node.describe)):
            write(redact(str(description)), MUTED)
        if node in self._tree.errors:
            write(redact(str(self._tree.errors[node])), TROUBLE)
            if imgui.button("Try again"):
                self._tree.retry()
        identity, tuned = self._session.live.id_of(node), self._session.document.tuned
        for name, prop in list(node.properties.items()):
            if name in Node.node_exports and name not in node.node_state.links:
                continue
            imgui.push_id(f"{node.path}.{name}")
            imgui.align_text_to_frame_padding()
            write(name, ACCENT if (identity, name) in tuned else None)
            if prop.doc and imgui.begin_item_tooltip():
                imgui.text_unformatted(prop.doc.replace("`", ""))
                imgui.end_tooltip()
            imgui.same_line(7.8 * imgui.get_font_size())
            value = stored_value(node, name)
            edited = widgets.edit(prop, value, self._session.scene.parent)
            if edited != value:
                self._session.attempt(self._change, node, name, edited, self._session.scene.parent)
            imgui.pop_id()

    def _change(self, node: Node, name: str, value: Any, folder: Path) -> None:
        if isinstance(value, widgets.Typed):
            set_from_text(node, name, str(value), folder)
            value = stored_value(node, name)
        self._session.tune(node, name, value)
