"""Text, buttons and panels, as every part of the window draws them."""

from collections.abc import Iterator
from contextlib import contextmanager

from imgui_bundle import ImVec2, ImVec4, imgui

from engine.preview.theme import ACCENT, CLEAR


def printable(text: str) -> str:
    """A file's name may hold bytes that are not text."""
    return text.encode(errors="replace").decode()


def write(text: str, color: ImVec4 | None = None, wrap: bool = True) -> None:
    """Dear ImGui's other text calls would read a % in it as a format."""
    imgui.push_style_color(imgui.Col_.text, color or imgui.get_style_color_vec4(imgui.Col_.text))
    imgui.push_text_wrap_pos(0 if wrap else -1)
    imgui.text_unformatted(printable(text))
    imgui.pop_text_wrap_pos()
    imgui.pop_style_color()


def label(text: str, color: ImVec4 | None = None) -> None:
    """One line, level with the widgets beside it."""
    imgui.align_text_to_frame_padding()
    write(text, color, wrap=False)


def tooltip(text: str) -> None:
    if text and imgui.begin_item_tooltip():
        imgui.push_text_wrap_pos(24 * imgui.get_font_size())
        imgui.text_unformatted(printable(text))
        imgui.pop_text_wrap_pos()
        imgui.end_tooltip()


def icon_button(
    icon: str, name: str, keys: str = "", enabled: bool = True, on: bool = False
) -> bool:
    imgui.begin_disabled(not enabled)
    imgui.push_style_color(imgui.Col_.button, CLEAR)
    imgui.push_style_color(imgui.Col_.text, ACCENT if on else imgui.get_style_color_vec4(0))
    imgui.push_style_var_x(imgui.StyleVar_.frame_padding, 0)
    pressed = imgui.button(f"{icon}###{name}", ImVec2(imgui.get_frame_height(), 0))
    imgui.pop_style_var()
    imgui.pop_style_color(2)
    imgui.end_disabled()
    tooltip(f"{name}  ({keys})" if keys else name)
    return pressed


def row(icon: str, text: str, color: ImVec4, selected: bool = False, flags: int = 0) -> bool:
    """An item of a list. As a label of Dear ImGui's, the text would end at a ##."""
    start = imgui.get_cursor_pos_x()
    pressed = imgui.selectable(f"##{printable(text)}", selected, flags)[0]
    imgui.same_line(start, 0)
    write(icon, color, wrap=False)
    imgui.same_line(start + 1.6 * imgui.get_font_size(), 0)
    write(text, wrap=False)
    return pressed


def search_field(hint: str, text: str) -> tuple[bool, str]:
    """A popup's first field, which takes the keys. Says whether Enter was pressed."""
    if imgui.is_window_appearing():
        imgui.set_keyboard_focus_here()
    imgui.set_next_item_width(-1)
    text = imgui.input_text_with_hint(
        "##search", hint, text, imgui.InputTextFlags_.auto_select_all
    )[1]
    if done := entered() and imgui.is_item_deactivated():
        imgui.set_keyboard_focus_here(-1)  # for the next try, if the popup stays
    return done, text


def entered() -> bool:
    return any(
        imgui.is_key_pressed(key, False) for key in (imgui.Key.enter, imgui.Key.keypad_enter)
    )


@contextmanager
def panel(
    name: str,
    position: tuple[float, float],
    pivot: tuple[float, float],
    size: tuple[float, float],
    floating: bool = False,
    flags: int = 0,
) -> Iterator[None]:
    """A floating one is a notice, which takes no input."""
    kinds = imgui.WindowFlags_
    flags |= kinds.no_decoration | kinds.no_move | kinds.no_saved_settings | kinds.no_nav
    flags |= kinds.no_focus_on_appearing | kinds.no_scroll_with_mouse
    imgui.set_next_window_pos(ImVec2(*position), imgui.Cond_.always, ImVec2(*pivot))
    imgui.set_next_window_size(ImVec2(*size))
    imgui.set_next_window_bg_alpha(0.94 if floating else 1)
    imgui.push_style_var(
        imgui.StyleVar_.window_rounding, imgui.get_style().window_rounding * floating
    )
    imgui.begin(
        name, None, flags | (kinds.no_inputs if floating else kinds.no_bring_to_front_on_focus)
    )
    imgui.pop_style_var()
    try:
        yield
    finally:
        imgui.end()
