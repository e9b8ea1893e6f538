"""What the keys and the inspector's buttons do."""

import logging
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from engine.destination import Destination, under_free_name
from engine.document.document import Document
from engine.document.property_values import set_from_text, stored_value
from engine.errors import EngineError, redact
from engine.preview.live import LiveScene
from engine.preview.reload import Reloader
from engine.run.clocks import WallClock
from engine.run.outputs import Recording, save_screenshot
from engine.run.run import Run
from engine.run.source import main_source
from engine.tree.failures import explain
from engine.tree.node import Node

log = logging.getLogger("engine")

_MESSAGE_SECONDS = 3.0
_LETTERS_READ_A_SECOND = 20


class Session:
    def __init__(self, run: Run, clock: WallClock, document: Document) -> None:
        self.run, self.tree, self.clock = run, run.tree, clock
        self.document = document
        self.live = LiveScene(run.tree, document)
        self.reloader = Reloader(run.tree, document)
        self.inspecting = self.helping = self.mirrored = False
        self.read_only = False
        self.discarding = False
        """The user has chosen to quit without saving."""
        self.recording: Recording | None = None
        self.dragging = False
        """A widget is held, so the edit that it is making is not finished."""
        self._tuning: dict[tuple[Node, str], tuple[Any, Any]] = {}
        """Each value before and after."""
        self._message, self._message_time = "", 0.0
        self._logged: set[EngineError] = set()

    @property
    def scene(self) -> Path:
        return self.document.path

    def after_frame(self, new: bool) -> None:
        if not self.dragging:
            self.finish_tuning()
        if self.recording:
            self.attempt(self._record, new)
        for error in set(self.tree.errors.values()) - self._logged:
            log.error("%s", error)
        self._logged = set(self.tree.errors.values())
        saved = [] if self._tuning else self.reloader.poll()  # it would make a drag stutter
        if saved and not self.reloader.problems and not self.message:
            self.say(f"reloaded {', '.join(path.name for path in saved)}")

    def _record(self, new: bool) -> None:
        recording, self.recording = self.recording, None  # so that a failure ends it
        assert recording is not None
        try:
            recording(self.tree, new)
        except EngineError:
            recording.close()
            raise
        self.recording = recording

    @property
    def message(self) -> str:
        seconds = max(_MESSAGE_SECONDS, len(self._message) / _LETTERS_READ_A_SECOND)
        return self._message if time.monotonic() - self._message_time < seconds else ""

    @property
    def problems(self) -> list[str]:
        """All that is wrong just now."""
        blank = (reason := self.tree.picture.withheld) and f"the picture is blank because {reason}"
        notices = [blank, self.run.feed.notice if self.run.feed else ""]
        found = [*self.reloader.problems.values(), *map(str, self.tree.errors.values()), *notices]
        return [redact(text) for text in found if text]

    def say(self, message: str, level: int = logging.INFO) -> None:
        self._message, self._message_time = redact(message), time.monotonic()
        log.log(level, "%s", message)

    def attempt(self, action: Callable[..., object], *arguments: Any) -> None:
        """Do what the user asked; a mistake becomes a message, and the window stays."""
        try:
            action(*arguments)
        except EngineError as error:
            self.say(str(error), logging.ERROR)

    def tune(self, node: Node, name: str, value: Any, typed: bool = False) -> None:
        """It shows at once, and becomes one edit when the widget is let go."""
        if name != "enabled" and name in Node.node_exports and (identity := self.live.id_of(node)):
            self.document.set(identity, name, value)  # first, as it may refuse to rewire a mask
            return
        before = self._tuning.get((node, name), [stored_value(node, name)])[0]
        try:
            if typed:
                set_from_text(node, name, str(value), self.scene.parent)
            else:
                node.set(name, value, self.scene.parent)
        except Exception as error:  # a script's `property_changed` may raise anything
            raise EngineError(explain(error)) from None
        self._tuning[node, name] = before, stored_value(node, name)

    def cancel_tuning(self) -> None:
        for (node, name), (before, _) in list(self._tuning.items()):
            self.attempt(self.tune, node, name, before)
        self._tuning.clear()

    def finish_tuning(self) -> None:
        tuning, self._tuning = self._tuning, {}
        for (node, name), (_, value) in tuning.items():
            self.attempt(self.live.keep, node, name, value)

    def undo(self) -> None:
        self.finish_tuning()
        self.document.undo()

    def redo(self) -> None:
        self.finish_tuning()
        self.document.redo()

    def save(self) -> None:
        if self.read_only:
            raise EngineError(f"a bundled scene is never changed; play a copy of {self.scene}")
        self.finish_tuning()
        self.document.save()
        self.say(f"saved {self.scene}")

    def save_as(self, path: Path) -> None:
        self.finish_tuning()
        self.document.save_as(path)
        self.read_only = False
        self.say(f"saved {self.scene}")

    def keep_unsaved(self) -> None:
        """For a run that ends without asking, as by Ctrl-C or a script's `quit`."""
        if self.document.modified and not self.discarding:
            folder = Path() if self.read_only else self.scene.parent
            path = under_free_name(
                folder / f"{self.scene.stem}-unsaved.yaml", self.document.save_copy
            )
            log.info("the unsaved edits are in %s", path)

    def toggle(self, flag: str) -> None:
        setattr(self, flag, not getattr(self, flag))

    def toggle_pause(self) -> None:
        self.clock.paused = not self.clock.paused

    @property
    def position(self) -> float:
        return self.tree.picture.frame.time - (self.run.feed.start if self.run.feed else 0)

    def seek(self, seconds: float) -> None:
        if self.run.feed and self.run.feed.duration:
            self.clock.seek(self.run.feed, seconds)

    def screenshot(self) -> None:
        path = under_free_name(
            self._new_file(".png"), lambda path: save_screenshot(self.tree, Destination(path))
        )
        self.say(f"saved {path}")

    def toggle_recording(self) -> None:
        recording, self.recording = self.recording, None
        if recording:
            recording.close()
            self.say(f"saved {recording.path}")
        else:
            self.recording = under_free_name(self._new_file(".mp4"), Recording)
            self.say(f"recording to {self.recording.path}")

    def _new_file(self, suffix: str) -> Path:
        return Path(f"{self.scene.stem}-{datetime.now():%Y%m%d-%H%M%S}{suffix}")

    def play_file(self, path: str) -> None:
        if (source := main_source(self.tree.root)) is None:
            raise EngineError("this scene has no SourceNode to play a file")
        source.set("source", path, Path())

    def close(self) -> None:
        if self.recording:
            self.toggle_recording()
