"""Exported properties. One declaration drives validation, --set, the inspector and the docs."""

import inspect
import sys
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError

from engine.errors import EngineError, redact, suggest
from engine.files import ASSETS
from engine.flow.animations import SpriteSheet
from engine.gpu.resource import beside_owner
from engine.vector import Vec2


class PropertyError(EngineError, ValueError):
    pass


@dataclass(eq=False)
class Property:
    """Only writes go through this descriptor, so reading a property costs no more than usual."""

    default: Any
    min: float | None = None
    max: float | None = None
    doc: str = ""
    restart: bool = False
    resolve: Callable[[Any, Path], Any] | None = None
    name: str = ""
    declared: Any = None
    """The type, where no class annotation gives it."""
    owner: type | None = None

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner, self.name = owner, name

    def __set__(self, node: Any, value: Any) -> None:
        node.set(self.name, value)

    @cached_property
    def annotation(self) -> Any:
        for base in self.owner.__mro__ if self.owner else ():
            if written := inspect.get_annotations(base).get(self.name):
                holder = types.SimpleNamespace(__annotations__={self.name: written})
                names = vars(sys.modules[base.__module__])
                try:
                    return typing.get_type_hints(holder, names, include_extras=True)[self.name]
                except NameError as error:
                    raise PropertyError(f"the type of '{self.name}' is unknown: {error}") from None
        return self.declared or type(self.default)

    @cached_property
    def _alternatives(self) -> tuple[Any, ...]:
        union = typing.get_origin(self.annotation) in (typing.Union, types.UnionType)
        return typing.get_args(self.annotation) if union else (self.annotation,)

    @property
    def optional(self) -> bool:
        return types.NoneType in self._alternatives

    @cached_property
    def kind(self) -> Any:
        """The type, leaving out `| None`. A texture counts as a file, and a Vec2 as a pair."""
        if self.is_texture:
            return list[Path] if typing.get_origin(self.annotation) is list else Path
        others = [kind for kind in self._alternatives if kind is not types.NoneType]
        if others == [Vec2]:
            return tuple[float, float]
        return others[0] if len(others) == 1 else self.annotation

    @cached_property
    def choices(self) -> dict[str, Any]:
        """The values of a Literal or an Enum, by how they are written."""
        if isinstance(self.kind, EnumType):
            return {str(member.value): member for member in list[Enum](self.kind)}
        literal = typing.get_origin(self.kind) is Literal
        return {str(choice): choice for choice in typing.get_args(self.kind) if literal}

    @cached_property
    def is_link(self) -> bool:
        """Whether it holds another node, which a scene file names by its path."""
        return isinstance(self.kind, type) and hasattr(self.kind, "get_node")

    @cached_property
    def is_texture(self) -> bool:
        """Whether it holds a `TextureSource`, or a list of them."""
        parts = typing.get_args(self.annotation)
        listed = typing.get_origin(self.annotation) is list
        return SpriteSheet in (typing.get_args(parts[0]) if listed and parts else parts)

    @property
    def adapter(self) -> TypeAdapter[Any]:
        try:
            written = (self.kind | None) if self.is_texture else self.annotation
            return _adapter(str | None if self.is_link else written)
        except (PydanticUserError, TypeError):
            raise PropertyError(f"'{self.name}' has a type that cannot be exported") from None

    @cached_property
    def constant_default(self) -> Any:
        """The default, if it is a tuple of numbers, which all nodes can share. Otherwise None."""
        if self.resolve or not isinstance(self.default, tuple):
            return None
        numbers = all(isinstance(each, int | float) for each in self.default)
        value = self.validate(self.default, None) if numbers else None
        return value if isinstance(value, tuple) else None

    def validate(self, value: Any, folder: Path | None) -> Any:
        """The value as the declared type. Relative paths start at `folder`, or at the script."""
        try:
            return self._convert(value, folder)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ").replace("Input", "it")
            reason = reason.partition(", unable")[0]
            if self.is_texture and first["loc"]:
                reason = f"{first['loc'][0]}: {reason}"
        except (ValueError, EngineError) as error:
            reason = str(error)
        shown = redact(repr(value)[:200])
        raise PropertyError(f"{self.name} cannot be {shown}: {reason}")

    def _convert(self, value: Any, folder: Path | None) -> Any:
        if self.is_link and isinstance(value, self.kind):
            return value
        if self.is_texture and not (value is None and self.optional):
            if self.kind is Path:
                return _texture_source(value, folder or beside_owner(""))
            if not isinstance(value, list | tuple):
                raise ValueError("it should be a valid list")
            return [_texture_source(item, folder or beside_owner("")) for item in value]
        if self.choices and not (value is None and self.optional):
            if (text := str(getattr(value, "value", value))) not in self.choices:
                raise ValueError(f"not one of the choices{suggest(text, self.choices)}")
            return self.choices[text]
        if isinstance(value, Path) and self.kind is str:
            value = str(value)
        value = self.adapter.validate_python(value)
        for number in value if isinstance(value, tuple | list) else (value,):
            if self.min is not None and isinstance(number, int | float) and number < self.min:
                raise ValueError(f"the least allowed is {self.min:g}")
            if self.max is not None and isinstance(number, int | float) and number > self.max:
                raise ValueError(f"the most allowed is {self.max:g}")
        if not self.resolve and not isinstance(value, Path | list):
            return value
        folder = folder or beside_owner("")
        if self.resolve and value is not None:
            return self.resolve(value, folder)
        if isinstance(value, list):
            return [find_file(item, folder) if isinstance(item, Path) else item for item in value]
        return find_file(value, folder) if isinstance(value, Path) else value


def _texture_source(value: Any, folder: Path) -> Any:
    """Text that has no extension, and is not a file, is a node's path."""
    if hasattr(value, "get_node"):
        return value
    if isinstance(value, dict | SpriteSheet):
        sheet = SpriteSheet.model_validate(value)
        sheet.cells()
        return sheet.model_copy(update={"file": find_file(sheet.file, folder)})
    if not isinstance(value, str | Path) or not value:
        raise ValueError("it should be a file, a sprite sheet or a node's path")
    try:
        return find_file(value, folder)
    except PropertyError:
        if isinstance(value, Path) or (Path(value).suffix and not value.startswith("%")):
            raise
    return value


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    try:
        return TypeAdapter(annotation, config=ConfigDict(allow_inf_nan=False))
    except PydanticUserError:
        return TypeAdapter(annotation)  # models and dataclasses bring their own configuration


def find_file(name: str | Path, folder: Path, others: typing.Iterable[str] = ()) -> Path:
    """A file that must exist, from `folder` or else from the bundled art."""
    written = Path(str(name).replace("\\", "/"))
    try:
        written = written.expanduser()
        for place in (folder / name, folder / written, ASSETS / written):
            if place.is_file():
                return place.absolute()
        missing = folder / written
        siblings = [path.name for path in missing.parent.glob("*") if path.is_file()]
    except (OSError, RuntimeError) as error:
        raise PropertyError(f"not a usable file name ({error.__class__.__name__})") from None
    raise PropertyError(f"there is no file {missing}{suggest(missing.name, [*others, *siblings])}")


def export(
    default: Any,
    *,
    min: float | None = None,
    max: float | None = None,
    doc: str = "",
    restart: bool = False,
    resolve: Callable[[Any, Path], Any] | None = None,
) -> Any:
    """Declare a property that scenes, --set and the inspector can set. Its annotation is its type.

    With `restart`, a change destroys the node and starts it again. `resolve(value, folder)`
    replaces the check that a path exists, and may raise ValueError.
    """
    return Property(default, min, max, doc, restart, resolve)
