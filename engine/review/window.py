"""The review window's layout, keys and loop."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from imgui_bundle import ImVec2, imgui

from engine.media.frame import Frame
from engine.media.times import clock
from engine.preview.controls import write
from engine.preview.theme import ACCENT, MUTED, TROUBLE
from engine.review import drawing
from engine.review.drawing import em, panel
from engine.review.people import People
from engine.review.stage import Stage
from engine.review.state import Review, Tool
from engine.review.surface import Surface
from engine.review.timeline import Timeline
from engine.review.viewer import Viewer

_MOUSE = {
    "Drag": "Draw a box on a miss",
    "Click, then drag": "Move a box, or resize it by a corner",
    "Shift+drag": "The same, in all of its frames",
    "Wheel, right-drag": "Zoom and pan the picture or timeline",
    "Hold U": "See under the masks",
}
_HINTS = {
    "hide": "Drag a box round a missed face.   N: next doubt.   Hold U: see under the masks.",
    "region": "Drag a box round a badge, a plate or a screen.",
    "track": "Drag: move.   I, O: start or end here.   S: show or hide.   Delete: not a face.",
    "drawn": "Drag: set a keyframe.   I, O: start or end here.   F: follow.   Delete: remove.",
}
_KEY_NAMES = {"left": "left_arrow", "right": "right_arrow"}


class _Binding(NamedTuple):
    chord: str
    words: str
    action: Callable[[], object]
    repeats: bool = False


class ReviewWindow:
    def __init__(
        self, surface: Surface, review: Review, stage: Stage, export: Callable[[], str]
    ) -> None:
        self._surface, self._review, self._stage, self._export = surface, review, stage, export
        self._viewer, self._timeline, self._people = (
            Viewer(review),
            Timeline(review),
            People(review),
        )
        self._helping = self._exporting = False
        self._listed_doubt: int | None = None
        self._bindings = [
            _Binding("Space", "Play or pause", review.toggle_play),
            _Binding("Left", "Back a frame", lambda: review.go(review.at - 1), True),
            _Binding("Right", "On a frame", lambda: review.go(review.at + 1), True),
            _Binding("Shift+Left", "Back a second", partial(review.skip, -1), True),
            _Binding("Shift+Right", "On a second", partial(review.skip, 1), True),
            _Binding("Home", "The first frame", partial(review.go, 0)),
            _Binding("End", "The last frame", partial(review.go, review.survey.count)),
            _Binding("N", "The next doubt", partial(review.next_doubt, 1)),
            _Binding("P", "The doubt before", partial(review.next_doubt, -1)),
            _Binding("R", "Draw regions, or faces again", self._swap_tool),
            _Binding("F", "Follow a drawn box from here", review.follow),
            _Binding("I", "Start it here", partial(review.trim, True)),
            _Binding("O", "End it here", partial(review.trim, False)),
            _Binding("S", "Show or hide this face", review.toggle_shown),
            _Binding("Delete", "Delete it", review.delete),
            _Binding("Backspace", "", review.delete),
            _Binding("Ctrl+Z", "Undo", partial(review.undo, -1), True),
            _Binding("Ctrl+Shift+Z", "Redo", partial(review.undo, 1), True),
            _Binding("Ctrl+Y", "", partial(review.undo, 1), True),
            _Binding("Ctrl+S", "", self._save),
            _Binding("Ctrl+E", "Export the video", lambda: setattr(self, "_exporting", True)),
            _Binding("H", "This help", lambda: setattr(self, "_helping", not self._helping)),
            _Binding("Escape", "", self._escape),
            _Binding("Ctrl+Q", "Quit", surface.quit),
        ]
        self._actions = {binding.chord: binding.action for binding in self._bindings}

    def _swap_tool(self) -> None:
        self._review.tool = "region" if self._review.tool == "hide" else "hide"
        self._review.chosen = None

    def _save(self) -> None:
        self._review.history.save()
        self._review.say(f"Every step is saved at once, in {self._review.history.path}.")

    def _escape(self) -> None:
        self._helping = False
        self._review.escape()

    def run(self) -> None:
        review, surface, shown, held = self._review, self._surface, None, False
        try:
            while not surface.closed:
                stirred = surface.wait(0.002 if review.playing or not review.arrived else 0.012)
                following = len(review.following)
                review.tick()
                if following != len(review.following) or self._people.has_news:
                    surface.stir()
                if stirred or held or review.frame is not shown:
                    held = self._draw(shown := review.frame)
                if self._exporting:
                    review.go(review.at)
                    review.settle()
                    self._exporting = False
                    review.attempt(lambda: review.say(self._export()))
                    surface.stir()
        finally:
            self._people.close()

    def _draw(self, frame: Frame | None) -> bool:
        """Say whether a key is held, which must go on repeating."""
        review = self._review
        with self._surface.frame() as (width, height):
            held = self._use_keys()
            if frame:
                self._stage.show(frame, review.draft or review.history.now)
            moving = review.survey.count > 1
            top, bottom, right = em(2.6), height - em(11.5 if moving else 2.6), width - em(19)
            with panel("picture", (0, top, right, bottom), bare=True):
                self._viewer.draw(self._stage.tree.picture, imgui.is_key_down(imgui.Key.u))
            with panel("tools", (0, 0, width, top)):
                self._tools()
            with panel("lists", (right, top, width, bottom)):
                self._lists()
            with panel("time", (0, bottom, width, height)):
                if moving:
                    self._transport()
                self._hint()
                if moving:
                    self._timeline.draw()
            if self._helping:
                self._help(width, height)
        return held

    def _use_keys(self) -> bool:
        held = False
        for chord, _, action, repeats in self._bindings:
            *modifiers, name = chord.lower().split("+")
            key = getattr(imgui.Key, _KEY_NAMES.get(name, name))
            fits = set(modifiers) == self._surface.modifiers_of(key)
            held |= fits and repeats and imgui.is_key_down(key)
            if fits and imgui.is_key_pressed(key, repeats) and not imgui.is_mouse_down(0):
                self._review.attempt(action)
        return held

    def _button(self, label: str, chord: str, enabled: bool = True, width: float = 0) -> None:
        imgui.begin_disabled(not enabled)
        if imgui.button(f"{label}###{chord}", ImVec2(em(width), 0)):
            self._review.attempt(self._actions[chord])
        imgui.end_disabled()
        imgui.set_item_tooltip(chord)
        imgui.same_line()

    def _tools(self) -> None:
        review, history = self._review, self._review.history
        imgui.align_text_to_frame_padding()
        imgui.text_colored(MUTED, "Draw")
        tools: dict[Tool, str] = {"hide": "a face", "region": "a region"}
        for tool, label in tools.items():
            imgui.same_line()
            if imgui.radio_button(label, review.tool == tool):
                review.tool, review.chosen = tool, None
        imgui.same_line(0, em(1.5))
        self._button("Undo", "Ctrl+Z", history.can_undo)
        self._button("Redo", "Ctrl+Shift+Z", history.can_redo)
        count = len(history.now.items)
        saved = f"{count} correction{'s' * (count != 1)} saved in {history.path.name}"
        x, y = imgui.get_cursor_screen_pos()
        if imgui.get_window_width() > em(60) and count and not history.problem:
            drawing.text(x + em(), y + em(0.3), saved[:60], drawing.FAINT, 0.9)
        imgui.same_line(imgui.get_window_width() - em(10.3))
        self._button("Help", "H", width=4)
        self._button("Export", "Ctrl+E", width=5)

    def _transport(self) -> None:
        review = self._review
        self._button("Pause" if review.playing else "Play", "Space", width=4)
        imgui.text_unformatted(clock(review.survey.times[review.at]))
        imgui.same_line(0, em(0.3))
        imgui.text_colored(MUTED, f"/ {clock(review.survey.times[-1])}")
        imgui.same_line(em(15.5))

    def _hint(self) -> None:
        review = self._review
        imgui.align_text_to_frame_padding()
        thing = "track" if isinstance(review.chosen, int) else "drawn"
        hint = _HINTS[review.tool if review.chosen is None else thing]
        problem = review.history.problem or review.player.problem
        if problem or review.message:
            write(problem or review.message, TROUBLE if problem else ACCENT)
        else:
            write(hint, MUTED)

    def _lists(self) -> None:
        review, doubts = self._review, self._review.survey.doubts
        y = imgui.get_cursor_pos_y()
        imgui.separator_text(
            f"{'People' if self._people.grouped else 'Faces'} ({len(self._people)})"
        )
        if self._people.can_group:
            below = imgui.get_cursor_pos()
            imgui.set_cursor_pos(ImVec2(imgui.get_window_width() - em(5.3), y + em(0.1)))
            if imgui.button("Split" if self._people.grouped else "Group", ImVec2(em(4.5), 0)):
                self._people.group(not self._people.grouped)
            imgui.set_item_tooltip("Faces are grouped by their looks, which can be wrong.")
            imgui.set_cursor_pos(below)
        if imgui.begin_child("people", ImVec2(0, 0.54 * imgui.get_content_region_avail().y)):
            self._people.draw()
        imgui.end_child()
        imgui.separator_text(f"Doubts ({len(doubts)})")
        if imgui.begin_child("doubts"):
            if not doubts:
                write("None. A face that was never detected raises none, so look it over.", MUTED)
            line = imgui.get_text_line_height_with_spacing()
            if review.doubt != self._listed_doubt:
                self._listed_doubt, top = review.doubt, line * (review.doubt or 0)
                lowest = top + line - imgui.get_window_height()
                imgui.set_scroll_y(min(max(imgui.get_scroll_y(), lowest), top))
            clipper = imgui.ListClipper()
            clipper.begin(len(doubts), line)
            while clipper.step():
                for number in range(clipper.display_start, clipper.display_end):
                    self._doubt(number)
        imgui.end_child()

    def _doubt(self, number: int) -> None:
        review, doubt = self._review, self._review.survey.doubts[number]
        x, y = imgui.get_cursor_screen_pos()
        if imgui.selectable(f"##{number}", number == review.doubt)[0]:
            review.go_to_doubt(number)
        seen = number in review.visited and number != review.doubt
        drawing.text(x + 2, y, clock(doubt.start, 1), drawing.FAINT if seen else drawing.DOUBT, 0.9)
        drawing.text(x + em(4), y, doubt.reason, drawing.FAINT if seen else drawing.INK, 0.9)
        if imgui.begin_item_tooltip():
            imgui.text_unformatted(f"{clock(doubt.start)} to {clock(doubt.end)}: {doubt.reason}")
            imgui.end_tooltip()

    def _help(self, width: float, height: float) -> None:
        kinds = imgui.WindowFlags_
        imgui.set_next_window_pos(ImVec2(width / 2, height / 2), 0, ImVec2(0.5, 0.5))
        imgui.push_style_var(imgui.StyleVar_.window_border_size, 2)
        imgui.begin("help", None, kinds.no_decoration | kinds.always_auto_resize | kinds.no_inputs)
        imgui.pop_style_var()
        rows = [
            *_MOUSE.items(),
            *((each.chord, each.words) for each in self._bindings if each.words),
        ]
        half = -(-len(rows) // 2)
        for number in range(half):
            for left, (keys, words) in zip((1, 28), rows[number::half], strict=False):
                if left > 1:
                    imgui.same_line(em(left - 2))
                imgui.text_colored(ACCENT, keys)
                imgui.same_line(em(left + 8 - 3.5 * (left > 1)))
                imgui.text_unformatted(words)
        imgui.end()
