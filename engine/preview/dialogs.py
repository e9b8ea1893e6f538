"""The questions that the editor asks: which node, where to save, and whether to."""

from collections.abc import Callable
from pathlib import Path

from imgui_bundle import ImVec2, imgui

from engine.document.reference import summary
from engine.document.registry import node_type, type_names
from engine.errors import EngineError
from engine.preview.controls import entered, row, search_field, write
from engine.preview.editor import Editor
from engine.preview.pickers import Folder
from engine.preview.theme import ACCENT, MUTED, TROUBLE, icon_of
from engine.tree.node import Node

_WIDTH = 28  # in letters' heights
_SCENE_SUFFIXES = (".yaml", ".yml")


def matching_types(search: str) -> dict[str, type[Node]]:
    """Those with each word in their names, the closest first, and then in their summaries."""
    words, ranked = search.lower().split(), []
    for name in type_names():
        try:
            kind = node_type(name)
        except EngineError:  # one broken plugin must not hide the rest
            continue
        if all(word in f"{name} {summary(kind)}".lower() for word in words):
            named = all(word in name.lower() for word in words)
            closeness = (not name.lower().startswith(words[0]), len(name)) if words else (0, 0)
            ranked.append(((not named, *closeness), name, kind))
    return {name: kind for _, name, kind in sorted(ranked, key=lambda entry: entry[0])}


class Dialogs:
    def __init__(self, editor: Editor) -> None:
        self._editor, self._session = editor, editor.session
        self._open = self._text = self._problem = ""
        self._index = 0
        self._folder = Folder(Path())

    def draw(self) -> None:
        editor, unit = self._editor, imgui.get_font_size()
        if not (name := editor.dialog):
            self._open = ""
            return
        if fresh := name != self._open:
            self._open, self._text, self._problem, self._index = name, "", "", 0
            imgui.open_popup(name)
        size = imgui.get_io().display_size
        imgui.set_next_window_pos(ImVec2(size.x / 2, size.y / 2), pivot=ImVec2(0.5, 0.5))
        imgui.set_next_window_size(ImVec2(min(_WIDTH * unit, size.x), 0))
        kinds = imgui.WindowFlags_
        if not imgui.begin_popup_modal(name, None, kinds.no_decoration | kinds.no_move)[0]:
            editor.cancel()
            return
        {"add": self._add, "save as": self._save_as, "quit": self._quit}[name](fresh)
        if editor.dialog != name:
            self._open = ""
            imgui.close_current_popup()
        imgui.end_popup()

    def _add(self, fresh: bool) -> None:
        editor, unit = self._editor, imgui.get_font_size()
        write(f"Add a node to {(editor.selected or self._session.tree.root).name}", ACCENT)
        text = search_field("Search", self._text)[1]
        found = list(matching_types(text).items())
        step = imgui.is_key_pressed(imgui.Key.down_arrow) - imgui.is_key_pressed(imgui.Key.up_arrow)
        moved = bool(step) or text != self._text
        self._index = (self._index + step) % (len(found) or 1) if text == self._text else 0
        self._text, twice = text, False
        imgui.begin_child("types", ImVec2(0, min(20 * unit, imgui.get_io().display_size.y / 2)))
        for index, (name, kind) in enumerate(found):
            icon, color = icon_of(kind)
            if row(icon, name, color, index == self._index):
                self._index, twice = index, imgui.get_io().mouse_clicked_last_count[0] == 2
            if moved and index == self._index:
                imgui.set_scroll_here_y()
        imgui.end_child()
        imgui.separator()
        imgui.begin_child("about", ImVec2(0, 2.2 * unit))
        about = summary(found[self._index][1]).replace("`", "") if found else "No node matches."
        write(about, MUTED)
        imgui.end_child()
        if (self._buttons("Add") or twice) and found:
            editor.cancel()
            self._session.attempt(editor.add, found[self._index][0])

    def _save_as(self, fresh: bool) -> None:
        session = self._session
        if fresh:
            start = Path.cwd() if session.read_only else session.scene.parent.resolve()
            self._folder = Folder(start, lambda file: file.suffix in _SCENE_SUFFIXES)
            self._text = (
                f"{session.scene.stem}{'-copy' * (start / session.scene.name).exists()}.yaml"
            )
        write("Save the scene as", ACCENT)
        if session.read_only:
            write("A bundled scene is never changed, so your edits go into a copy.", MUTED)
        self._text = search_field("A name, or a path", self._text)[1]
        write(f"in {self._folder.path}", MUTED)
        imgui.begin_child("folder", ImVec2(0, 12 * imgui.get_font_size()))
        self._folder.rows()
        imgui.end_child()
        if self._buttons("Save") and self._text.strip():
            path = self._folder.typed(self._text)
            path = path if path.suffix in _SCENE_SUFFIXES else Path(f"{path}.yaml")
            self._attempt(lambda: self._editor.save_to(path))

    def _quit(self, fresh: bool) -> None:
        write(f"Save the changes to {self._session.scene.name}?", ACCENT)
        write("If you do not, they are lost.", MUTED)
        if self._buttons("Save", {"Don't save": self._editor.discard}):
            self._attempt(self._editor.save)

    def _attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except EngineError as error:
            self._problem = str(error)

    def _buttons(self, main: str, others: dict[str, Callable[[], None]] | None = None) -> bool:
        """Whether the main one, or Enter, was pressed."""
        if self._problem:
            write(self._problem, TROUBLE)
        buttons = (others or {}) | {"Cancel": self._editor.cancel}
        size, gap = ImVec2(6 * imgui.get_font_size(), 0), imgui.get_style().item_spacing.x
        imgui.spacing()
        room = imgui.get_content_region_avail().x - size.x - len(buttons) * (size.x + gap)
        imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + max(room, 0))
        for name, action in buttons.items():
            if imgui.button(name, size):
                action()
            imgui.same_line()
        imgui.push_style_color(imgui.Col_.button, imgui.get_style_color_vec4(imgui.Col_.header))
        pressed = imgui.button(main, size)
        imgui.pop_style_color()
        return pressed or (entered() and not imgui.is_window_appearing())
