"""New scripts and shaders. Each takes a free name, so no file is replaced."""

import keyword
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import Template

from engine.destination import Destination, under_free_name
from engine.files import ASSETS, read_text
from engine.tree.node import Node

_TEMPLATES = ASSETS / "templates"
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z\d]+(?![a-z])")
_LONGEST_NAME = 60


def class_name(node: Node) -> str:
    name = "".join(word[0].upper() + word[1:] for word in _WORD.findall(node.name))
    usable = name.isidentifier() and not keyword.iskeyword(name) and name != type(node).__name__
    return name if usable else f"My{name or type(node).__name__}"


def script_for(node: Node) -> str:
    """A subclass of the node's class that does just what that does."""
    base = type(node)
    imports = "from engine import Node, export"
    if base is not Node:
        imports = f"from engine import export\nfrom {base.__module__} import {base.__name__}"
    template = Template(read_text(_TEMPLATES / "script.py.in"))
    return template.substitute(imports=imports, name=class_name(node), base=base.__name__)


def shader() -> str:
    return read_text(_TEMPLATES / "shader.frag")


@contextmanager
def new_file(folder: Path, name: str, suffix: str, text: str) -> Iterator[Path]:
    """Write a file named after a node, and take it back if the block fails."""
    stem = "_".join(_WORD.findall(name)).lower()[:_LONGEST_NAME] or "node"
    if suffix == ".py" and stem in {*sys.stdlib_module_names, *sys.modules}:
        stem = f"my_{stem}"  # `python` in this folder would import it in that module's place

    def write(path: Path) -> Path:
        with Destination(path).whole() as scratch:
            scratch.write_text(text, "utf-8")
        return path

    path = under_free_name(folder.absolute() / f"{stem}{suffix}", write)
    try:
        yield path
    except Exception:
        path.unlink()
        raise
