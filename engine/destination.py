"""The one rule for every file that is written for the user.

An original is never replaced, nor is anything but a plain file. Any other file is replaced only
if the engine wrote it, no one has changed it since, and its receipt shows it to be an earlier
version of the new one. `--overwrite` lifts that last condition for `-o` outputs, and no other.
Links are written through, and missing folders are made.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from engine.errors import EngineError
from engine.files import NameTaken, rename_over, rename_unless_taken, whole_file, write_errors
from engine.receipts import Receipt, keep_receipt, receipt_for, seal_of

T = TypeVar("T")
_MOST_NAMES_TRIED = 10_000


def real_path(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links, until 3.13


def _identities(path: Path) -> set[object]:
    """The inode finds a file under another name, and the path finds one that was saved anew."""
    try:
        status = path.stat()
    except OSError:
        return set()
    return {(status.st_dev, status.st_ino), real_path(path)}


class Originals:
    """The files that a run reads."""

    def __init__(self, files: Iterable[Path] = ()) -> None:
        self._identities = {identity for file in files for identity in _identities(file)}

    def protect(self, path: Path) -> None:
        if not self._identities.isdisjoint(_identities(path)):
            raise NameTaken(f"{path} is an input, and inputs are never overwritten")


@dataclass
class Destination:
    path: Path
    refusal: str = "is left as it is"
    """The end of the message "PATH exists, and ..."."""
    replaces: Callable[[Receipt], bool] = lambda _: False
    """Which of the engine's own unchanged files may go."""
    originals: Originals = field(default_factory=Originals)
    overwrite: bool = False
    receipt: Receipt | None = None
    """Kept for the new file. It may be set while the file is being written."""
    irreplaceable: bool = False
    """If the name is taken in the meantime, the new file is kept under a numbered one."""

    def check(self) -> None:
        """Raise NameTaken if the rule forbids writing here just now."""
        self.originals.protect(self.path)
        if os.path.lexists(real_path(self.path)):
            self._check_existing(self._target())

    def _check_existing(self, file: Path) -> None:
        if file.is_symlink() or not file.is_file():
            raise NameTaken(f"{self.path} exists, and is not a plain file; choose another name")
        if not (self.overwrite or ((found := receipt_for(file)) and self.replaces(found))):
            raise self._refused()

    def _refused(self) -> NameTaken:
        return NameTaken(f"{self.path} exists, and {self.refusal}")

    @contextmanager
    def whole(self) -> Iterator[Path]:
        """Yield a scratch path that takes the name if the block ends well and the rule allows."""
        self.check()
        with whole_file(self._target(), self._take_name) as scratch:
            yield scratch

    def _target(self) -> Path:
        return real_path(self.path) if self.path.is_symlink() else self.path

    def _take_name(self, scratch: Path, target: Path) -> None:
        try:
            self._rename(scratch, target)
        except NameTaken as error:
            if not self.irreplaceable:
                raise

            def keep(path: Path) -> Path:
                rename_unless_taken(scratch, path)
                return path

            raise NameTaken(f"{error}. The new one is {under_free_name(target, keep)}") from None

    def _rename(self, scratch: Path, target: Path) -> None:
        seal = seal_of(scratch)
        try:
            rename_unless_taken(scratch, target)
        except FileExistsError:
            self.originals.protect(target)
            self._check_existing(target)
            rename_over(scratch, target)
        if self.receipt:
            keep_receipt(target, seal, self.receipt)

    def claim(self) -> Path:
        """Make the file, empty, for what must be written in place. This replaces nothing."""
        target = self._target()
        with write_errors(self.path):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                target.touch(exist_ok=False)
            except FileExistsError:
                raise self._refused() from None
        return target


def under_free_name(path: Path, write: Callable[[Path], T]) -> T:
    """Call `write` with a.png, a-2.png and so on, until it does not find the name taken."""
    for number in range(1, _MOST_NAMES_TRIED):
        with suppress(NameTaken, FileExistsError):
            return write(path.with_stem(f"{path.stem}-{number}") if number > 1 else path)
    raise EngineError(f"cannot find a free name like {path}")
