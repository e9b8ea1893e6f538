"""The rows of buttons: over the tree, and above and below the picture."""

import numpy as np
from imgui_bundle import ImVec2, imgui
from imgui_bundle import icons_fontawesome_6 as icons

from engine.gpu.context import context
from engine.inference.backends import backends_in_use
from engine.preview.actions import Actions, title_of
from engine.preview.controls import icon_button, label, tooltip
from engine.preview.editor import Editor
from engine.preview.profile import Profile
from engine.preview.theme import ACCENT, MUTED

_NODE_TOOLS = {
    "ctrl+a": icons.ICON_FA_CIRCLE_PLUS,
    "ctrl+n": icons.ICON_FA_SCROLL,
    "ctrl+shift+n": icons.ICON_FA_WAND_MAGIC_SPARKLES,
    "ctrl+d": icons.ICON_FA_CLONE,
    "delete": icons.ICON_FA_TRASH,
}


class Bars:
    def __init__(self, editor: Editor, profile: Profile, actions: Actions) -> None:
        self._editor, self._session = editor, editor.session
        self._profile, self._actions = profile, actions

    def _button(self, key: str, icon: str, enabled: bool = True, on: bool = False) -> None:
        if icon_button(icon, self._actions[key].name, title_of(key), enabled, on):
            self._session.attempt(self._actions[key].run)
        imgui.same_line(0, imgui.get_style().item_inner_spacing.x)

    def node_tools(self) -> None:
        session, gap = self._session, imgui.get_style().item_inner_spacing.x
        width = len(_NODE_TOOLS) * (imgui.get_frame_height() + gap)
        imgui.begin_child("title", ImVec2(-width, imgui.get_frame_height()))
        label(f"{session.scene.name}{' *' * session.document.modified}", ACCENT)
        tooltip(str(session.scene))
        imgui.end_child()
        imgui.same_line(0, gap)
        for key, icon in _NODE_TOOLS.items():
            self._button(
                key, icon, key in ("ctrl+a", "ctrl+shift+n") or bool(self._editor.selected)
            )
        imgui.new_line()

    def top(self) -> None:
        editor, document, unit = self._editor, self._session.document, imgui.get_font_size()
        self._button("ctrl+s", icons.ICON_FA_FLOPPY_DISK, on=document.modified)
        self._button("ctrl+z", icons.ICON_FA_ROTATE_LEFT, document.can_undo)
        self._button("ctrl+shift+z", icons.ICON_FA_ROTATE_RIGHT, document.can_redo)
        imgui.same_line(0, unit)
        for text, interacting in (("Select", False), ("Interact", True)):
            if imgui.radio_button(text, editor.interacting == interacting):
                editor.interacting = interacting
            tooltip("Clicks go to the scene  (I)" if interacting else "Clicks select 2D nodes  (I)")
            imgui.same_line()
        self._speed()

    def _speed(self) -> None:
        times, unit = np.array(self._profile.frame_times, np.float32), imgui.get_font_size()
        backend = ", ".join(backends_in_use())
        device = f"{backend} on {context().renderer}" if backend else context().renderer
        speed = f"{np.median(times):.1f} ms a frame, {imgui.get_io().framerate:.0f} fps"
        plot = 6 * unit
        room = imgui.get_content_region_avail().x - plot - unit
        fits = imgui.calc_text_size(both := f"{device}      {speed}").x < room
        text = both if fits else speed
        imgui.set_cursor_pos_x(
            imgui.get_cursor_pos_x() + max(room - imgui.calc_text_size(text).x, 0)
        )
        label(text, MUTED)
        tooltip(device)
        imgui.same_line(0, unit)
        imgui.plot_lines("##times", times, 0, "", 0, 1.5 * float(times.max()), ImVec2(plot, 0))

    def transport(self) -> None:
        session, feed = self._session, self._session.run.feed
        self._button("space", icons.ICON_FA_PLAY if session.clock.paused else icons.ICON_FA_PAUSE)
        self._button("period", icons.ICON_FA_FORWARD_STEP)
        self._button("s", icons.ICON_FA_CAMERA)
        recording = bool(session.recording)
        self._button("r", icons.ICON_FA_STOP if recording else icons.ICON_FA_CIRCLE, on=recording)
        imgui.same_line(0, imgui.get_font_size())
        if feed and feed.duration:
            imgui.set_next_item_width(-1)
            shown = f"%.2f of {feed.duration:.2f} s"
            moved, seconds = imgui.slider_float("##seek", session.position, 0, feed.duration, shown)
            if moved:
                session.seek(seconds)
        else:
            label(f"frame {session.tree.picture.frame.index}", MUTED)
