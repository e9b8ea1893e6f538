"""Noticing saved files, and applying them."""

import logging
import re
import sys
import time
from collections.abc import Callable
from importlib import invalidate_caches
from importlib.util import cache_from_source
from pathlib import Path

from engine.document import registry
from engine.document.document import Document
from engine.document.property_values import files_named_by, files_read_by
from engine.errors import EngineError
from engine.gpu.resource import file_resources
from engine.tree.tree import Tree

log = logging.getLogger("engine")

_SECONDS_BETWEEN_POLLS = 0.025
_SECONDS_BETWEEN_LISTS = 1.0
_PLACE = re.compile(r"((?:[A-Za-z]:)?[\\/][^:\n]+):\d+")

State = tuple[int, int, int] | None


def _state(path: Path) -> State:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Reloader:
    """Polls the few files in use. That sees a save by renaming, and works on any file system."""

    def __init__(self, tree: Tree, document: Document) -> None:
        self._tree, self._document = tree, document
        self.problems: dict[object, str] = {}
        """The edits that were not applied, and why."""
        self._states: dict[Path, State] = {}
        self._unsettled: set[Path] = set()
        self._polled = self._listed = float("-inf")
        self.poll()

    def poll(self) -> list[Path]:
        """Apply what has been saved, and return the files that it came from."""
        now = time.monotonic()
        if now - self._polled < _SECONDS_BETWEEN_POLLS:
            return []
        self._polled = now
        if now - self._listed > _SECONDS_BETWEEN_LISTS or self._tree.frame_count < 3:
            self._list_files()
        states = {path: _state(path) for path in self._states}
        moving = {path for path, state in states.items() if state != self._states[path]}
        # A file is read once it has stopped changing, because editors write in several steps.
        saved = {path for path in self._unsettled - moving if states.get(path)}
        self._states, self._unsettled = states, moving
        if saved:
            self.apply(saved)
        return sorted(saved)

    def _list_files(self) -> None:
        self._listed = time.monotonic()
        files = (
            self._document.files | files_read_by(self._tree.root) | set(registry.helper_modules())
        )
        files.update(file for resource in file_resources() for file in resource.files)
        # A broken include belongs to no program yet, but its error names it.
        for message in [*self.problems.values(), *map(str, self._tree.errors.values())]:
            files.update(map(Path, _PLACE.findall(message)))
        if self._document in self.problems:  # a missing file may be about to appear
            files |= {file.parent for file in self._document.files}
        self._states = {
            path: self._states[path] if path in self._states else _state(path)
            for path in map(Path.resolve, files)
        }

    def apply(self, saved: set[Path]) -> None:
        helpers, handled = registry.helper_modules(), set[Path]()
        for resource in file_resources():
            if saved.intersection(resource.files) or resource in self.problems:
                handled.update(resource.files)
                self._attempt(resource, resource.reload)
        if saved & helpers.keys():
            for file, name in helpers.items():
                del sys.modules[name]
                Path(cache_from_source(str(file))).unlink(missing_ok=True)
            registry.forget_scripts()
        if saved & {*self._document.files, *helpers} or self._document in self.problems:
            invalidate_caches()
            self._attempt(self._document, self._document.reload)
        for node in self._tree.root.walk():
            if saved.difference(handled).intersection(map(Path.resolve, files_named_by(node))):
                self._tree.restart(node)
        self._tree.retry()
        alive = {self._document, *file_resources()}
        self.problems = {key: text for key, text in self.problems.items() if key in alive}
        self._list_files()

    def _attempt(self, key: object, action: Callable[[], None]) -> None:
        try:
            action()
            self.problems.pop(key, None)
        except EngineError as error:
            if self.problems.get(key) != str(error):
                log.error("%s", error)
            self.problems[key] = str(error)
