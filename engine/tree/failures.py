"""Wording an exception in a node's code for the person who wrote that node."""

import sysconfig
import traceback
from pathlib import Path

from engine.errors import EngineError
from engine.tree.node import Node

_NOT_THE_USERS = {"engine", "engine_nodes", "importlib"}


class NodeError(EngineError):
    def __init__(self, node: Node, error: BaseException) -> None:
        place = f"{origin.place}: " if (origin := node.node_state.origin) else ""
        super().__init__(f"{place}{node.path}: {explain(error)}")
        self.node = node


def explain(error: BaseException) -> str:
    """The error, with only the user's own part of the traceback."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    summary = str(error) if isinstance(error, EngineError) else f"{type(error).__name__}: {error}"
    libraries = (sysconfig.get_path("purelib"), sysconfig.get_path("stdlib"))
    frames = [
        frame
        for frame, (live, _) in zip(
            traceback.extract_tb(error.__traceback__),
            traceback.walk_tb(error.__traceback__),
            strict=False,
        )
        if live.f_globals.get("__name__", "").partition(".")[0] not in _NOT_THE_USERS
    ]
    # An installed plugin's frames are worth showing only if none of the user's own are there.
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    shown = own if own or isinstance(error, EngineError) else frames
    lines = [f"  {Path(f.filename)}:{f.lineno} in {f.name}\n    {f.line}" for f in shown[-8:]]
    return "\n".join([summary, *lines])
