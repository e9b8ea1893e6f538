"""Facestage: a small scene-graph engine. These names are its public API."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, so that `engine --help` does not wait for NumPy.
        if name != "__all__" and (name.startswith("_") or find_spec(f"engine.{name}")):
            raise AttributeError(name)
        return getattr(import_module("engine.api"), name)
