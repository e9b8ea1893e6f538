"""Where the product's files are, and how files are read and written safely."""

import errno
import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from engine import limits
from engine.errors import EngineError, cause_of

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the data folders inside the package; a checkout holds them beside it.
DATA = _PACKAGE if (_PACKAGE / "shaders").is_dir() else _PACKAGE.parent
SHADERS = DATA / "shaders"
ASSETS = DATA / "assets"
SCENES = DATA / "scenes"


class NameTaken(EngineError):
    """A file cannot be written, because another has its name or is about to."""


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("ENGINE_CACHE_DIR") or user_cache_path("facestage"))


def holding_file(path: Path) -> Path:
    """The zip that a path such as `bundle.task/model.tflite` goes through, or else the path."""
    return next(filter(os.path.isfile, (path, *path.parents)), path)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limits.TEXT_BYTES + 1)
        if len(data) > limits.TEXT_BYTES:
            raise EngineError(f"{path}: larger than the limit of {limits.TEXT_BYTES >> 20} MB")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise EngineError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise EngineError(f"{path}: {cause_of(error)}") from None


@contextmanager
def write_errors(name: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EngineError(f"cannot write {name}: {cause_of(error)}") from None


def rename_over(scratch: Path, path: Path) -> None:
    if os.name == "posix" and path.exists():
        with suppress(OSError):  # FAT has no modes
            shutil.copymode(path, scratch)
    scratch.replace(path)


def rename_unless_taken(scratch: Path, path: Path) -> None:
    """Raises FileExistsError if the name is taken, however lately."""
    try:
        path.hardlink_to(scratch)
    except OSError:
        # FAT and many shares have no hard links, but can claim a name with an empty file.
        path.touch(exist_ok=False)
        try:
            scratch.replace(path)
        except OSError:
            path.unlink()
            raise
    scratch.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path, rename: Callable[[Path, Path], None] = rename_over) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block ends well, and vanishes if not.

    A file that the user names as an output goes through `engine.destination` instead.
    """
    # The name is fixed so that the next run clears what a killed run left.
    stem = hashlib.sha256(os.fsencode(path.name.casefold())).hexdigest()[:16]
    scratch = path.with_name(f".{stem}.part")
    with write_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # The lock is a file of its own, because on SMB a lock bars even its holder's other handles.
        with _sole_writer(path, scratch.with_suffix(".lock")):
            scratch.unlink(missing_ok=True)
            scratch.touch(exist_ok=False)
            try:
                yield scratch
                with scratch.open("r+b") as file:
                    os.fsync(file.fileno())
                rename(scratch, path)
            finally:
                with suppress(OSError):
                    scratch.unlink()


@contextmanager
def _sole_writer(path: Path, lock: Path) -> Iterator[None]:
    with lock.open("ab") as held:
        try:
            _lock(held)
            ours = os.path.samestat(os.fstat(held.fileno()), lock.stat())
        except (BlockingIOError, PermissionError, FileNotFoundError):
            ours = False
        if not ours:
            raise NameTaken(f"{path}: another process is writing this file")
        try:
            yield
        finally:
            if sys.platform == "win32":  # which cannot remove an open file
                held.close()
            with suppress(OSError):
                lock.unlink()


def _lock(file: IO[bytes]) -> None:
    """The system lets go of it when the process ends, however that happens."""
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP):  # some shares
                raise
