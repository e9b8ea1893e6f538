"""Choosing a file or a node from a list."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from imgui_bundle import ImVec2, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from engine.document.draft import path_to
from engine.files import ASSETS, SCENES
from engine.flow.animations import SpriteSheet
from engine.media.kinds import picture_format, video_format
from engine.preview.controls import printable, row, search_field, write
from engine.preview.theme import ACCENT, MUTED, icon_of
from engine.tree.node import Node
from engine.tree.properties import Property

NODE_PAYLOAD = "node"
_MOST_ROWS = 200
_WIDTH, _HEIGHT = 22, 15  # in letters' heights


class Nodes(NamedTuple):
    """What a property may name."""

    asker: Node
    kind: type
    dragged: Node | None

    def path_to(self, node: Node) -> str:
        return path_to(node, self.asker)

    def matching(self, search: str) -> Iterator[Node]:
        found = (node for node in self.asker.tree.root.walk() if isinstance(node, self.kind))
        wanted = (n for n in found if n is not self.asker and search.lower() in n.path.lower())
        return islice(wanted, _MOST_ROWS)


@dataclass
class Folder:
    """One that is being browsed. It is read once, and not for each frame."""

    path: Path
    wanted: Callable[[Path], object] = lambda file: True

    @cached_property
    def _entries(self) -> list[tuple[bool, Path]]:
        with suppress(OSError), os.scandir(self.path) as entries:
            found = [(each.is_file(), Path(each)) for each in entries if each.name[0] not in "._"]
            shown = [(is_file, path) for is_file, path in found if not is_file or self.wanted(path)]
            return sorted(shown, key=lambda entry: (entry[0], entry[1].name.lower()))
        return []

    def enter(self, path: Path) -> None:
        self.path = path
        vars(self).pop("_entries", None)

    def typed(self, text: str) -> Path:
        return self.path / os.path.expanduser(text.strip().strip('"'))  # noqa: PTH111, it never raises

    def matching(self, search: str) -> list[tuple[bool, Path]]:
        """Folders and then files, each with whether it is a file."""
        return [entry for entry in self._entries if search.lower() in entry[1].name.lower()]

    def rows(self, search: str = "") -> Path | None:
        """List it, and return the file that was clicked."""
        chosen, stay = None, imgui.SelectableFlags_.no_auto_close_popups
        found = self.matching(search)
        if row(icons.ICON_FA_TURN_UP, "..", MUTED, flags=stay):
            self.enter(self.path.parent)
        for is_file, path in found[:_MOST_ROWS]:
            icon, color = (icons.ICON_FA_FILE, MUTED) if is_file else (icons.ICON_FA_FOLDER, ACCENT)
            if not row(icon, path.name, color, flags=stay):
                continue
            if is_file:
                chosen = path
            else:
                self.enter(path)
        if len(found) > _MOST_ROWS:
            write(f"and {len(found) - _MOST_ROWS} more", MUTED)
        return chosen


class _Open:
    """The one list that is open."""

    search = ""
    folder = Folder(Path())


def node(value: str | None, nodes: Nodes | None) -> str | None:
    if not _begin_combo(value or "none"):
        return _dropped(nodes) or value
    _Open.search = "" if imgui.is_window_appearing() else _Open.search
    entered, _Open.search = search_field("Search", _Open.search)
    chosen = None if row(icons.ICON_FA_XMARK, "none", MUTED) else _node_rows(nodes) or value
    if entered and nodes and (first := next(nodes.matching(_Open.search), None)):
        chosen = nodes.path_to(first)
        imgui.close_current_popup()
    imgui.end_combo()
    return chosen


def file(prop: Property, value: Path | str | None, folder: Path, nodes: Nodes | None) -> Any:
    """For a texture, it may also be a node's path or a sprite sheet."""
    nodes = nodes if prop.is_texture else None
    if not _begin_combo(value.name if isinstance(value, Path) else value or "none"):
        return _dropped(nodes) or value
    start = value.parent if isinstance(value, Path) and value.parent != ASSETS else folder
    chosen: Any = _browse(start, prop, nodes)
    if prop.optional and value and row(icons.ICON_FA_XMARK, "none", MUTED):
        value = None
    is_picture = prop.is_texture and isinstance(value, Path) and picture_format(value)
    if is_picture and row(icons.ICON_FA_TABLE_CELLS, "Cut into a sprite sheet", MUTED):
        chosen = SpriteSheet(file=Path(str(value)))
    imgui.end_combo()
    return chosen or value


def file_popup(
    name: str, folder: Path, prop: Property | None = None, nodes: Nodes | None = None
) -> Path | str | None:
    imgui.set_next_window_size(ImVec2(_WIDTH * imgui.get_font_size(), 0))
    if not imgui.begin_popup(name):
        return None
    chosen = _browse(folder, prop, nodes if prop and prop.is_texture else None)
    imgui.end_popup()
    return chosen


def _begin_combo(shown: str) -> bool:
    width, unit = _WIDTH * imgui.get_font_size(), imgui.get_font_size()
    imgui.set_next_window_size_constraints(ImVec2(width, 0), ImVec2(width, (_HEIGHT + 10) * unit))
    return imgui.begin_combo("##value", printable(shown))


def _browse(start: Path, prop: Property | None, nodes: Nodes | None) -> Path | str | None:
    texture = bool(prop and prop.is_texture)
    if imgui.is_window_appearing():
        _Open.search, _Open.folder = "", Folder(Path.cwd() if start == SCENES else start.resolve())
        if texture:
            _Open.folder.wanted = lambda file: picture_format(file) or video_format(file)
    folder = _Open.folder
    entered, _Open.search = search_field("Search, or type a path", _Open.search)
    search = _Open.search
    write(str(folder.path), MUTED)
    imgui.begin_child("entries", ImVec2(0, _HEIGHT * imgui.get_font_size()))
    chosen: Path | str | None = folder.rows(search)
    art = [each for each in ASSETS.glob("*.png") if texture and search.lower() in each.name]
    if art:
        imgui.separator_text("Bundled")
        imgui.push_id("bundled")
        for each in sorted(art):
            chosen = each if row(icons.ICON_FA_IMAGE, each.name, MUTED) else chosen
        imgui.pop_id()
    if nodes:
        imgui.separator_text("A node's picture")
        chosen = _node_rows(nodes) or chosen
    imgui.end_child()
    if entered and search:  # what was typed if it exists, or else the first row
        typed = folder.typed(search)
        paths = [nodes.path_to(n) for n in nodes.matching(search)] if nodes else []
        found = [typed] * os.path.lexists(typed) + [path for _, path in folder.matching(search)]
        options: list[Path | str] = [*found, *sorted(art), *paths, typed]
        chosen = options[0]
        if isinstance(chosen, Path) and os.path.isdir(chosen):  # noqa: PTH112, it never raises
            folder.enter(chosen.resolve())
            _Open.search, chosen = "", None
    if chosen:
        imgui.close_current_popup()
    return chosen


def _node_rows(nodes: Nodes | None) -> str | None:
    chosen = None
    for each in nodes.matching(_Open.search) if nodes else ():
        icon, color = icon_of(type(each))
        if row(icon, each.path, color) and nodes:
            chosen = nodes.path_to(each)
    return chosen


def _dropped(nodes: Nodes | None) -> str | None:
    """The node that was dragged from the tree onto the last widget."""
    if not (nodes and nodes.dragged and imgui.begin_drag_drop_target()):
        return None
    dropped = imgui.accept_drag_drop_payload_py_id(NODE_PAYLOAD)
    imgui.end_drag_drop_target()
    return nodes.path_to(nodes.dragged) if dropped else None
