"""A shader's uniforms as properties, read from its text so that no GL is needed."""

import re
from collections.abc import Iterator
from pathlib import Path
from types import GenericAlias
from typing import Any

from engine import Color, EngineError, Property, TextureSource, read_text, shader_path

_BLOCK_COMMENT = re.compile(r"//[^\n]*|(/\*.*?\*/)", re.DOTALL)
_DECLARATION = re.compile(
    r"//[^\n]*|\buniform\s+(?:(?:high|medium|low)p\s+)?(\w+)\s+([^;{]{1,500});[ \t]*(?://([^\n]*))?"
)
_VARIABLE = re.compile(r"\s*(\w+)\s*(?:=\s*(?:[biu]?vec[234]\s*\((.*)\)|(.*?)))?\s*", re.DOTALL)
_TOP_LEVEL_COMMA = re.compile(r",(?![^(]*\))")
_BOUND = re.compile(r"\b(min|max)\s*=\s*(-?[\d.]+(?:e-?\d+)?),?")
_COLOR_WORD = re.compile(r"colou?r|tint", re.IGNORECASE)
_TYPES: dict[str, tuple[type, int]] = {
    "float": (float, 1),
    "int": (int, 1),
    "uint": (int, 1),
    "bool": (bool, 1),
    **{f"vec{count}": (float, count) for count in (2, 3, 4)},
    **{f"ivec{count}": (int, count) for count in (2, 3, 4)},
}


def uniform_properties(files: list[Path]) -> Iterator[tuple[Property, int]]:
    """Each property, and how many numbers its uniform takes. Upper-case names are the engine's."""
    bundled = shader_path("engine/")
    for file in (file for file in files if bundled not in file.parents):
        text = _BLOCK_COMMENT.sub(
            lambda m: "\n" * m[1].count("\n") if m[1] else m[0],
            "\n".join(read_text(file).splitlines()),
        )
        for found in _DECLARATION.finditer(text):
            if found[1] != "sampler2D" and found[1] not in _TYPES:
                continue
            for part in _TOP_LEVEL_COMMA.split(found[2]):
                variable = _VARIABLE.fullmatch(part)
                if variable is None or variable[1].isupper() or variable[1].endswith("_shape"):
                    continue
                try:
                    yield _describe(
                        found[1], variable[1], variable[2] or variable[3], found[3] or ""
                    )
                except ValueError:
                    line = text.count("\n", 0, found.start()) + 1
                    raise EngineError(
                        f"{file}:{line}: give '{variable[1]}' plain numbers as default and range"
                    ) from None


def _describe(kind: str, name: str, initial: str | None, comment: str) -> tuple[Property, int]:
    bounds: dict[str, Any] = {key: float(value) for key, value in _BOUND.findall(comment)}
    doc = _BOUND.sub("", comment).strip()
    if kind == "sampler2D":
        return Property(None, doc=doc, name=name, declared=TextureSource | None), 0
    element, count = _TYPES[kind]
    words = [word.strip() for word in (initial or "0").split(",")]
    numbers = [element(float({"true": "1", "false": "0"}.get(w, w).rstrip("fFuU"))) for w in words]
    numbers *= count if len(numbers) == 1 else 1
    if len(numbers) != count:
        raise ValueError
    if (
        kind in ("vec3", "vec4")
        and _COLOR_WORD.search(name + doc)
        and all(0 <= n <= 1 for n in numbers)
    ):
        return Property(Color(*numbers), doc=doc, name=name, declared=Color), count
    declared = element if count == 1 else GenericAlias(tuple, (element,) * count)
    default = numbers[0] if count == 1 else tuple(numbers)
    return Property(default, doc=doc, name=name, declared=declared, **bounds), count
