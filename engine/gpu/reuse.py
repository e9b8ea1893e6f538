"""A batch starts its scene afresh for each file. This spares it reading and compiling again."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
_kept: list[dict[Hashable, Any]] = []


@contextmanager
def reusing() -> Iterator[None]:
    _kept.append({})
    try:
        yield
    finally:
        _kept.pop()


def reused(key: Hashable, make: Callable[[], T]) -> T:
    """Inside `reusing`, what was made for this key before. Outside it, always a new one."""
    if not _kept:
        return make()
    if key not in _kept[-1]:
        _kept[-1][key] = make()
    result: T = _kept[-1][key]
    return result
