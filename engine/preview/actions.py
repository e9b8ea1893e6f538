"""What the keys do. Buttons, the menu and the help all read these tables."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from engine.preview.editor import Editor


class Action(NamedTuple):
    name: str
    run: Callable[[], object]


Actions = Mapping[str, Action]

_SEEK_SECONDS = 5


def title_of(key: str) -> str:
    return key.replace("period", ".").title()


def playing_actions(editor: Editor) -> dict[str, Action]:
    session = editor.session
    return {
        "tab": Action("Editor", lambda: session.toggle("inspecting")),
        "ctrl+s": Action("Save", editor.save),
        "ctrl+shift+s": Action("Save as", editor.save_as),
        "ctrl+z": Action("Undo", session.undo),
        "ctrl+shift+z": Action("Redo", session.redo),
        "space": Action("Pause", session.toggle_pause),
        "period": Action("Step one frame", session.clock.step_once),
        "left": Action("Back 5 seconds", lambda: session.seek(session.position - _SEEK_SECONDS)),
        "right": Action("On 5 seconds", lambda: session.seek(session.position + _SEEK_SECONDS)),
        "s": Action("Screenshot", session.screenshot),
        "r": Action("Record", session.toggle_recording),
        "m": Action("Mirror the window", lambda: session.toggle("mirrored")),
        "h": Action("This help", lambda: session.toggle("helping")),
    }


def editing_actions(editor: Editor) -> dict[str, Action]:
    """These work only while the editor shows."""
    return {
        "ctrl+a": Action("Add a node", editor.choose_type),
        "ctrl+n": Action("Attach a new script", editor.attach_script),
        "ctrl+shift+n": Action("Attach a new shader", editor.attach_shader),
        "f2": Action("Rename", editor.begin_renaming),
        "ctrl+d": Action("Duplicate", editor.duplicate),
        "delete": Action("Delete", editor.delete),
        "up": Action("Select the node above", lambda: editor.select_next(-1)),
        "down": Action("Select the node below", lambda: editor.select_next(1)),
        "ctrl+up": Action("Move up", lambda: editor.reorder(-1)),
        "ctrl+down": Action("Move down", lambda: editor.reorder(1)),
        "i": Action("Send clicks to the scene", editor.toggle_interacting),
    }
