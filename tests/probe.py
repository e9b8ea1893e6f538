"""`engine`, which after each frame also writes where its widgets are, for tests to click on."""

import json
from functools import partial
from pathlib import Path

from imgui_bundle import imgui

from engine.cli import main
from engine.preview.window import Preview

WIDGETS = ["button", "selectable", "menu_item", "radio_button", "checkbox", "text_unformatted"]
WIDGETS += ["slider_float", "drag_float", "input_text_with_hint", "tree_node_ex", "begin_combo"]
boxes, ids, counts = {}, [], {"frame": 0, "calm": 0}


def after(owner, name, note, patch=setattr):
    original = getattr(owner, name)

    def wrapper(*arguments, **named):
        result = original(*arguments, **named)
        note(*arguments)
        return result

    patch(owner, name, wrapper)


def note_widget(kind, label, *_):
    if imgui.is_item_visible():
        name = "/".join([kind, *ids, label.rpartition("##")[2]])
        boxes.setdefault(name, [*imgui.get_item_rect_min(), *imgui.get_item_rect_max()])


def note_frame(preview, *_):
    overlay, session, selected = preview._overlay, preview.session, preview.editor.selected
    waiting = overlay and len(imgui.get_current_context().input_events_queue)
    counts.update(frame=counts["frame"] + 1, calm=0 if waiting else counts["calm"] + 1)
    grips = overlay.handles.grips if overlay else []
    state = counts | {
        "boxes": boxes,
        "grips": [(grip.name, grip.at.tolist(), grip.arm.tolist()) for grip in grips],
        "view": preview.view.tolist(),
        "text": session.document.text,
        "selected": selected and selected.name,
        "message": session._message,
    }
    Path("probe.part").write_text(json.dumps(state))
    Path("probe.part").replace("probe.json")
    boxes.clear()


def watch_widgets(patch=setattr):
    for widget in WIDGETS:
        after(imgui, widget, partial(note_widget, widget), patch)
    after(imgui, "push_id", lambda name: ids.append(str(name)), patch)
    after(imgui, "pop_id", ids.pop, patch)


if __name__ == "__main__":
    watch_widgets()
    after(Preview, "__call__", note_frame)
    main()
