"""How the editor looks."""

from pathlib import Path

import imgui_bundle
from imgui_bundle import ImVec2, ImVec4, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from engine.preview.geometry import is_2d
from engine.run.source import Source
from engine.tree.color import Color
from engine.tree.node import Node
from engine.tree.redaction import Mask
from engine.tree.sensor import Sensor


def _color(text: str) -> ImVec4:
    return ImVec4(*Color.parse(text))


ACCENT, MUTED, TROUBLE = _color("#f2b93b"), _color("#8d8ba6"), _color("#ff8591")
TEXT, PANEL, CLEAR = _color("#e9e8f4"), _color("#191824"), _color("#00000000")
_BLUE, _GREEN, _VIOLET = _color("#8db4ff"), _color("#7fdca8"), _color("#c3a6ff")
_PALETTE = {
    "#e9e8f4": ["text"],
    "#8d8ba6": ["text_disabled"],
    "#191824": ["window_bg"],
    "#211f30": ["popup_bg"],
    "#08081099": ["modal_window_dim_bg"],
    "#00000000": ["child_bg", "scrollbar_bg", "table_header_bg", "border_shadow"],
    "#2a283c": ["frame_bg", "button", "separator", "border", "table_border_light"],
    "#38354f": ["frame_bg_hovered", "button_hovered", "scrollbar_grab"],
    "#463f75": ["frame_bg_active", "button_active", "header", "header_active"],
    "#f2b93b": [
        "check_mark",
        "plot_lines",
        "plot_histogram",
        "slider_grab_active",
        "drag_drop_target",
    ],
    "#8b7cf055": ["header_hovered"],
    "#8b7cf0": ["slider_grab"],
}


def apply_theme(scale: float) -> None:
    style = imgui.get_style()
    style.window_rounding, style.window_border_size = 8, 0
    style.frame_rounding = style.grab_rounding = style.popup_rounding = 5
    style.window_padding, style.frame_padding = ImVec2(14, 12), ImVec2(8, 4)
    style.item_spacing, style.scrollbar_size = ImVec2(8, 6), 10
    style.separator_text_border_size, style.separator_text_padding = 1, ImVec2(0, 6)
    style.scale_all_sizes(scale)
    style.font_size_base = 16 * scale
    for text, names in _PALETTE.items():
        for name in names:
            style.set_color_(getattr(imgui.Col_, name), _color(text))
    folder, fonts = Path(imgui_bundle.__file__).parent / "assets/fonts", imgui.get_io().fonts
    fonts.add_font_from_file_ttf(str(folder / "Roboto/Roboto-Regular.ttf"), 16 * scale)
    merged = imgui.ImFontConfig()
    merged.merge_mode = True
    symbols = folder / "Font_Awesome_6_Free-Solid-900.otf"
    fonts.add_font_from_file_ttf(str(symbols), 13 * scale, merged)


def icon_of(kind: type[Node]) -> tuple[str, ImVec4]:
    """By what a node does, so that a plugin's nodes have one too."""
    if issubclass(kind, Source):
        return icons.ICON_FA_VIDEO, ACCENT
    if issubclass(kind, Mask):
        return icons.ICON_FA_SHIELD_HALVED, TROUBLE
    if issubclass(kind, Sensor):
        return icons.ICON_FA_EXPAND, _GREEN
    draws, exports = kind.render is not Node.render, kind.node_exports
    if not is_2d(kind):
        return (icons.ICON_FA_PAINTBRUSH, _VIOLET) if draws else (icons.ICON_FA_CIRCLE_DOT, MUTED)
    if "text" in exports or "texture" in exports:
        return icons.ICON_FA_FONT if "text" in exports else icons.ICON_FA_IMAGE, _BLUE
    return icons.ICON_FA_UP_DOWN_LEFT_RIGHT, _BLUE
