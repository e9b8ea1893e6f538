"""One scene file's text, with an id for each node that is written in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

from engine.document.values import Value
from engine.document.yaml_text import Item, Keys, YamlText
from engine.errors import EngineError
from engine.files import read_text

_new_ids = count(1)


@dataclass(frozen=True, eq=False)
class SceneFile(YamlText):
    ids: tuple[int, ...] = ()
    """In the order of the text."""

    @classmethod
    def read(cls, path: Path, earlier: "SceneFile | None") -> "SceneFile":
        text = read_text(path)
        if marker := re.search(r"(?m)^<{7}", text):
            line = text.count("\n", 0, marker.start()) + 1
            raise EngineError(
                f"{path}:{line}: this file holds a merge conflict; keep one side, and delete "
                "the lines of <<<<<<<, ======= and >>>>>>>"
            )
        file = cls(path, text)
        known = _pair(file, earlier) if earlier else {}
        return file.with_ids(tuple(known.get(keys) or next(_new_ids) for keys in file.entries))

    def with_ids(self, ids: tuple[int, ...]) -> Self:
        file = replace(self, ids=ids)
        vars(file)["parsed"] = self.parsed
        return file

    @cached_property
    def entries(self) -> dict[Keys, Value]:
        top = self.parsed[0].content
        return dict(_walk(top["root"], ("root",)) if _has(top, "root") else ())

    @cached_property
    def places(self) -> dict[int, Keys]:
        return dict(zip(self.ids, self.entries, strict=True))

    def ids_from(self, node: int) -> tuple[int, ...]:
        """This node's id and those below it."""
        top = self.places[node]
        return tuple(each for each, keys in self.places.items() if keys[: len(top)] == top)

    def without(self, node: int) -> Self:
        gone = set(self.ids_from(node))
        edited = self.remove(self.places[node], with_holder=True)
        return edited.with_ids(tuple(each for each in self.ids if each not in gone))

    def with_child(self, parent: int, index: int | None, item: Item, ids: tuple[int, ...]) -> Self:
        keys = self.places[parent]
        children = _children(self.at(keys))
        index = len(children[:index])
        edited = self.insert((*keys, "children"), index, item)
        at = list(edited.entries).index((*keys, "children", index))
        return edited.with_ids(self.ids[:at] + ids + self.ids[at:])


def ids_for(fields: Any) -> tuple[int, ...]:
    """New ids for a node that is given as plain data, and for those below it."""
    below = fields["children"] if _has(fields, "children") else None
    children = below if isinstance(below, list) else ()
    return (next(_new_ids), *(each for child in children for each in ids_for(child)))


def _has(content: Any, key: str) -> bool:
    return isinstance(content, dict) and key in content


def _children(entry: Value) -> list[Value]:
    found = entry.content["children"].content if _has(entry.content, "children") else None
    return found if isinstance(found, list) else []


def _walk(entry: Value, keys: Keys) -> Iterator[tuple[Keys, Value]]:
    yield keys, entry
    for index, child in enumerate(_children(entry)):
        yield from _walk(child, (*keys, "children", index))


def _pair(new: SceneFile, old: SceneFile) -> dict[Keys, int]:
    """The ids for a text that was changed outside. Only here are nodes matched by guess."""
    pairs: dict[Keys, int] = {}
    free, wanted = dict(zip(old.ids, _traits(old).values(), strict=True)), _traits(new)
    for trait in ("all", "path", "name", "values", "position"):
        waiting: dict[str, list[int]] = {}
        for identity, traits in reversed(free.items()):
            waiting.setdefault(traits[trait], []).append(identity)
        for keys, traits in wanted.items():
            if keys not in pairs and (alike := waiting.get(traits[trait])):
                pairs[keys] = alike.pop()
                del free[pairs[keys]]
    return pairs


def _traits(file: SceneFile) -> dict[Keys, dict[str, str]]:
    """Each way to know a node again. All of them include its type."""
    found: dict[Keys, dict[str, str]] = {}
    paths: dict[Keys, str] = {(): ""}
    for keys, entry in file.entries.items():
        fields = entry.content if isinstance(entry.content, dict) else {}
        values = {key: fields[key].plain() for key in sorted(fields) if key != "children"}
        name, *kind = (values.pop(key, None) for key in ("name", "type", "script", "scene"))
        path = paths[keys] = f"{paths[keys[:-2]]}/{name}"
        traits = {"all": (path, values), "path": path, "name": name, "values": values}
        found[keys] = {
            key: repr((kind, each)) for key, each in (traits | {"position": keys}).items()
        }
    return found
