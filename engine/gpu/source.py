"""Shader text: includes, and the way back from a driver's line numbers to the user's files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from engine import limits
from engine.errors import EngineError
from engine.files import SHADERS, read_text
from engine.gpu.resource import beside_owner

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_INCLUDE = re.compile(r'\s*#\s*include\b\s*(?:["<]([^">\0]+)[">]\s*$)?')
_HEADER = re.compile(r"\s*#\s*(version|extension)\b")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# Mesa writes 0:12(3), NVIDIA 0(12), AMD and Intel ERROR: 0:12.
_LOG_PLACE = re.compile(r"^(?:(?:ERROR|WARNING): )?\d+[:(](\d+)\)?(?:\(\d+\))? ?: ?", re.MULTILINE)

Defines = Mapping[str, bool | int | float | Path]
"""Numbers to define. A path is the file that `#include NAME` stands for."""


class ShaderError(EngineError):
    pass


def shader_path(name: str | Path, folder: Path | None = None) -> Path:
    """`engine/...` names a bundled shader. Other names start beside the file that uses them."""
    if isinstance(name, str):
        name = name.replace("\\", "/")
        if name.startswith("engine/"):
            return SHADERS / name.removeprefix("engine/")
    return (folder / name if folder else beside_owner(name)).absolute()


@dataclass
class ShaderSource:
    lines: list[str] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    @classmethod
    def generated(cls, text: str, name: str) -> "ShaderSource":
        lines = text.split("\n")
        return cls(lines, [f"{name}:{number}" for number in range(1, len(lines) + 1)])

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"

    def explain(self, log: str) -> str:
        """A driver's log, with each place given as the file and line that the user wrote."""

        def place(match: re.Match[str]) -> str:
            return self.origins[min(max(int(match[1]), 1), len(self.origins)) - 1] + ": "

        explained, count = _LOG_PLACE.subn(place, log.strip())
        return explained if count else f"{self.origins[-1].rpartition(':')[0]}: {explained}"


def without_comments(text: str) -> str:
    """Drivers choke on text that is not ASCII, even in comments. Line numbers are kept."""
    return _COMMENT.sub(lambda match: " " + "\n" * match[0].count("\n"), text)


def load_source(path: Path, defines: Defines | None = None) -> ShaderSource:
    """Read a shader and its includes, each once. `#version 430` is supplied if it is left out."""
    defines = defines or {}
    body = ShaderSource()
    header = [("#version 430 core", f"{path}:1")]

    def read(file: Path, included_at: str) -> None:
        file = file.resolve()
        if file in body.files:
            return
        if len(body.files) == limits.SHADER_FILES:
            raise ShaderError(f"{included_at}more than the limit of {limits.SHADER_FILES} includes")
        body.files.append(file)
        try:
            text = "\n".join(read_text(file).splitlines())
        except EngineError as error:
            raise ShaderError(f"{included_at}{error}") from None
        if len(body.lines) + text.count("\n") > limits.SHADER_LINES:
            raise ShaderError(f"{file}: more than the limit of {limits.SHADER_LINES:,} lines")
        for number, line in enumerate(without_comments(text).split("\n"), 1):
            origin = f"{file}:{number}"
            if not line.isascii() or "\0" in line:
                odd = next(letter for letter in line if not "\0" < letter < "\x80")
                raise ShaderError(f"{origin}: GLSL allows {odd!r} only in a comment")
            if include := _INCLUDE.match(line):
                named = include[1] or defines.get(line[include.end() :].strip())
                if not isinstance(named, str | Path):
                    raise ShaderError(f'{origin}: write an include as #include "file.glsl"')
                read(shader_path(named, file.parent), f"{origin}: cannot include ")
            elif directive := _HEADER.match(line):
                if directive[1] == "version":
                    header[0] = (line, origin)
                else:
                    header.append((line, origin))
            else:
                body.lines.append(line)
                body.origins.append(origin)

    read(path, "")
    for name, value in defines.items():
        if not _IDENTIFIER.fullmatch(name) or not isinstance(value, int | float | Path):
            raise ShaderError(f"{path}: a define is a name and a number, not {name!r}: {value!r}")
        if not isinstance(value, Path):
            header.append((f"#define {name} {value + 0}", f"{path}:1"))
    body.lines[:0] = [line for line, _ in header]
    body.origins[:0] = [origin for _, origin in header]
    return body
