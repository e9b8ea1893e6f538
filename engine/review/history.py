"""The corrections as they are edited. Every step is saved at once, and can be undone."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from engine import limits
from engine.corrections.file import format_corrections, parse_corrections
from engine.corrections.model import Correction, Corrections
from engine.destination import Destination, Originals, real_path, under_free_name
from engine.errors import EngineError
from engine.files import read_text
from engine.flow.keyframes import box_slip
from engine.receipts import Receipt

Changes = Mapping[Correction, Correction | None]


class History:
    def __init__(self, path: Path, footage: Path, digest: str) -> None:
        self._footage, self._digest = footage, digest
        self.path, self.problem = path, ""
        """`problem` says why the last step could not be saved."""
        self._saved = read_text(path) if path.exists() else None
        items: Iterable[Correction] = ()
        if self._saved:
            if not (file := parse_corrections(self._saved, path)).is_for(digest):
                raise EngineError(
                    f"{path} was made for other footage than {footage}; "
                    "name a new file with --corrections"
                )
            items = file.items
        folder = next(folder for folder in real_path(path).parents if folder.exists())
        if not os.access(folder, os.W_OK):
            raise EngineError(f"cannot save in {folder}; name another place with --corrections")
        self._states, self._at = [Corrections(items)], 0
        self._typed = bool(self._saved) and self._saved != self._text()

    @property
    def now(self) -> Corrections:
        return self._states[self._at]

    @property
    def can_undo(self) -> bool:
        return self._at > 0

    @property
    def can_redo(self) -> bool:
        return self._at + 1 < len(self._states)

    def change(self, size: tuple[int, int], changes: Changes, *added: Correction | None) -> None:
        """One step. Nothing is taken that a render would refuse."""
        items = _changed(self.now, changes, added)
        for item in filter(None, (*changes.values(), *added)):
            for box in item.path.boxes:
                if slip := box_slip(box, size if item.hides else None):
                    raise EngineError(slip)
        if sum(len(item.path.times) for item in items) > limits.CORRECTION_BOXES:
            raise EngineError(f"that is past the limit of {limits.CORRECTION_BOXES:,} boxes")
        if items != list(self.now.items):
            self._states[self._at + 1 :] = [Corrections(items)]
            self.go(1)

    def amend(self, old: Correction, new: Correction) -> None:
        """As if it had been so from the first."""
        self._states = [Corrections(_changed(state, {old: new})) for state in self._states]
        self.save()

    def go(self, steps: int) -> None:
        self._at = min(max(self._at + steps, 0), len(self._states) - 1)
        self.save()

    def _text(self) -> str:
        return format_corrections(self._digest, self._footage.name, self.now.items)

    def save(self) -> None:
        """What someone typed into the file, now or before, is first kept under another name."""
        try:
            found = read_text(self.path) if self.path.exists() else None
            if found and (self._typed or found != self._saved):
                typed = self.path.with_stem(f"{self.path.stem}-as-typed")
                under_free_name(typed, lambda path: self._write(Destination(path), found))
                self._typed, self._saved = False, found
            own = Destination(self.path, originals=Originals([self._footage]), overwrite=True)
            own.receipt = Receipt("corrections")
            self._write(own, text := self._text())
            self._saved, self.problem = text, ""
        except EngineError as error:
            self.problem = f"not saved: {error}"

    def close(self) -> None:
        if self.problem:
            self.save()
        if self.problem:
            rescued = Path(tempfile.mkdtemp(prefix="facestage-"), self.path.name)
            self._write(Destination(rescued), self._text())
            raise EngineError(f"the corrections were {self.problem}. They are in {rescued}")

    @staticmethod
    def _write(destination: Destination, text: str) -> None:
        with destination.whole() as scratch:
            scratch.write_bytes(text.encode())


def _changed(
    state: Corrections, changes: Changes, added: Iterable[Correction | None] = ()
) -> list[Correction]:
    return list(filter(None, (*(changes.get(item, item) for item in state.items), *added)))
