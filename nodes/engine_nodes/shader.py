"""ShaderNode: a shader file as an effect."""

import re
from pathlib import Path
from typing import Any, Literal

from engine import (
    Buffer,
    ComputeProgram,
    DispatchArguments,
    DrawProgram,
    EngineError,
    LiveTexture,
    Node,
    Regions,
    Resource,
    export,
    load_source,
    owned_by,
    shader_path,
)
from engine_nodes.background import PersonAbove
from engine_nodes.face_pass import FacePass
from engine_nodes.model import ModelAbove
from engine_nodes.uniforms import uniform_properties


class ShaderNode(Node):
    """Runs a fragment or compute shader over the frame or each face. Uniforms are properties."""

    shader: Path | None = export(None, restart=True, doc="A .frag or .comp file.")
    over: Literal["frame", "faces"] = export("frame", restart=True)
    face_scale: float = export(1.0, min=0, max=10, doc="A face's quad, in boxes.")

    def property_changed(self, name: str) -> None:
        if name == "shader":
            self.declare_uniforms(_files_of(self.shader) if self.shader else [])

    def declare_uniforms(self, files: list[Path]) -> None:
        found = list(uniform_properties(files))
        self.declare([prop for prop, _ in found])
        self._lengths = {prop.name: length for prop, length in found}

    def start(self) -> None:
        if self.shader is None:
            raise EngineError("it needs a shader: give it a .frag or .comp file")
        self._effect = _Effect(self, self.shader)
        self._textures: dict[str, LiveTexture] = {}
        self._no_detections = Buffer(256)

    def render(self) -> None:
        canvas, effect = self.picture.canvas, self._effect
        found = self.detections if self.over == "faces" else self.find_input(Regions)
        inputs = {
            name: value for name, value in self._inputs().items() if effect.program.uses(name)
        }
        if effect.program.uses("PICTURE"):
            inputs["PICTURE"] = self.picture.snapshot()
        if effect.program.uses("PERSON"):
            if (above := self.find_input(PersonAbove)) is None:
                raise EngineError("its shader reads PERSON, so it needs a BackgroundNode above it")
            inputs["PERSON"] = above.node.person()
        if effect.program.uses("Detections") and not (found and effect.face_pass):
            inputs["Detections"] = found.buffer if found else self._no_detections
        if found and effect.face_pass:
            effect.face_pass.draw(canvas, found, "alpha", **inputs)
        elif isinstance(effect.program, DrawProgram):
            effect.program.draw(canvas, 1, "replace", **inputs)
        elif found and effect.groups:
            effect.groups.copy_count(found.buffer)
            effect.program.run_indirect(effect.groups, **inputs)
        else:
            effect.program.run(*canvas.size, **inputs)

    def _inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {
            "TIME": self.tree.time,
            "MOUSE": self.tree.mouse,
            "FACE_SCALE": self.face_scale,
        }
        inputs |= {"RESOLUTION": self.picture.size, "CANVAS": self.picture.canvas}
        for name, length in self._lengths.items():
            if length:
                inputs[name] = getattr(self, name)[:length] if length > 1 else getattr(self, name)
            elif self._effect.program.uses(name):
                if name not in self._textures:
                    self._textures[name] = LiveTexture(self, name)
                inputs[name] = self._textures[name].now()
        if model := self.find_input(ModelAbove):
            inputs |= model.node.shader_inputs()
        return inputs


def _files_of(shader: Path) -> list[Path]:
    """A shader and its includes. The `main` in effect.glsl only calls the user's."""
    source, wrapper = load_source(shader), f"{shader_path('engine/effect.glsl')}:"
    lines = zip(source.lines, source.origins, strict=True)
    if not any(re.search(r"\bmain\b", line) for line, at in lines if not at.startswith(wrapper)):
        raise EngineError(f"{shader}: it has no main; write void main() {{ ... }}")
    return source.files


class _Effect(Resource):
    """The program and its properties, which a reload replaces together or not at all."""

    def __init__(self, node: ShaderNode, shader: Path) -> None:
        super().__init__()
        self._node, self._shader = node, shader
        self.reload()

    def reload(self) -> None:
        with owned_by(self._node):
            self._build()

    def _build(self) -> None:
        compute, over_faces = self._shader.suffix.lower() == ".comp", self._node.over == "faces"
        defines = {"COMPUTE": compute, "OVER_FACES": over_faces}
        program: ComputeProgram | DrawProgram
        if compute:
            program = ComputeProgram(self._shader, defines)
        else:
            program = DrawProgram("engine/draw/effect.vert", self._shader, defines)
        self._node.declare_uniforms(list(program.files))
        self.program, self.files, program.files = program, program.files, ()
        self.face_pass = (
            FacePass(program) if over_faces and isinstance(program, DrawProgram) else None
        )
        self.groups = DispatchArguments() if over_faces and compute else None
