"""Positions and sizes: pyglet's vector, where it differs from a tuple only by doing arithmetic."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from pydantic_core import core_schema
from pyglet import math

__all__ = ["Vec2"]

if TYPE_CHECKING:
    from pyglet.math import Vec2
else:

    class Vec2(math.Vec2):
        """pyglet's own is false at the origin, sorts by length, and takes an array for a pair."""

        __slots__ = ()
        __lt__ = tuple.__lt__

        def __bool__(self) -> bool:
            return True

        @classmethod
        def __get_pydantic_core_schema__(cls, _: object, handler: Any) -> core_schema.CoreSchema:
            pair = handler.generate_schema(tuple[float, float])
            return core_schema.no_info_after_validator_function(cls._make, pair)


def _giving_ours(method: Callable[..., Any], operator: bool) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: Any, **named: Any) -> Any:
        other = arguments[-1] if operator else None
        if isinstance(other, np.ndarray) or (isinstance(other, tuple | list) and len(other) != 2):
            return NotImplemented
        return tuple.__new__(Vec2, method(*arguments, **named))

    return call


for _name, _member in vars(math.Vec2).items():
    _method = getattr(math.Vec2, _name)
    if callable(_method) and getattr(_method, "__annotations__", {}).get("return") == "Vec2":
        _ours = _giving_ours(_method, _name.startswith("__"))
        setattr(Vec2, _name, staticmethod(_ours) if isinstance(_member, staticmethod) else _ours)
for _kind in (yaml.representer.SafeRepresenter, yaml.representer.Representer):
    _kind.add_representer(Vec2, _kind.represent_list)
