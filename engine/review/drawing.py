"""Colours and small shapes that the window's panels share."""

from collections.abc import Iterator
from contextlib import contextmanager

from imgui_bundle import ImVec2, imgui

from engine.flow.picture import Box
from engine.gpu.textures import Texture
from engine.preview import controls
from engine.tree.color import Color

HIDDEN, GUESSED, SHOWING, DELETED = "#8b7cf0", "#564d99", "#52d69a", "#3d3b52"
DRAWN, DOUBT, INK, FAINT = "#f2b93b", "#ff8591", "#e9e8f4", "#8d8ba6"
BACKDROP, TROUGH = "#0e0e13", "#211f30"
_SMALL = 0.875


def packed(color: str) -> int:
    return int.from_bytes(bytes(round(255 * part) for part in Color.parse(color)), "little")


def em(count: float = 1) -> float:
    return count * imgui.get_font_size()


def outline(box: Box, color: str, width: float = 1.5) -> None:
    corners = ImVec2(*box[:2]), ImVec2(*box[2:])
    imgui.get_window_draw_list().add_rect(*corners, packed(color), rounding=3, thickness=width)


def fill(box: Box, color: str, rounding: float = 0) -> None:
    corners = ImVec2(*box[:2]), ImVec2(*box[2:])
    imgui.get_window_draw_list().add_rect_filled(*corners, packed(color), rounding)


def image(texture: Texture, box: Box) -> None:
    corners = ImVec2(*box[:2]), ImVec2(*box[2:])
    imgui.get_window_draw_list().add_image(imgui.ImTextureRef(texture.handle), *corners)


def text(x: float, y: float, words: str, color: str = INK, size: float = _SMALL) -> None:
    draw, words = imgui.get_window_draw_list(), words.encode(errors="replace").decode()
    draw.add_text(
        imgui.get_font(), round(em(size)), ImVec2(round(x), round(y)), packed(color), words
    )


def tag(x: float, y: float, words: str, color: str) -> None:
    """Dark words on a coloured label, whose bottom left is here."""
    width = _SMALL * imgui.calc_text_size(words).x + em(0.6)
    fill((x, y - em(1.15), x + width, y), color, 3)
    text(x + em(0.3), y - em(), words, BACKDROP)


def area(name: str, width: float, height: float) -> Box:
    """Takes up this room, and the mouse within it."""
    buttons = imgui.ButtonFlags_.mouse_button_left | imgui.ButtonFlags_.mouse_button_right
    imgui.invisible_button(name, ImVec2(max(width, 1), max(height, 1)), buttons)
    low, high = imgui.get_item_rect_min(), imgui.get_item_rect_max()
    return low.x, low.y, high.x, high.y


def holds(box: Box, x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


@contextmanager
def panel(name: str, box: Box, bare: bool = False) -> Iterator[None]:
    padding = ImVec2(0, 0) if bare else ImVec2(em(0.8), em(0.55))
    size, flags = (box[2] - box[0], box[3] - box[1]), imgui.WindowFlags_.no_background * bare
    imgui.push_style_var(imgui.StyleVar_.window_padding, padding)
    with controls.panel(name, (box[0], box[1]), (0, 0), size, flags=flags):
        imgui.pop_style_var()
        yield
