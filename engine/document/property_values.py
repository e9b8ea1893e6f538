"""Properties as scene files and people write them, and the files that they name."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.document.values import parse
from engine.errors import EngineError
from engine.files import holding_file
from engine.flow.animations import SpriteSheet
from engine.tree.node import Node
from engine.tree.properties import PropertyError

_NO_PATHS = (tuple, float, int, type(None))


def stored_value(node: Node, name: str) -> Any:
    """A property as a scene file would hold it: a link is its path."""
    value = getattr(node, name)
    return node.node_state.links.get(name, value.path if isinstance(value, Node) else value)


def files_read_by(root: Node) -> set[Path]:
    """The scene files, the scripts and every file that a property names."""
    files = set(root.node_state.origin.files if root.node_state.origin else ())
    files.update(map(holding_file, {path for node in root.walk() for path in _paths_in(node)}))
    return {file for file in files if file.exists()}


def files_named_by(node: Node) -> Iterator[Path]:
    return map(holding_file, _paths_in(node))


def _paths_in(node: Node) -> Iterator[Path]:
    """The window asks each second, of every node, so numbers are passed over at once."""
    for name, prop in node.properties.items():
        if isinstance(value := getattr(node, name), _NO_PATHS):
            continue
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, Path):
                yield item
            elif isinstance(item, SpriteSheet):
                yield item.file
            elif prop.resolve and Path(str(item)).is_absolute():
                yield Path(item)


def set_from_text(node: Node, name: str, text: str, folder: Path) -> None:
    """Set a property from what a person typed. Text stays text wherever the property allows."""
    if text in ("", "null") and node.properties[name].optional:
        return node.set(name, None)
    files = text and node.properties[name].kind == list[Path]
    if files and os.path.exists(folder / text):  # noqa: PTH110 (a long name raises)
        return node.set(name, [text], folder)  # one name, whatever commas or brackets it has
    try:
        return node.set(name, text, folder)
    except PropertyError as as_text:
        try:
            value = parse(text if text.startswith(("[", "{")) else f"[{text}]", name, []).plain()
            return node.set(name, value, folder)
        except EngineError as as_list:
            raise (as_list if text.startswith(("[", "{")) else as_text) from None
