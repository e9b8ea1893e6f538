"""Editing YAML in place, so that comments and layout stay as they were written."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import accumulate, pairwise
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from engine.document.values import PARSER, Value, parse
from engine.errors import EngineError

Keys = tuple[Any, ...]
"""The way to a value: a key for each mapping, and an index for each list."""

_BREAKS = "\r\n\x85\u2028\u2029"
_LINE = re.compile(f"[^{_BREAKS}]*(?:\r\n|[{_BREAKS}]|\\Z)")
_COMMENT = re.compile(f"#[^{_BREAKS}]*")
_WORD = re.compile(r"[\w./][\w./-]*")


class Item(NamedTuple):
    """A list's item, written in both styles from column 0."""

    data: Any
    block: str
    flow: str
    comments: list[str]
    """Those that `flow` leaves out."""

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "Item":
        pairs = "\n  ".join(f"{_yaml(key)}: {_yaml(value)}" for key, value in fields.items())
        return cls(_as_read(fields), f"- {pairs or '{}'}", _yaml(fields), [])


@dataclass(frozen=True, eq=False)
class YamlText:
    """An edit gives a new text, and is refused if anything else in it would read differently."""

    path: Path
    text: str

    @cached_property
    def parsed(self) -> tuple[Value, list[str]]:
        problems: list[str] = []
        return parse(self.text, self.path, problems), problems

    def at(self, keys: Keys) -> Value:
        return reduce(lambda value, key: value.content[key], keys, self.parsed[0])

    def put(self, keys: Keys, value: Any) -> Self:
        """Set a key, making its mapping if there is none."""
        holder = self.at(keys[:-2]).content
        if isinstance(holder, dict) and holder.get(keys[-2], _NOTHING).content is None:
            keys, value = keys[:-1], {keys[-1]: value}
        return self._checked(
            keys,
            lambda: self._put(keys, _yaml(value)),
            lambda data: data.update({keys[-1]: _as_read(value)}),
        )

    def rekey(self, keys: Keys, key: str) -> Self:
        def edit() -> Any:
            holder = self.at(keys[:-1])
            return self._splice(*self._span(holder.keys[keys[-1]]), _yaml(key))

        return self._checked(keys, edit, lambda data: data.update({key: data.pop(keys[-1])}))

    def remove(self, keys: Keys, with_holder: bool) -> Self:
        """Take out a key, or an item and its comments. `with_holder` is for the last of them."""
        holder = self.at(keys[:-1])
        own = self._extent(holder, keys[-1]) if isinstance(keys[-1], int) else (0, 0)
        if with_holder and len(holder.content) == 1:
            keys, holder = keys[:-1], self.at(keys[:-2])

        def edit() -> Any:
            last = len(self._spans(holder)) == 1 and not holder.flow
            index = keys[-1] if isinstance(keys[-1], int) else _own_keys(holder).index(keys[-1])
            start, end = self._spans(holder)[0] if last else self._extent(holder, index)
            end = end if last else max(end, own[1])
            kept = self._comments_in(start, end, outside=own)
            return self._splice(start, end, "{}" * last, kept)

        return self._checked(keys, edit, lambda data: data.pop(keys[-1]))

    def item(self, keys: Keys) -> Item:
        holder, value = self.at(keys[:-1]), self.at(keys)
        (start, end), extent = self._spans(holder)[keys[-1]], self._extent(holder, keys[-1])
        if value.flow:
            flow = self._dedented(*self._span(value), value.start[1])
            comments = self._comments_in(*extent, outside=(self._span(value)[0], end))
        else:
            flow, comments = self._as_flow(value), self._comments_in(*extent)
        block = (
            "\n".join([*comments, "- " + flow.replace("\n", "\n  ")])
            if holder.flow
            else self._dedented(*extent, self._column(start)).removesuffix("\n")
        )
        return Item(value.plain(), block, flow, comments)

    def insert(self, keys: Keys, index: int, item: Item) -> Self:
        """Add to the list at `keys`, making it if there is none."""

        def change(data: dict[str, Any]) -> None:
            data[keys[-1]] = data.get(keys[-1]) or []
            data[keys[-1]].insert(index, item.data)

        return self._checked(keys, lambda: self._insert(keys, index, item), change)

    def _checked(self, keys: Keys, edit: Callable[[], Self], change: Callable[[Any], Any]) -> Self:
        expected = self.parsed[0].plain()
        change(reduce(getitem, keys[:-1], expected))
        with suppress(EngineError, ValueError):  # a lost anchor; a key that << brings
            edited = edit()
            if edited.parsed[0].plain() == expected and not edited.parsed[1]:
                return edited
        raise EngineError(
            f"{self.path}:{self.at(keys[:-1]).line}: this cannot be edited without changing more, "
            "as when a YAML anchor shares it; change it in the file"
        )

    def _put(self, keys: Keys, source: str, comments: list[str] | None = None) -> Self:
        holder, comments = self.at(keys[:-1]), comments or []
        spans, names = self._spans(holder), _own_keys(holder)
        if keys[-1] in names:
            key, old = holder.keys[keys[-1]], holder.content[keys[-1]]
            start, end = self._span(old)
            if old.line != key.line or old.empty or not source:
                start, source = self._span(key)[1], f": {source}".rstrip()
            return self._splice(start, end, source, self._comments_in(start, end) + comments)
        pair = f"{_yaml(keys[-1])}: {source}".rstrip()
        if not spans:
            inside = self._span(holder)[1] - 1
            return self._splice(inside, inside, pair, comments)
        # A nested list reads best as the last key, and a line after a block scalar can change it.
        plain = [
            span
            for span, name, value in zip(spans, names, holder.parts[1::2], strict=True)
            if name != "children" and not self.text.startswith(("|", ">"), self._span(value)[0])
        ]
        start, end = spans[-1] if keys[-1] == "children" or not plain else plain[-1]
        if holder.flow:
            return self._splice(end, end, f", {pair}", comments)
        return self._add_lines(self._line(end)[1], pair, self._column(start))

    def _insert(self, keys: Keys, index: int, item: Item) -> Self:
        holder = self.at(keys[:-1])
        items = holder.content.get(keys[-1], _NOTHING)
        if not items.content and holder.flow:
            return self._put(keys, f"[{self._indented(item.flow, holder.start[1])}]", item.comments)
        if items is not _NOTHING and items.empty:
            key = holder.keys[keys[-1]]
            return self._add_lines(self._line(self._span(key)[1])[1], item.block, key.start[1] + 2)
        if not items.content:
            return self._put(keys, "").insert(keys, 0, item)
        near, after = min(index, len(items.content) - 1), index >= len(items.content)
        start, end = self._spans(items)[near]
        column, at = self._column(start), self._extent(items, near)[after]
        if not items.flow:
            return self._add_lines(at, item.block, column)
        if self._has_own_lines(start, end):
            edited = self._add_lines(at, "\n".join([*item.comments, f"{item.flow},"]), column)
            comma = "," * (after and "," not in self._code[end:at])
            return replace(self, text=edited.text[:end] + comma + edited.text[end:])
        flow, at = self._indented(item.flow, column), end if after else start
        return self._splice(at, at, f", {flow}" if after else f"{flow}, ", item.comments)

    def _as_flow(self, value: Value) -> str:
        source, parts = self.text[slice(*self._span(value))], map(self._as_flow, value.parts)
        if re.fullmatch(r"[\w./<*-]+", source):  # a word, a number, an alias or <<
            return source
        if isinstance(value.content, dict):
            return "{" + ", ".join(f"{key}: {next(parts)}" for key in parts) + "}"
        return f"[{', '.join(parts)}]" if isinstance(value.content, list) else _yaml(value.content)

    # Writing

    def _splice(self, start: int, end: int, new: str, comments: list[str] | None = None) -> Self:
        """Replace a stretch of text, and put comments above its first line."""
        first = self._line(start)[0]
        for begins, ends in reversed(self._tokens if comments else []):
            if begins < first < ends:  # the line starts inside a long string
                first = self._line(begins)[0]
        line = self.text[first : self._line(first)[1]]
        indent = line[: len(line) - len(line.lstrip(" "))]
        above = "".join(indent + comment + self._newline for comment in comments or ())
        text = self.text[:first] + above + self.text[first:start] + new + self.text[end:]
        return replace(self, text=text)

    def _add_lines(self, at: int, lines: str, column: int) -> Self:
        new = " " * column + self._indented(lines, column)
        unended = self.text[at - 1] not in _BREAKS
        return self._splice(at, at, self._newline + new if unended else new + self._newline)

    def _indented(self, lines: str, column: int) -> str:
        return re.sub("\n(?!\n)", "\n" + " " * column, lines).replace("\n", self._newline)

    def _dedented(self, start: int, end: int, column: int) -> str:
        return re.sub(f"(?m)^ {{0,{column}}}", "", re.sub("\r\n?", "\n", self.text[start:end]))

    @cached_property
    def _newline(self) -> str:
        found = re.search("\r\n?|\n", self.text)
        return found[0] if found else "\n"

    # Places in the text

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(map(len, _LINE.findall(self.text)))]

    @cached_property
    def _tokens(self) -> list[tuple[int, int]]:
        spans, starts = [], self._line_starts
        tokens: Any = yaml.scan(self.text, PARSER)
        for token in tokens:
            start, end = (starts[at.line] + at.column for at in (token.start_mark, token.end_mark))
            block = getattr(token, "style", None) in ("|", ">")  # its first line may have a comment
            spans.append((self._line(start)[1] - 1 if block else start, end))
        return spans

    @cached_property
    def _comments(self) -> list[re.Match[str]]:
        """They are all that lies between YAML's tokens."""
        gaps = pairwise([(0, 0), *self._tokens])
        return [each for (_, a), (b, _) in gaps for each in _COMMENT.finditer(self.text, a, b)]

    @cached_property
    def _code(self) -> str:
        """The text with spaces for its comments."""
        letters = list(self.text)
        for comment in self._comments:
            letters[comment.start() : comment.end()] = " " * len(comment[0])
        return "".join(letters)

    def _comments_in(self, start: int, end: int, outside: tuple[int, int] = (0, 0)) -> list[str]:
        within = (each for each in self._comments if start <= each.start() < end)
        return [each[0] for each in within if not outside[0] <= each.start() < outside[1]]

    def _line(self, offset: int) -> tuple[int, int]:
        """Where this line starts, and where the next does."""
        number = bisect_right(self._line_starts, min(offset, len(self.text) - 1))
        return self._line_starts[number - 1], self._line_starts[number]

    def _column(self, offset: int) -> int:
        return offset - self._line(offset)[0]

    def _span(self, value: Value) -> tuple[int, int]:
        start, end = (self._line_starts[line] + column for line, column in (value.start, value.end))
        while self._code[end - 1].isspace():  # a block scalar takes in the lines after it
            end -= 1
        return start, end

    def _spans(self, holder: Value) -> list[tuple[int, int]]:
        """Each key with its value, or each item with its dash."""
        spans = [self._span(part) for part in holder.parts]
        if isinstance(holder.content, dict):
            return [(key[0], item[1]) for key, item in zip(spans[::2], spans[1::2], strict=True)]
        return spans if holder.flow else [(self._code.rindex("-", 0, a), b) for a, b in spans]

    def _has_own_lines(self, start: int, end: int) -> bool:
        before, last = self._code[self._line(start)[0] : start], self._line(end)[1]
        after = self._code[end:last].strip()
        return not before.strip() and after in ("", ",") and self._code[last:].lstrip()[:1] != ","

    def _extent(self, holder: Value, index: int) -> tuple[int, int]:
        """What goes when a key or an item does: its lines and their comments, or its comma."""
        spans = self._spans(holder)
        start, end = spans[index]
        if not self._has_own_lines(start, end):
            if index + 1 < len(spans):
                return start, spans[index + 1][0]
            if index:
                return spans[index - 1][1], end
            return start, self._span(holder)[1] - 1 if holder.flow else end
        column, first, last = self._column(start), self._line(start)[0], self._line(end)[1]
        if isinstance(holder.content, list):
            while self._comment_column(first - 1) == column:
                first = self._line(first - 1)[0]
            while last < len(self.text) and self._comment_column(last) > column:
                last = self._line(last)[1]
        return first, last

    def _comment_column(self, offset: int) -> int:
        """Where the comment starts, if this line holds nothing else. Otherwise -1."""
        start, end = self._line(offset)
        return self.text[start:end].find("#") if self._code[start:end].isspace() else -1


_NOTHING = Value(None, (0, 0))


def _own_keys(mapping: Value) -> list[str]:
    return [key.content for key in mapping.parts[::2]]


def _yaml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and _WORD.fullmatch(value):
        kind = yaml.resolver.Resolver().resolve(yaml.ScalarNode, value, (True, False))
        if kind.endswith(":str") and value != "...":
            return value
    # JSON would write a pair of surrogates for an emoji, and YAML refuses those.
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in quoted)


def _as_read(value: Any) -> Any:
    return parse(f"[{_yaml(value)}]", "", []).plain()[0]
