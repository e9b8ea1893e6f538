"""A scene's text for another folder, in which each path names the file that it did."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.document.draft import Draft, to_plain
from engine.document.loader import find_instanced, origin_of
from engine.document.yaml_text import Keys
from engine.errors import EngineError
from engine.tree.properties import find_file

Reader = Callable[[Any, Path], Any]
"""What a written value means in a folder."""


def relocated(draft: Draft, path: Path) -> Draft:
    """The folder must exist. What means the same there is left as it was written."""
    file, old, new = replace(draft.file, path=path), draft.file.path.parent, path.parent
    for node, keys, value, read in _written(draft):
        meant = _meaning(read, value, old)
        if meant is not None and meant != _meaning(read, value, new):
            file = file.with_value(node, keys, to_plain(meant, new, may_be_file=True))
    return replace(draft, file=file)


def _meaning(read: Reader, value: Any, folder: Path) -> Any:
    with suppress(EngineError):
        return read(value, folder)
    return None


def _written(draft: Draft) -> Iterator[tuple[int, Keys, Any, Reader]]:
    for own, entry in zip(draft.file.ids, draft.file.entries.values(), strict=True):
        for key, find in (("script", find_file), ("scene", find_instanced)):
            if key in entry.content:
                yield own, (key,), entry.content[key].content, find
    for node in replace(draft, given={}).scene.nodes.values():
        for name, setting in origin_of(node).settings.items():
            if setting.home and len(setting.home[0]) == 1 and name in node.properties:
                (own,), keys = setting.home
                yield own, keys, setting.value, node.properties[name].validate
