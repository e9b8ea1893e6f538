"""Where the product's files are, and how files are read and written safely."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from engine import limits
from engine.errors import EngineError, cause_of

_PACKAGE = Path(__file__).resolve().parent
# A wheel holds the data folders inside the package; a checkout holds them beside it.
DATA = _PACKAGE if (_PACKAGE / "shaders").is_dir() else _PACKAGE.parent
SHADERS = DATA / "shaders"
ASSETS = DATA / "assets"
SCENES = DATA / "scenes"


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("ENGINE_CACHE_DIR") or user_cache_path("facestage"))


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
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` if the block ends well, and vanishes if not."""
    # The name is fixed so that the next run clears what a killed run left.
    scratch = path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.unlink(missing_ok=True)
        scratch.touch(exist_ok=False)
        # An open handle keeps the inode from being reused, which makes the identity test sound.
        with scratch.open("r+b") as held:
            identity = os.fstat(held.fileno())
            try:
                yield scratch
                os.fsync(held.fileno())
                if not os.path.samestat(identity, scratch.stat()):
                    raise EngineError(f"{path}: another process is writing this file")
                held.close()
                if os.name == "posix" and path.exists():
                    shutil.copymode(path, scratch)
                scratch.replace(path)
            finally:
                with suppress(OSError):
                    if os.path.samestat(identity, scratch.stat()):
                        held.close()
                        scratch.unlink()
    except OSError as error:
        raise EngineError(f"cannot write {path}: {cause_of(error)}") from None
