"""How the inspector looks."""

from pathlib import Path

import imgui_bundle
from imgui_bundle import ImVec2, ImVec4, imgui

from engine.tree.color import Color


def _color(text: str) -> ImVec4:
    return ImVec4(*Color.parse(text))


ACCENT, MUTED, TROUBLE = _color("#f2b93b"), _color("#8d8ba6"), _color("#ff8591")
_PALETTE = {
    "#e9e8f4": ["text"],
    "#8d8ba6": ["text_disabled"],
    "#191824": ["window_bg", "popup_bg"],
    "#00000000": ["child_bg", "scrollbar_bg", "table_header_bg", "border_shadow"],
    "#2a283c": ["frame_bg", "button", "separator", "border", "table_border_light"],
    "#38354f": ["frame_bg_hovered", "button_hovered", "header_hovered", "scrollbar_grab"],
    "#463f75": ["frame_bg_active", "button_active", "header", "header_active"],
    "#f2b93b": ["check_mark", "plot_lines", "plot_histogram", "slider_grab_active"],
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
    font = Path(imgui_bundle.__file__).parent / "assets/fonts/Roboto/Roboto-Regular.ttf"
    imgui.get_io().fonts.add_font_from_file_ttf(str(font), 16 * scale)
