from typing import Any, NamedTuple

from pydantic_core import core_schema


class Color(NamedTuple):
    """Red, green, blue and opacity, each from 0 to 1."""

    r: float
    g: float
    b: float
    a: float = 1.0

    @classmethod
    def parse(cls, value: Any) -> "Color":
        """From "#rrggbb", "#rrggbbaa", a CSS name, or three or four numbers."""
        try:
            if isinstance(value, str):
                from PIL import ImageColor

                value = [channel / 255 for channel in ImageColor.getrgb(value)]
            color = cls(*map(float, value))
            if all(0 <= channel <= 1 for channel in color):
                return color
        except (TypeError, ValueError):
            pass
        raise ValueError('a colour is "#rrggbb", a name such as red, or [r, g, b] from 0 to 1')

    @property
    def hex(self) -> str:
        return "#" + bytes(round(255 * channel) for channel in self[: 3 + (self.a < 1)]).hex()

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(cls.parse)

    @classmethod
    def __get_pydantic_json_schema__(cls, *_: object) -> dict[str, Any]:
        channel = {"type": "number", "minimum": 0, "maximum": 1}
        numbers = {"type": "array", "items": channel, "minItems": 3, "maxItems": 4}
        return {"anyOf": [{"type": "string"}, numbers]}
