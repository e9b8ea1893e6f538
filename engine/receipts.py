"""Knowing that the engine wrote a file, and that no one has changed it since.

Receipts are kept in the cache. Nothing is put beside the outputs, which may be handed on.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from engine.files import cache_folder

_LARGEST_HASHED = 1 << 20


@dataclass(frozen=True)
class Receipt:
    kind: str
    """What sort of file it is, such as "screenshot"."""
    recipe: str = ""
    """A digest of all that went into it."""
    also_used: Mapping[str, str] = field(default_factory=dict)
    """Fingerprints of the files that only the run showed to be needed, such as includes."""
    findings: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """What the run had to say about it."""


EMPTY = Receipt("empty")
"""Stands for any file with nothing in it to lose, as `mktemp` makes."""


def state_of(file: Path) -> str:
    status = file.stat()
    return f"{status.st_size} {status.st_mtime_ns}"


def seal_of(file: Path) -> str:
    """What any edit changes and renaming does not. Time alone is too coarse: 2 s on FAT."""
    content = file.read_bytes() if file.stat().st_size <= _LARGEST_HASHED else b""
    return f"{state_of(file)} {hashlib.sha256(content).hexdigest()}"


def _place_of(file: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(file))).hexdigest()
    return cache_folder() / "receipts" / name


def keep_receipt(file: Path, seal: str, receipt: Receipt) -> None:
    """With no usable cache, the file will pass for someone else's."""
    with suppress(OSError):
        place = _place_of(file)
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_text(json.dumps([seal, asdict(receipt)], default=float))


def receipt_for(file: Path) -> Receipt | None:
    """None if the file is someone else's, or has been changed."""
    with suppress(OSError, ValueError, TypeError):
        if not file.stat().st_size:
            return EMPTY
        seal, fields = json.loads(_place_of(file).read_bytes())
        if seal == seal_of(file):
            return Receipt(**fields)
    return None
