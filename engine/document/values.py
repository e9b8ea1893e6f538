"""YAML as plain text, lists and mappings that know their place in the file.

Scalars stay text until a property's type gives them meaning, so `no`, `1e-1` and `007` never
surprise, and no tag can make an object.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from engine import limits
from engine.errors import EngineError

PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")


@dataclass(eq=False, slots=True)
class Value:
    content: Any
    """Text, None, a list of values, or a dict from text to values."""
    start: tuple[int, int]
    """Line and column, from 0."""
    end: tuple[int, int] = (0, 0)
    keys: dict[str, "Value"] = field(default_factory=dict)
    flow: bool = False
    weight: int = 1
    depth: int = 0
    parts: Sequence["Value"] = ()
    """As they are written here: a list's items, or a mapping's keys and values in turn."""

    @property
    def line(self) -> int:
        return self.start[0] + 1

    @property
    def empty(self) -> bool:
        return self.content is None and self.start == self.end

    def plain(self) -> Any:
        if isinstance(self.content, dict):
            return {key: value.plain() for key, value in self.content.items()}
        if isinstance(self.content, list):
            return [value.plain() for value in self.content]
        return self.content


def parse(text: str, path: Path | str, problems: list[str]) -> Value:
    """Duplicate keys are added to `problems`; what stops the parse is raised."""
    try:
        return _build(text, path, problems)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cause = str(error.problem)
        if any("\t" in near for near in text.split("\n")[line : line + 1]):
            cause = "YAML does not allow tabs here; indent with spaces"
        elif any("\xa0" in near for near in text.split("\n")[max(line - 1, 0) : line + 1]):
            cause = "a no-break space, as pasted from a web page; type an ordinary one"
        elif "escape" in cause or "hexdecimal" in cause:
            cause = "a backslash in double quotes is an escape; use / or single quotes in a path"
        elif "cannot start any token" in cause:
            cause = "a value that starts with %, @ or ` needs quotes"
        elif error.context and error.context_mark:
            cause += f" ({error.context} from line {error.context_mark.line + 1})"
        raise EngineError(f"{path}:{line + 1}: {cause}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise EngineError(f"{path}:{line}: a control character; save the file as UTF-8") from None


def _build(text: str, path: Path | str, problems: list[str]) -> Value:
    top = Value([], (0, 0))
    open_values: list[tuple[Value, list[Value], str | None]] = [(top, top.content, None)]
    anchors: dict[str, Value] = {}
    total = 0
    for event in yaml.parse(text, PARSER):
        assert event.start_mark and event.end_mark
        start = (event.start_mark.line, event.start_mark.column)
        end = (event.end_mark.line, event.end_mark.column)
        if isinstance(event, yaml.ScalarEvent):
            null = not event.style and event.value in _NULLS
            value, anchor = Value(None if null else event.value, start, end), event.anchor
        elif isinstance(event, yaml.CollectionStartEvent):
            content: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            value, anchor = Value(content, start, flow=bool(event.flow_style)), event.anchor
        elif isinstance(event, yaml.CollectionEndEvent):
            value, items, anchor = open_values.pop()
            _close(value, items, end, path, problems)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise EngineError(f"{path}:{start[0] + 1}: *{event.anchor} names nothing before it")
            value, anchor = replace(anchors[event.anchor], start=start, end=end), None
        else:
            continue
        if getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            raise EngineError(f"{path}:{start[0] + 1}: scene files have no YAML tags")
        total += value.weight if isinstance(event, yaml.AliasEvent) else 1
        if total > limits.YAML_VALUES:
            limit = f"{limits.YAML_VALUES:,} values, with aliases expanded"
            raise EngineError(f"{path}:{start[0] + 1}: past the limit of {limit}")
        if len(open_values) + value.depth > limits.YAML_DEPTH:
            raise EngineError(
                f"{path}:{start[0] + 1}: nested past the limit of {limits.YAML_DEPTH}"
            )
        if isinstance(event, yaml.CollectionStartEvent):
            open_values.append((value, [], anchor))
            continue
        if anchor:
            anchors[anchor] = value
        open_values[-1][1].append(value)
    documents = [value for value in top.content if not value.empty]
    if len(documents) > 1:
        raise EngineError(f"{path}:{documents[1].line}: a second document; a file holds only one")
    return documents[0] if documents else Value(None, (0, 0))


def _close(
    value: Value, items: list[Value], end: tuple[int, int], path: Path | str, problems: list[str]
) -> None:
    value.end = end if value.flow or not items else items[-1].end
    value.parts = items
    value.weight += sum(item.weight for item in items)
    value.depth = 1 + max((item.depth for item in items), default=0)
    if isinstance(value.content, list):
        value.content = items
        return
    merged: list[Value] = []
    for key, item in zip(items[::2], items[1::2], strict=True):
        if not isinstance(key.content, str):
            problems.append(f"{path}:{key.line}: a key must be plain text")
        elif key.content == "<<":
            merged += item.content if isinstance(item.content, list) else [item]
        elif key.content in value.keys:
            first = value.keys[key.content].line
            problems.append(f"{path}:{key.line}: '{key.content}' is already set on line {first}")
        else:
            value.keys[key.content], value.content[key.content] = key, item
    for base in merged:
        if not isinstance(base.content, dict):
            problems.append(f"{path}:{base.line}: << takes a mapping")
            continue
        for name in [name for name in base.content if name not in value.content]:
            value.keys[name], value.content[name] = base.keys[name], base.content[name]
