"""A widget for each kind of exported property."""

import json
import math
import typing
from pathlib import Path
from typing import Any

from imgui_bundle import imgui
from pydantic_core import to_jsonable_python

from engine.errors import redact
from engine.files import ASSETS
from engine.tree.color import Color
from engine.tree.properties import Property

_LONGEST_SLIDER = 100_000
_LARGEST_DRAGGED = 10**7  # Dear ImGui works in 32 bits
_MOST_FILES = 200
_typing: dict[int, str] = {}


class Typed(str):
    """Text that the user typed, which is yet to be read as the property's type."""

    __slots__ = ()


def edit(prop: Property, value: Any, folder: Path) -> Any:
    """Show a value, and return it as the user left it."""
    imgui.set_next_item_width(-1)
    parts = typing.get_args(prop.kind) if typing.get_origin(prop.kind) is tuple else ()
    if prop.choices:
        return _choice(value, prop.choices)
    if prop.kind is Path and isinstance(value, Path | None):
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
    numbers = value if isinstance(value, tuple) else (value,)
    if any(isinstance(n, int | float) and abs(n) > _LARGEST_DRAGGED for n in numbers):
        return _text(value)
    if prop.kind in (int, float):
        return _number(prop, value)
    if 2 <= len(parts) <= 4 and set(parts) <= {int, float}:
        return _numbers(prop, value)
    return _text(value)


def _choice(value: Any, options: dict[str, Any]) -> Any:
    if imgui.begin_combo("##value", str(getattr(value, "value", value))):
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
    if whole:
        changed, count = imgui.drag_int(label, int(value), speed)
        return round(_within(prop, count)) if changed else value
    changed, moved = imgui.drag_float(label, value, speed)
    return _within(prop, round(moved, 4)) if changed and math.isfinite(moved) else value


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
    shown, field = redact(text), imgui.get_id("##value")
    changed, typed = imgui.input_text_with_hint(
        "##value", "none", shown, imgui.InputTextFlags_.auto_select_all
    )
    if changed:
        _typing[field] = typed
    # Half-typed text is not applied; Enter or a click elsewhere ends the typing.
    done = _typing.pop(field, shown) if imgui.is_item_deactivated() else shown
    return value if done == shown else Typed(done)
