"""What the declarations of node types say, as a JSON Schema and as Markdown."""

import inspect
import json
import types
import typing
from pathlib import Path
from typing import Any

from engine.document.loader import VERSION
from engine.document.registry import node_type, type_names
from engine.tree.color import Color
from engine.tree.node import Node
from engine.tree.properties import Property
from engine.tree.signals import Signal


def summary(kind: type[Node]) -> str:
    return " ".join(inspect.cleandoc(kind.__doc__ or "").split("\n\n")[0].split())


def own_properties(kind: type[Node]) -> list[Property]:
    """Those that every node has are listed under Node alone."""
    return [
        prop
        for name, prop in kind.node_exports.items()
        if kind is Node or name not in Node.node_exports
    ]


def signal_names(kind: type[Node]) -> list[str]:
    return [name for name, _ in inspect.getmembers(kind, lambda member: isinstance(member, Signal))]


def describe_type(prop: Property) -> str:
    if prop.choices:
        return ", ".join(prop.choices)
    text = "node path" if prop.is_link else _type_name(prop.kind)
    if prop.is_texture:
        return text.replace("file", "texture")
    if prop.min is not None and prop.max is not None and prop.max < 1e9:
        return f"{text}, {prop.min:g} to {prop.max:g}"
    if prop.min is not None:
        return f"{text}, from {prop.min:g}"
    return text if prop.max is None else f"{text}, up to {prop.max:g}"


def _type_name(kind: Any) -> str:
    parts = typing.get_args(kind)
    if typing.get_origin(kind) is tuple:
        return f"{len(parts)} {_type_name(parts[0])}s"
    if typing.get_origin(kind) is list:
        return f"list of {_type_name(parts[0])}s"
    if isinstance(kind, types.UnionType):
        return " or ".join(map(_type_name, parts))
    if typing.get_origin(kind) is dict:
        return f"mapping to {_type_name(parts[1])}"
    names = {float: "number", int: "integer", bool: "true or false", str: "text"}
    return (names | {Path: "file", Color: "colour"}).get(kind, getattr(kind, "__name__", str(kind)))


def describe_default(prop: Property) -> str:
    return json.dumps(prop.default, default=str).replace('"', "") or '""'


def markdown() -> str:
    lines = [
        "# Node reference",
        "",
        "Made by `engine nodes --markdown`. Every node has `Node`'s properties.",
    ]
    for name in type_names():
        kind = node_type(name)
        lines += ["", f"## {name}", "", summary(kind), ""]
        lines += ["| Property | Type | Default | |", "|---|---|---|---|"]
        for prop in own_properties(kind):
            cells = f"`{prop.name}`", describe_type(prop), f"`{describe_default(prop)}`", prop.doc
            lines.append(f"| {' | '.join(cells)} |")
        if signals := signal_names(kind):
            lines += ["", f"Signals: {', '.join(f'`{signal}`' for signal in signals)}."]
    return "\n".join(lines)


def _property_schema(prop: Property) -> dict[str, Any]:
    bounds = {"minimum": prop.min, "maximum": prop.max}
    schema = prop.adapter.json_schema() | {key: n for key, n in bounds.items() if n is not None}
    default = json.loads(json.dumps(prop.default, default=str))
    return schema | {"default": default, "description": prop.doc}


def json_schema() -> dict[str, Any]:
    text = {"type": "string"}
    common = {
        "name": text,
        "type": {
            "anyOf": [{"enum": type_names()}, text],
            "description": "A type, or a class in `script`.",
        },
        "script": text | {"description": "A Python file beside the scene."},
        "scene": text | {"description": "A scene to instance here."},
        "overrides": {"type": "object", "description": "NODE.PROPERTY: value, for nodes below."},
        "groups": {"anyOf": [text, {"type": "array", "items": text}]},
        "children": {"type": ["array", "null"], "items": {"$ref": "#/definitions/node"}},
    } | {prop.name: _property_schema(prop) for prop in own_properties(Node)}
    cases = []
    for name in type_names()[1:]:
        kind = node_type(name)
        own = {prop.name: _property_schema(prop) for prop in own_properties(kind)}
        # A node that overrides this hook may declare properties of its own.
        is_open = kind.property_changed is not Node.property_changed
        condition = {"properties": {"type": {"const": name}}, "required": ["type"]}
        allowed = {"properties": dict.fromkeys(common, True) | own, "additionalProperties": is_open}
        cases.append({"if": condition, "then": allowed | {"description": summary(kind)}})
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Facestage scene",
        "type": "object",
        "required": ["version", "root"],
        "additionalProperties": False,
        "properties": {"version": {"const": VERSION}, "root": {"$ref": "#/definitions/node"}},
        "definitions": {"node": {"type": "object", "properties": common, "allOf": cases}},
    }
