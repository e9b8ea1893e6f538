"""The live tree, with each node's times. Rows are selected, renamed and dragged here."""

from typing import Literal

from imgui_bundle import ImVec2, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from engine.preview.actions import Actions, title_of
from engine.preview.controls import icon_button, label, printable, write
from engine.preview.editor import Editor
from engine.preview.pickers import NODE_PAYLOAD
from engine.preview.profile import Profile
from engine.preview.theme import ACCENT, MUTED, TROUBLE, icon_of
from engine.tree.node import Node

_MENU = (
    "ctrl+a",
    "ctrl+n",
    "ctrl+shift+n",
    "",
    "f2",
    "ctrl+d",
    "ctrl+up",
    "ctrl+down",
    "",
    "delete",
)
_INDENT = 0.9  # in letters' heights
_SCROLL_ROWS_A_SECOND = 15


class Outline:
    def __init__(self, editor: Editor, profile: Profile, actions: Actions) -> None:
        self._editor, self._session, self._tree = editor, editor.session, editor.session.tree
        self._profile, self._actions = profile, actions
        self._folded: set[Node] = set()
        self._rows: list[tuple[Node, int]] = []
        self._typed: str | None = None
        self._menu_wanted = False

    def draw(self) -> None:
        editor, unit = self._editor, imgui.get_font_size()
        selected = editor.selected
        if editor.reveal and selected:
            self._folded.difference_update(selected.ancestors())
        if editor.renaming is not selected or not selected:
            editor.renaming = self._typed = None
        if imgui.get_drag_drop_payload_py_id() is None:
            editor.dragged = None
        self._list_rows()
        imgui.push_style_var(imgui.StyleVar_.cell_padding, ImVec2(0.2 * unit, 0))
        if imgui.begin_table("tree", 4, imgui.TableFlags_.scroll_y):
            fixed = imgui.TableColumnFlags_.width_fixed
            imgui.table_setup_column("", imgui.TableColumnFlags_.width_stretch)
            for width in (2.3, 2.3, 1.5):
                imgui.table_setup_column("", fixed, width * unit)
            imgui.table_setup_scroll_freeze(0, 1)
            for title in ("Node", "CPU", "GPU", "On"):
                imgui.table_next_column()
                label(title, MUTED)
            self._draw_rows(selected)
            self._scroll_while_dragging()
            bare = imgui.is_window_hovered() and not imgui.is_any_item_hovered()
            if bare and imgui.is_mouse_clicked(0):
                editor.select(None)
            imgui.end_table()
        imgui.pop_style_var()
        self._menu()

    def _list_rows(self) -> None:
        self._folded = {node for node in self._folded if not node.node_state.freed}
        self._rows, stack = [], [(self._tree.root, 0)]
        while stack:
            self._rows.append(top := stack.pop())
            if (children := top[0].node_state.children) and top[0] not in self._folded:
                stack += [(child, top[1] + 1) for child in reversed(children.values())]

    def _draw_rows(self, selected: Node | None) -> None:
        """Only those in view, so that a large tree costs what a small one does."""
        reveal, self._editor.reveal = self._editor.reveal, False
        clipper = imgui.ListClipper()
        clipper.begin(len(self._rows), imgui.get_frame_height())
        for index, (node, _) in enumerate(self._rows):
            if node is selected or node is self._editor.dragged:
                clipper.include_item_by_index(index)
        while clipper.step():
            for node, depth in self._rows[clipper.display_start : clipper.display_end]:
                imgui.push_id(str(id(node)))
                self._row(node, depth, node is selected, reveal)
                imgui.pop_id()

    def _row(self, node: Node, depth: int, selected: bool, reveal: bool) -> None:
        editor, unit, height = self._editor, imgui.get_font_size(), imgui.get_frame_height()
        imgui.table_next_row(0, height)
        imgui.table_next_column()
        start, kinds = imgui.get_cursor_pos(), imgui.SelectableFlags_
        flags = kinds.span_all_columns | kinds.allow_overlap
        imgui.push_style_var_y(imgui.StyleVar_.item_spacing, 0)
        if imgui.selectable("##row", selected, flags, ImVec2(0, height))[0]:
            editor.select(node)
            if selected and imgui.get_io().mouse_clicked_last_count[0] == 2:
                self._session.attempt(editor.begin_renaming)
        imgui.pop_style_var()
        if selected and reveal:
            imgui.internal.scroll_to_item(imgui.internal.ScrollFlags_.keep_visible_edge_y)
        if imgui.is_item_clicked(1):
            editor.select(node)
            self._menu_wanted = True
        self._drag_and_drop(node)
        left = start.x + depth * _INDENT * unit
        imgui.set_cursor_pos(ImVec2(left - 0.3 * unit, start.y))
        if node.node_state.children:
            folded = node in self._folded
            arrow = icons.ICON_FA_ANGLE_RIGHT if folded else icons.ICON_FA_ANGLE_DOWN
            if icon_button(arrow, "Unfold" if folded else "Fold"):
                self._folded ^= {node}
        imgui.set_cursor_pos(ImVec2(left + 1.2 * unit, start.y))
        icon, color = icon_of(type(node))
        label(icon, color if node.node_state.live else MUTED)
        imgui.set_cursor_pos(ImVec2(left + 2.6 * unit, start.y))
        if node is editor.renaming:
            self._name_field(node)
        else:
            own = len(self._session.live.id_of(node) or ()) == 1
            usual = None if node.node_state.live and own else MUTED
            label(node.name, TROUBLE if node in self._tree.errors else usual)
        for milliseconds in self._profile.times(node) or (None, None):
            imgui.table_next_column()
            label(
                "" if milliseconds is None else f"{milliseconds:.{2 if milliseconds < 10 else 0}f}",
                MUTED,
            )
        imgui.table_next_column()
        if icon_button(icons.ICON_FA_EYE if node.enabled else icons.ICON_FA_EYE_SLASH, "Switch"):
            self._session.attempt(self._session.tune, node, "enabled", not node.enabled)

    def _name_field(self, node: Node) -> None:
        if fresh := self._typed is None:
            imgui.set_keyboard_focus_here()
        imgui.set_next_item_width(-1)
        text = printable(node.name) if self._typed is None else self._typed
        self._typed = imgui.input_text("##name", text, imgui.InputTextFlags_.auto_select_all)[1]
        elsewhere = imgui.is_mouse_clicked(0) and not imgui.is_item_hovered()
        if not fresh and (imgui.is_item_deactivated() or elsewhere):
            self._session.attempt(self._editor.rename, node, self._typed)
            self._editor.renaming = self._typed = None

    def _drag_and_drop(self, node: Node) -> None:
        editor = self._editor
        low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
        if node.parent and imgui.begin_drag_drop_source():
            imgui.set_drag_drop_payload_py_id(NODE_PAYLOAD, 0)
            editor.dragged = node
            write(node.name, wrap=False)
            imgui.end_drag_drop_source()
        dragged = editor.dragged
        if (
            not dragged
            or dragged in (node, *node.ancestors())
            or not imgui.begin_drag_drop_target()
        ):
            return
        share = (imgui.get_mouse_pos().y - low.y) / (high.y - low.y)
        place: Literal["before", "inside", "after"] = "inside"
        if node.parent and share < 0.28:
            place = "before"
        elif node.parent and share > 0.72 and (not node.children or node in self._folded):
            place = "after"
        marks, color = imgui.get_foreground_draw_list(), imgui.get_color_u32(ACCENT)
        if place == "inside":
            marks.add_rect(low, high, color, rounding=4, thickness=2)
        else:
            y, depth = (low if place == "before" else high).y, len([*node.ancestors()])
            left = low.x + (depth * _INDENT + 1.2) * imgui.get_font_size()
            marks.add_line(ImVec2(left, y), ImVec2(high.x, y), color, 2)
        quiet = imgui.DragDropFlags_.accept_no_draw_default_rect
        if imgui.accept_drag_drop_payload_py_id(NODE_PAYLOAD, quiet):
            self._session.attempt(editor.move, dragged, node, place)
        imgui.end_drag_drop_target()

    def _scroll_while_dragging(self) -> None:
        if self._editor.dragged:
            row, y = imgui.get_frame_height(), imgui.get_mouse_pos().y - imgui.get_window_pos().y
            step = (abs(y - imgui.get_window_height()) < row / 2) - (y < row)
            distance = step * row * _SCROLL_ROWS_A_SECOND * imgui.get_io().delta_time
            imgui.set_scroll_y(imgui.get_scroll_y() + round(distance))

    def _menu(self) -> None:
        if self._menu_wanted:
            self._menu_wanted = False
            imgui.open_popup("menu")
        if imgui.begin_popup("menu"):
            for key in _MENU:
                if not key:
                    imgui.separator()
                elif imgui.menu_item(self._actions[key].name, title_of(key), False)[0]:
                    self._session.attempt(self._actions[key].run)
            imgui.end_popup()
