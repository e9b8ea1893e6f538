"""A widget for each kind of exported property."""

import json
import typing
from pathlib import Path
from typing import Any

from imgui_bundle import imgui
from pydantic_core import to_jsonable_python

from engine.errors import redact
from engine.files import ASSETS
from engine.scene.color import Color
from engine.scene.properties import Property

_LONGEST_SLIDER = 100_000
_MOST_FILES = 200


class Typed(str):
    """Text that the user typed, which is yet to be read as the property's type."""

    __slots__ = ()


def edit(prop: Property, value: Any, folder: Path) -> Any:
    """Show a value, and return it as the user left it."""
    imgui.set_next_item_width(-1)
    parts = typing.get_args(prop.kind) if typing.get_origin(prop.kind) is tuple else ()
    if prop.choices:
        return _choice("##value", value, {str(choice): choice for choice in prop.choices})
    if prop.kind is Path:
        return _file(value, folder, prop.optional)
    if value is None:
        return _text(value)
    if prop.kind is bool:
        return imgui.checkbox("##value", value)[1]
    if prop.kind is Color:
        changed, channels = imgui.color_edit4(
            "##value", list(value), imgui.ColorEditFlags_.display_hex
        )
        return Color(*channels) if changed else value
    if prop.kind in (int, float):
        return _number(prop, value)
    if 2 <= len(parts) <= 4 and set(parts) <= {int, float}:
        return _numbers(prop, value)
    return _text(value)


def _choice(label: str, value: Any, options: dict[str, Any], shown: str | None = None) -> Any:
    if imgui.begin_combo(label, str(value) if shown is None else shown):
        for text, option in options.items():
            if imgui.selectable(text, option == value)[0]:
                value = option
        imgui.end_combo()
    return value


def _number(prop: Property, value: float) -> float:
    low, high, whole = prop.min, prop.max, prop.kind is int
    if low is None or high is None or high - low > _LONGEST_SLIDER:
        return _drag("##value", prop, value, whole)
    clamp = imgui.SliderFlags_.always_clamp
    if whole:
        changed, moved = imgui.slider_int("##value", int(value), int(low), int(high), flags=clamp)
        return moved if changed else value
    changed, slid = imgui.slider_float("##value", value, low, high, "%.3f", clamp)
    return _within(prop, round(slid, 4)) if changed else value


def _drag(label: str, prop: Property, value: float, whole: bool) -> float:
    speed = max(abs(value) * 0.005, 0.2 if whole else 0.01)
    changed, moved = imgui.drag_float(label, value, speed, format="%.0f" if whole else "%.3f")
    if not changed:
        return value
    return round(_within(prop, moved)) if whole else _within(prop, round(moved, 4))


def _within(prop: Property, value: float) -> float:
    value = value if prop.min is None else max(value, prop.min)
    return value if prop.max is None else min(value, prop.max)


def _numbers(prop: Property, values: tuple[float, ...]) -> tuple[float, ...]:
    gap = imgui.get_style().item_inner_spacing.x
    width = (imgui.get_content_region_avail().x - gap * (len(values) - 1)) / len(values)
    edited = []
    for number, (value, kind) in enumerate(zip(values, typing.get_args(prop.kind), strict=True)):
        if number:
            imgui.same_line(0, gap)
        imgui.set_next_item_width(width)
        edited.append(_drag(f"##{number}", prop, value, kind is int))
    return tuple(edited)


def _file(value: Path | None, folder: Path, optional: bool) -> Any:
    """The files like this one, beside it and beside the scene, and a field for others."""
    if not imgui.begin_combo("##value", value.name if value else "none"):
        return value
    imgui.set_next_item_width(-1)
    entered, typed = imgui.input_text_with_hint(
        "##path", "a path", "", imgui.InputTextFlags_.enter_returns_true
    )
    chosen: Any = Typed(typed) if entered else value
    if optional and imgui.selectable("none", value is None)[0]:
        chosen = None
    pattern = f"*{value.suffix}" if value else "*.*"
    for place in dict.fromkeys([folder.absolute(), value.parent if value else ASSETS, ASSETS]):
        for file in sorted(place.glob(pattern))[:_MOST_FILES]:
            if imgui.selectable(f"{file.name}##{place}", file == value)[0]:
                chosen = file
    if entered:
        imgui.close_current_popup()
    imgui.end_combo()
    return chosen


def _text(value: Any) -> Any:
    if value is None or isinstance(value, str):
        text = value or ""
    else:
        text = json.dumps(to_jsonable_python(value), ensure_ascii=False).replace(f"{ASSETS}/", "")
    flags = imgui.InputTextFlags_.enter_returns_true | imgui.InputTextFlags_.auto_select_all
    shown = redact(text)
    entered, typed = imgui.input_text_with_hint("##value", "none", shown, flags)
    return Typed(typed) if entered and typed != shown else value
