"""Who owns each GL object, and how many are alive."""

import sys
import weakref
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar, cast

from engine.gpu.context import check_thread, context


class Owner:
    """Something whose GPU objects are released with it."""

    _resources: "weakref.WeakSet[Resource] | None" = None

    @property
    def folder(self) -> Path:
        """The folder of the file that defines its class, where relative paths in its code start."""
        file = getattr(sys.modules.get(type(self).__module__), "__file__", None)
        return Path(file).parent if file else Path()

    def own(self, resource: "Resource") -> None:
        """Take charge of a GPU object. Those made in a node's hooks are the node's already."""
        if self._resources is None:
            self._resources = weakref.WeakSet()
        self._resources.add(resource)

    def release_owned(self) -> None:
        for resource in list(self._resources or ()):
            resource.release()


class _Running:
    owner: Owner | None = None


running = _Running()
"""The node whose code is running. It owns the GPU objects that are made meanwhile."""

_everything: "weakref.WeakSet[Resource]" = weakref.WeakSet()
_shared: "dict[Hashable, Resource]" = {}
_holders: Counter[Hashable] = Counter()
R = TypeVar("R", bound="Resource")


@contextmanager
def owned_by(owner: Owner | None) -> Iterator[None]:
    previous, running.owner = running.owner, owner
    try:
        yield
    finally:
        running.owner = previous


def beside_owner(path: str | Path) -> Path:
    """A relative path in a node's code starts at the folder of that node's script."""
    return (running.owner.folder if running.owner else Path()) / path


class Resource:
    """A GPU object. It is freed by `release`, with its node, or once nothing refers to it."""

    files: tuple[Path, ...] = ()
    """The files that it was made from, for live reload."""

    def __init__(self) -> None:
        self._finalizer: Callable[[], object] | None = None
        self._context = context()
        if _release_everything not in self._context.on_close:
            self._context.on_close.insert(0, _release_everything)
        _everything.add(self)
        if running.owner is not None:
            running.owner.own(self)

    def _hold(self, delete: Callable[[], None]) -> None:
        """Take charge of a GL object. `delete` must not refer to `self`."""
        live, kind = self._context.live, type(self).__name__
        live[kind] += 1

        def free() -> None:
            delete()
            live[kind] -= 1

        self._finalizer = weakref.finalize(self, self._context.garbage.append, free)

    def release(self) -> None:
        check_thread()
        if self._finalizer:
            self._finalizer()
            self._context.collect()
        _everything.discard(self)

    def reload(self) -> None:
        """Read `files` again. On an error the object stays as it was."""


class Share(Resource, Generic[R]):
    """One user's hold on a resource that all with the same key use. The last to let go frees it."""

    def __init__(self, key: Hashable, make: Callable[[], R]) -> None:
        super().__init__()
        if key not in _shared:
            with owned_by(None):
                _shared[key] = make()
        _holders[key] += 1
        self.resource = cast(R, _shared[key])
        self._hold(lambda: _let_go(key))

    @staticmethod
    def existing(key: Hashable) -> Resource | None:
        return _shared.get(key)


def _let_go(key: Hashable) -> None:
    _holders[key] -= 1
    if not _holders[key]:
        del _holders[key]
        _shared.pop(key).release()


def _release_everything() -> None:
    for resource in list(_everything):
        resource.release()


def file_resources() -> list[Resource]:
    return [resource for resource in list(_everything) if resource.files]


def live_objects() -> dict[str, int]:
    """How many GL objects of each kind exist."""
    context().collect()
    return dict(+context().live)
