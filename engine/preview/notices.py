"""What floats over the picture: problems, a message, and the help."""

from imgui_bundle import imgui

from engine.flow.picture import Box
from engine.preview.actions import Actions, title_of
from engine.preview.controls import panel, printable, write
from engine.preview.session import Session
from engine.preview.theme import ACCENT, TROUBLE

_MOST_PROBLEMS = 3
_PLAYING = {"Click a face": "Follow it, or spare it", "Drop a file": "Play it"}
_EDITING = {"Drag a row": "Reorder or reparent", "Drop a picture": "Add it to the selection"}


def draw_notices(session: Session, room: Box, playing: Actions, editing: Actions) -> None:
    (left, top, right, bottom), unit = room, imgui.get_font_size()
    middle, widest = (left + right) / 2, right - left - 2 * unit
    if problems := session.problems:
        with panel("problems", (left + unit, top + unit), (0, 0), (widest, 0), True):
            for problem in problems[:_MOST_PROBLEMS]:
                write("\n".join(problem.split("\n")[:8]), TROUBLE)
    if message := session.message:
        wide = min(imgui.calc_text_size(printable(message)).x + 2 * unit, widest)
        with panel("message", (middle, bottom - unit), (0.5, 1), (wide, 0), True):
            write(message)
    if session.recording:
        with panel("recording", (right - unit, bottom - unit), (1, 1), (0, 0), True):
            imgui.text_colored(TROUBLE, "REC")
    if session.helping:
        with panel("help", (middle, (top + bottom) / 2), (0.5, 0.5), (0, 0), True):
            _keys(playing, _PLAYING)
            if session.inspecting:
                imgui.same_line(0, 2 * unit)
                _keys(editing, _EDITING)


def _keys(actions: Actions, gestures: dict[str, str]) -> None:
    imgui.begin_group()
    for key, text in (
        {title_of(k): action.name for k, action in actions.items()} | gestures
    ).items():
        write(key, ACCENT, wrap=False)
        imgui.same_line(7.5 * imgui.get_font_size())
        write(text, wrap=False)
    imgui.end_group()
