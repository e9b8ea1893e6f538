"""A widget for each kind of exported property."""

import json
import math
import typing
from functools import cache
from pathlib import Path
from typing import Any

from imgui_bundle import ImVec2, imgui
from imgui_bundle import icons_fontawesome_6 as icons
from pydantic_core import to_jsonable_python

from engine.errors import EngineError, redact
from engine.files import ASSETS
from engine.flow.animations import SpriteSheet
from engine.preview import pickers
from engine.preview.controls import icon_button, label, printable, search_field, write
from engine.preview.pickers import Nodes
from engine.preview.theme import ACCENT, MUTED, TROUBLE
from engine.tree.color import Color
from engine.tree.properties import Property

_LONGEST_SLIDER = 100_000
_LARGEST_DRAGGED = 10**7  # Dear ImGui works in 32 bits
_MOST_ITEMS = 100
_ADD = f"{icons.ICON_FA_PLUS}  Add"
_SHEET = {
    "columns": Property(1, 1, 64),
    "rows": Property(1, 1, 64),
    "fps": Property(12.0, 0, 60),
    "loop": Property(True),
}
_typing: dict[int, str] = {}


class _New:
    """What is being put together in the one popup that is open."""

    key = ""
    value: Any = None


class Typed(str):
    """Text that the user typed, which is yet to be read as the property's type."""

    __slots__ = ()


def edit(
    prop: Property, value: Any, folder: Path, nodes: Nodes | None = None, spare: float = 0
) -> Any:
    """Show a value, and return it as the user left it. `spare` is room to leave on the right."""
    width = imgui.get_content_region_avail().x - spare
    imgui.set_next_item_width(width)
    shape, parts = typing.get_origin(prop.kind), typing.get_args(prop.kind)
    if prop.choices:
        return _choice(value, prop.choices | ({"none": None} if prop.optional else {}))
    if prop.is_link:
        return pickers.node(value, nodes)
    if prop.kind is Path:
        return _file(prop, value, folder, nodes)
    if shape is list and parts:
        return _list(prop, value, folder, nodes)
    if shape is dict and parts:
        return _mapping(prop, value, folder)
    if prop.kind is str and prop.resolve and "file" in prop.doc:  # as a source or a font
        return _text_or_file(prop, value, folder, width)
    if _blank(prop) is None:
        return _text(value)
    if not prop.optional:
        return _plain(prop, value, width)
    if value is None:
        return _composed("none", _part(prop, prop.kind), folder, nodes, width)
    value = _plain(prop, value, width - _beside())
    return None if _button_beside(icons.ICON_FA_XMARK, "Set to none") else value


def _plain(prop: Property, value: Any, width: float) -> Any:
    imgui.set_next_item_width(width)
    if prop.kind is bool:
        return imgui.checkbox("##value", value)[1]
    if prop.kind is Color:
        changed, channels = imgui.color_edit4(
            "##value", list(value), imgui.ColorEditFlags_.display_hex
        )
        return Color(*channels) if changed else value
    numbers = value if isinstance(value, tuple) else (value,)
    if any(abs(number) > _LARGEST_DRAGGED for number in numbers):
        return _text(value)
    return _numbers(prop, value, width) if isinstance(value, tuple) else _number(prop, value)


def _kinds_of_numbers(prop: Property) -> tuple[type, ...]:
    """Of a short tuple."""
    parts = typing.get_args(prop.kind) if typing.get_origin(prop.kind) is tuple else ()
    return parts if 2 <= len(parts) <= 4 and set(parts) <= {int, float} else ()


def _blank(prop: Property) -> Any:
    """A value to start from, for the kinds that `_plain` shows."""
    if prop.kind is Color:
        return Color.parse("white")
    if prop.kind in (bool, int, float):
        return prop.kind(_within(prop, 0))
    return tuple(kind(_within(prop, 0)) for kind in _kinds_of_numbers(prop)) or None


@cache
def _part(prop: Property, kind: Any) -> Property:
    """For one item of a property, within the same bounds."""
    return Property(None, prop.min, prop.max, prop.doc, name=prop.name, declared=kind)


def _beside() -> float:
    return imgui.get_frame_height() + imgui.get_style().item_inner_spacing.x


def _button_beside(icon: str, tip: str) -> bool:
    imgui.same_line(0, imgui.get_style().item_inner_spacing.x)
    return icon_button(icon, tip)


def _choice(value: Any, options: dict[str, Any]) -> Any:
    shown = next((text for text, option in options.items() if option == value), "")
    if imgui.begin_combo("##value", shown):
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


def _drag(name: str, prop: Property, value: float, whole: bool) -> float:
    speed = max(abs(value) * 0.005, 0.2 if whole else 0.01)
    if whole:
        changed, count = imgui.drag_int(name, int(value), speed)
        return round(_within(prop, count)) if changed else value
    changed, moved = imgui.drag_float(name, value, speed, format="%.6g")
    return _within(prop, round(moved, 4)) if changed and math.isfinite(moved) else value


def _within(prop: Property, value: float) -> float:
    value = value if prop.min is None else max(value, prop.min)
    return value if prop.max is None else min(value, prop.max)


def _numbers(prop: Property, values: tuple[float, ...], width: float) -> tuple[float, ...]:
    gap, edited = imgui.get_style().item_inner_spacing.x, []
    for number, (value, kind) in enumerate(zip(values, _kinds_of_numbers(prop), strict=True)):
        if number:
            imgui.same_line(0, gap)
        imgui.set_next_item_width((width - gap * (len(values) - 1)) / len(values))
        edited.append(_drag(f"##{number}", prop, value, kind is int))
    return tuple(edited)


def _file(prop: Property, value: Any, folder: Path, nodes: Nodes | None) -> Any:
    if not isinstance(value, SpriteSheet):
        return pickers.file(prop, value, folder, nodes)
    imgui.begin_group()
    if (chosen := pickers.file(prop, value.file, folder, nodes)) == value.file:
        fields = {}
        for name, part in _SHEET.items():
            imgui.push_id(name)
            label(name, MUTED)
            imgui.same_line(4 * imgui.get_font_size())
            fields[name] = edit(part, getattr(value, name), folder)
            imgui.pop_id()
        chosen = value.model_copy(update=fields)
    imgui.end_group()
    return chosen


def _text_or_file(prop: Property, value: str | None, folder: Path, width: float) -> Any:
    imgui.set_next_item_width(width - _beside())
    typed = _text(value)
    if _button_beside(icons.ICON_FA_FOLDER_OPEN, "Choose a file"):
        imgui.open_popup("files")
    return pickers.file_popup("files", folder) or typed


def _list(prop: Property, values: list[Any] | None, folder: Path, nodes: Nodes | None) -> Any:
    [kind] = typing.get_args(prop.annotation if prop.is_texture else prop.kind)
    part, edited = _part(prop, kind), list(values or ())
    imgui.begin_group()
    for index, value in enumerate((values or [])[:_MOST_ITEMS]):
        imgui.push_id(index)
        spare = _beside() * (1 + (len(edited) > 1))
        imgui.set_next_item_width(-spare)
        # Such numbers are ids, and a drag through them would spare each face on its way.
        edited[index] = _text(value) if kind is int else edit(part, value, folder, nodes, spare)
        if len(edited) > 1 and _button_beside(icons.ICON_FA_ARROW_UP, "Move up"):
            edited[index - 1], edited[index] = edited[index], edited[index - 1]
        removed = _button_beside(icons.ICON_FA_XMARK, "Remove")
        imgui.pop_id()
        if removed:
            del edited[index]
            break
    width = imgui.get_content_region_avail().x
    if (new := _composed(_ADD, part, folder, nodes, width)) is not None:
        edited.append(new)
    imgui.end_group()
    return values if edited == (values or []) else edited


def _mapping(prop: Property, values: dict[Any, Any] | None, folder: Path) -> Any:
    part, edited = _part(prop, typing.get_args(prop.kind)[1]), dict(values or {})
    imgui.begin_group()
    for key, value in list(edited.items())[:_MOST_ITEMS]:
        imgui.push_id(str(key))
        label(str(key), MUTED)
        if _button_beside(icons.ICON_FA_XMARK, "Remove"):
            del edited[key]
        elif (new := edit(part, value, folder)) != value:
            edited[key] = new
        imgui.pop_id()
    width = imgui.get_content_region_avail().x
    edited |= _composed(_ADD, part, folder, None, width, keyed=prop) or {}
    imgui.end_group()
    return values if edited == (values or {}) else edited


def _composed(
    title: str,
    prop: Property,
    folder: Path,
    nodes: Nodes | None,
    width: float,
    keyed: Property | None = None,
) -> Any:
    """A button that asks for a new value, or for an entry of the mapping `keyed`.

    Nothing is tried on the scene until it is complete.
    """
    chosen = None
    if imgui.button(f"{title}###new", ImVec2(width, 0)):
        _New.key, _New.value = "", _blank(prop)
        imgui.open_popup("new")
    if prop.kind is Path and not keyed:
        return pickers.file_popup("new", folder, prop, nodes)
    imgui.set_next_window_size(ImVec2(20 * imgui.get_font_size(), 0))
    if not imgui.begin_popup("new"):
        return None
    write(prop.name, ACCENT)
    write(prop.doc.replace("`", ""), MUTED)
    if keyed:
        _New.key = search_field("Its key", _New.key)[1]
    _New.value = edit(prop, _New.value, folder, nodes)
    try:
        value = (keyed or prop).validate({_New.key: _New.value} if keyed else _New.value, folder)
        if imgui.button("OK", ImVec2(-1, 0)):
            chosen = value
            imgui.close_current_popup()
    except EngineError as error:
        write(str(error), MUTED if _New.value == _blank(prop) else TROUBLE)
    imgui.end_popup()
    return chosen


def _text(value: Any) -> Any:
    if value is None or isinstance(value, str):
        text = value or ""
    else:
        text = json.dumps(to_jsonable_python(value), ensure_ascii=False).replace(f"{ASSETS}/", "")
    shown, field = printable(redact(text)), imgui.get_id("##value")
    changed, typed = imgui.input_text_with_hint(
        "##value", "none", shown, imgui.InputTextFlags_.auto_select_all
    )
    if changed:
        _typing[field] = typed
    # Half-typed text is not applied; Enter or a click elsewhere ends the typing.
    done = _typing.pop(field, shown) if imgui.is_item_deactivated() else shown
    return value if done == shown else Typed(done)
