"""Writing tuned values into the scene file. Only their own text changes."""

import codecs
import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from engine.document.loader import stored_value
from engine.document.values import Value, parse
from engine.errors import EngineError
from engine.files import ASSETS, read_text, whole_file
from engine.tree.color import Color
from engine.tree.node import Node
from engine.tree.paths import find_named

_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\\Z)")
_NEEDS_NO_QUOTES = re.compile(r"(?!null$|Null$|NULL$)[\w./][\w./-]*")


def save_values(root: Node, tuned: Iterable[tuple[Node, str]]) -> int:
    """Write these properties to the root's scene file, and return how many were written."""
    assert root.node_state.origin is not None
    path, loaded = root.node_state.origin.file, root.node_state.origin.text
    changes: dict[Value, dict[str, Any]] = {}
    count = 0
    for node, name in tuned:
        if node.node_state.freed or node.node_state.origin is None or name not in node.properties:
            continue
        entry, keys = _home(root, node, name)
        group = changes.setdefault(entry, {})
        for key in keys[:-1]:
            group = group.setdefault(key, {})
        group[keys[-1]] = _plain(
            stored_value(node, name), path.parent, bool(node.properties[name].resolve)
        )
        count += 1
    if not count:
        return 0
    text = _Editor(loaded, path).apply(changes)
    parse(text, path, [])
    mark = codecs.BOM_UTF8 * path.read_bytes().startswith(codecs.BOM_UTF8)
    with whole_file(path.resolve()) as scratch:
        scratch.write_bytes(mark + text.encode())
        if read_text(path) != loaded:
            raise EngineError(f"{path} has an edit that is not loaded, so nothing was saved")
    return count


def _home(root: Node, node: Node, name: str) -> tuple[Value, list[str]]:
    """The mapping of the top scene file that decides this property, and the keys within it."""
    assert root.node_state.origin is not None
    holders = [
        n
        for n in (node, *node.ancestors())
        if n.node_state.origin and n.node_state.origin.file == root.node_state.origin.file
    ]
    entries = {
        holder: holder.node_state.origin.entry for holder in holders if holder.node_state.origin
    }
    for holder in reversed(holders):  # the outermost override wins
        overrides = entries[holder].content.get("overrides")
        for target in overrides.keys if overrides else ():
            with suppress(EngineError):
                label, _, key = target.rpartition(".")
                if key == name and find_named(holder, label) is node:
                    return overrides, [target]
    if holders[0] is node:
        return entries[node], [name]
    target = f".{node.path.removeprefix(holders[0].path)}.{name}"
    overrides = entries[holders[0]].content.get("overrides")
    return (
        (overrides, [target])
        if overrides and overrides.keys
        else (entries[holders[0]], ["overrides", target])
    )


def _plain(value: Any, folder: Path, may_be_file: bool) -> Any:
    if isinstance(value, Color):
        return value.hex
    if isinstance(value, list | tuple):
        return [_plain(item, folder, may_be_file) for item in value]
    if isinstance(value, Path) or (may_be_file and Path(str(value)).is_absolute()):
        file = Path(value)
        if file.parent == ASSETS and not (folder / file.name).exists():
            return file.name
        with suppress(ValueError):  # on Windows, a file on another drive
            file = Path(os.path.relpath(file, folder))
        return file.as_posix()
    # Sliders work in single precision, which would write 0.699999988.
    return float(f"{value:.7g}") if isinstance(value, float) else to_jsonable_python(value)


def _yaml(value: Any) -> str:
    if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_yaml(key)}: {_yaml(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=isinstance(value, str) and not value.isprintable())


class _Editor:
    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path = text, path
        self._lines = _LINE.findall(text)
        self._starts = [0, *accumulate(map(len, self._lines))]
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def _offset(self, place: tuple[int, int]) -> int:
        return self._starts[place[0]] + place[1]

    def apply(self, changes: dict[Value, dict[str, Any]]) -> str:
        edits = []
        for entry, values in changes.items():
            for key, value in values.items():
                old = entry.content.get(key)
                if entry.shared or (old and old.shared):
                    raise EngineError(
                        f"{self._path}:{entry.line}: '{key}' is shared through a YAML anchor, "
                        "so nothing was saved; change it in the file"
                    )
                edits.append(
                    self._replace(entry.keys[key], old, value)
                    if old
                    else self._add(entry, key, value)
                )
        text = self._text
        for start, end, new in sorted(edits, key=lambda edit: edit[:2])[::-1]:
            text = text[:start] + new + text[end:]
        return text

    def _replace(self, key: Value, old: Value, value: Any) -> tuple[int, int, str]:
        start, end = self._offset(old.start), self._offset(old.end)
        end = start + len(self._text[start:end].rstrip())  # a block scalar takes in its line break
        if old.line == key.line and not old.empty:
            return start, end, _yaml(value)
        return self._offset(key.end), end, f": {_yaml(value)}"

    def _add(self, entry: Value, key: str, value: Any) -> tuple[int, int, str]:
        pair = f"{_yaml(key)}: {_yaml(value)}"
        own = {name: item for name, item in entry.content.items() if not item.shared}
        if entry.flow:
            at = self._offset(list(own.values())[-1].end) if own else self._offset(entry.start) + 1
            return at, at, f", {pair}" if own else f"{pair}, "
        indent = self._newline + " " * entry.start[1]
        lines = [
            item.end[0] for name, item in own.items() if item.end[0] == entry.keys[name].start[0]
        ]
        if not lines:
            return self._offset(entry.start), self._offset(entry.start), pair + indent
        at = self._starts[lines[-1]] + len(self._lines[lines[-1]].rstrip("\r\n"))
        return at, at, indent + pair
