"""One scene file's text, with an id for each node that is written in it."""

import re
from collections.abc import Iterator
from contextlib import suppress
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
_ANCHOR = re.compile(r"&(?<!\w&)")
_BLOCK_SCALAR = re.compile(r"(?m)[|>][-+\d]*\s*(#.*)?$")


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

    def with_value(self, node: int, keys: Keys, value: Any) -> Self:
        """As `put`, but only the node's own text is read again, where that is enough."""
        if excerpt := self.excerpt(node):
            start, end = self._stretches[node]
            head = len(excerpt.text) - (end - start)
            with suppress(EngineError):
                edited = excerpt.put(("node", *keys), value).text
                if edited.startswith(excerpt.text[: head + 1]):
                    return self._with_stretch(node, edited[head:])
        return self.put((*self.places[node], *keys), value)

    def excerpt(self, node: int) -> YamlText | None:
        """The node without its children, on the same lines, under the one key `node`.

        None if it could read differently there than in the whole.
        """
        if node not in self._stretches or _ANCHOR.search(self.text):
            return None
        start, end = self._stretches[node]
        above, own = self.text[:start].split("\n"), self.text[start:end]
        if len(above) == 1 or _BLOCK_SCALAR.search(own):
            return None
        head = "node:" + self._newline * (len(above) - 1) + " " * len(above[-1])
        return YamlText(self.path, head + own)

    def changed_only_in(self, node: int, other: "SceneFile") -> Self | None:
        """The other version, if it differs from this one in nothing but the node's own text."""
        if node not in self._stretches or (self.path, self.ids) != (other.path, other.ids):
            return None
        start, end = self._stretches[node]
        file = self._with_stretch(node, other.text[start : end + len(other.text) - len(self.text)])
        return file if file.text == other.text else None

    @cached_property
    def _stretches(self) -> dict[int, tuple[int, int]]:
        """Where each node's own keys are in the text, unless its children are among them."""
        found, starts = {}, self._line_starts
        for node, entry in zip(self.ids, self.entries.values(), strict=True):
            keys = [key.content for key in entry.parts[::2]]
            own = entry.parts[:-2] if keys[-1:] == ["children"] and not entry.flow else entry.parts
            if own and "children" not in keys[: len(own) // 2]:
                line, column = entry.end if entry.flow else (own[-1].end[0] + 1, 0)
                found[node] = starts[entry.start[0]] + entry.start[1], starts[line] + column
        return found

    def _with_stretch(self, node: int, text: str) -> Self:
        start, end = self._stretches[node]
        file = replace(self, text=self.text[:start] + text + self.text[end:])
        growth = len(file.text) - len(self.text)
        stretches = {
            each: (first + growth * (first > start), last + growth * (first >= start))
            for each, (first, last) in self._stretches.items()
        }
        vars(file).update(places=self.places, _stretches=stretches)
        return file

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
