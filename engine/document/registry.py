"""Where node types come from: entry points, and scripts beside a scene."""

import hashlib
import os
import sys
import types
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from engine.errors import EngineError, suggest
from engine.interrupts import SCRIPT_MODULE_PREFIX
from engine.tree.failures import explain
from engine.tree.node import Node

ENTRY_POINT_GROUP = "engine.nodes"
_script_folders: set[str] = set()
_scripts: dict[Path, tuple[bytes, types.ModuleType]] = {}


@cache
def _entry_points() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=ENTRY_POINT_GROUP)}


def type_names() -> list[str]:
    return ["Node", *sorted(_entry_points())]


def node_type(name: str) -> type[Node]:
    if name == "Node":
        return Node
    if name not in _entry_points():
        raise EngineError(f"unknown node type '{name}'{suggest(name, type_names())}")
    try:
        found = _entry_points()[name].load()
    except Exception as error:
        raise EngineError(f"the plugin for {name} cannot be loaded: {explain(error)}") from None
    if not (isinstance(found, type) and issubclass(found, Node)):
        raise EngineError(f"the entry point {name} is not a subclass of Node")
    return found


def load_script(path: Path) -> types.ModuleType:
    """Run a Python file as a module, and again only if its text has changed."""
    path = path.resolve()
    name = f"{SCRIPT_MODULE_PREFIX}{hashlib.sha256(os.fsencode(path)).hexdigest()[:12]}"
    previous = sys.modules.get(name)
    try:
        source = path.read_bytes()
        if path in _scripts and _scripts[path][0] == source:
            return _scripts[path][1]
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(path)
        _script_folders.add(str(path.parent))
        if str(path.parent) not in sys.path:
            sys.path.append(str(path.parent))  # so that it can import the files beside it
        # Python's own loader would trust a .pyc from a save in the same second.
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        if previous:
            sys.modules[name] = previous
        raise EngineError(explain(error)) from None
    _scripts[path] = source, module
    return module


def is_built_in(module: str) -> bool:
    return module.partition(".")[0] in ("engine", "engine_nodes")


def helper_modules() -> dict[Path, str]:
    """The modules that scripts have imported from beside themselves, by file."""
    found = {}
    for name, module in list(sys.modules.items()) if _script_folders else ():
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        base = file.removesuffix(".py").removesuffix(f"{os.sep}__init__")
        folder = base.removesuffix(os.sep + name.replace(".", os.sep))
        if folder in _script_folders and not is_built_in(name):
            found[Path(file)] = name
    return found


def forget_scripts() -> None:
    """Make each script run again when next loaded, because a module that it imports changed."""
    _scripts.clear()


def script_type(path: Path, name: str | None) -> type[Node]:
    module = load_script(path)
    found = {
        key: item
        for key, item in vars(module).items()
        if isinstance(item, type) and issubclass(item, Node)
    }
    if name in found:
        return found[name]
    own = {key: kind for key, kind in found.items() if kind.__module__ == module.__name__}
    if name is None and len(own) == 1:
        return next(iter(own.values()))
    if not own:
        raise EngineError(f"{path.name} defines no subclass of Node")
    if name is None:
        raise EngineError(f"{path.name} defines {', '.join(own)}; choose one with type:")
    raise EngineError(f"{path.name} has no node class '{name}'{suggest(name, own)}")
