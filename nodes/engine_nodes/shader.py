"""ShaderNode: a shader file as an effect."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from engine import (
    Buffer,
    ComputeProgram,
    DispatchArguments,
    DrawProgram,
    EngineError,
    Feedback,
    InputEvent,
    LiveTexture,
    Node,
    Property,
    Regions,
    Resource,
    Texture,
    TextureSource,
    export,
    load_source,
    owned_by,
    shader_path,
)
from engine_nodes.background import PersonAbove
from engine_nodes.face_pass import FacePass
from engine_nodes.mesh import meshes_for
from engine_nodes.model import ModelAbove
from engine_nodes.shadertoy import CHANNELS, Shadertoy
from engine_nodes.tensor_texture import TensorTexture
from engine_nodes.uniforms import uniform_properties

_OUTPUTS = tuple(f"OUTPUT{number}" for number in range(4))


class ShaderNode(Node):
    """Runs a fragment or compute shader over the frame or each face. Uniforms are properties."""

    shader: Path | None = export(
        None, restart=True, doc="A .frag or .comp file, or one from Shadertoy."
    )
    over: Literal["frame", "faces"] = export("frame", restart=True)
    face_scale: float = export(1.0, min=0, max=10, doc="A face's quad, in boxes.")

    def property_changed(self, name: str) -> None:
        if name == "shader":
            self.declare_uniforms(_read(self.shader) if self.shader else _Text([], set()))

    def declare_uniforms(self, text: "_Text") -> None:
        found = list(uniform_properties(text.files))
        for name in CHANNELS if text.from_shadertoy else ():
            doc = "By default the picture." if name == CHANNELS[0] else ""
            found.append((Property(None, doc=doc, name=name, declared=TextureSource | None), 0))
        self.declare([prop for prop, _ in found])
        self._lengths = {prop.name: length for prop, length in found}

    def start(self) -> None:
        if self.shader is None:
            raise EngineError("it needs a shader: give it a .frag or .comp file")
        self._effect = _Effect(self, self.shader)
        self._textures: dict[str, LiveTexture] = {}
        self._no_detections = Buffer(256)
        self._outputs: dict[str, TensorTexture] = {}

    def input(self, event: InputEvent) -> None:
        if self._effect.toy:
            self._effect.toy.input(event)

    def render(self) -> None:
        canvas, effect = self.picture.canvas, self._effect
        found = self.detections if self.over == "faces" else self.find_input(Regions)
        inputs = self._inputs() | {"CANVAS": canvas}
        if effect.feedback:  # the shader draws in float, and the result is copied to the canvas
            inputs["PREVIOUS"], canvas = effect.feedback.advance()
            inputs["CANVAS"] = canvas
            if effect.leaves_gaps:
                effect.copier.draw(canvas, 1, "replace", image=self.picture.canvas)
        inputs = {name: value for name, value in inputs.items() if effect.program.uses(name)}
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
        if effect.feedback:
            effect.copier.draw(self.picture.canvas, 1, "replace", image=canvas)

    def _inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = {
            "TIME": self.tree.time,
            "MOUSE": self.tree.mouse,
            "FACE_SCALE": self.face_scale,
        }
        inputs["RESOLUTION"], effect = self.picture.size, self._effect
        for name, length in self._lengths.items():
            if length:
                inputs[name] = getattr(self, name)[:length] if length > 1 else getattr(self, name)
            elif effect.program.uses(name) and not (effect.toy and name in CHANNELS):
                inputs[name] = self._texture(name)
        if effect.toy:
            inputs |= self._toy_inputs(effect.toy)
        for number, name in enumerate(_OUTPUTS):
            if effect.program.uses(name):
                inputs[name] = self._output(number, name)
        if model := self.find_input(ModelAbove):
            inputs |= model.node.shader_inputs()
        if self._effect.program.uses("Meshes"):
            inputs["Meshes"] = meshes_for(self)
        if self._effect.program.uses("Expressions"):
            inputs["Expressions"] = meshes_for(self).expressions().range
        return inputs

    def _texture(self, name: str) -> Texture:
        if name not in self._textures:
            self._textures[name] = LiveTexture(self, name)
        return self._textures[name].now()

    def _toy_inputs(self, toy: Shadertoy) -> dict[str, Any]:
        channels, sizes = {}, []
        for name in CHANNELS:
            given = getattr(self, name)
            live = name == CHANNELS[0] and given is None
            texture = self.picture.canvas if live else self._texture(name) if given else toy.black
            sizes.append(texture.size)
            if self._effect.program.uses(name):
                channels[name] = toy.channel(name, texture, not (live or isinstance(given, Node)))
        return channels | toy.inputs(sizes)

    def _output(self, number: int, name: str) -> Texture:
        if (model := self.find_input(ModelAbove)) is None:
            raise EngineError(f"its shader reads {name}, so it needs a ModelNode above it")
        if name not in self._outputs:
            self._outputs[name] = TensorTexture()
        return self._outputs[name].take(name, model.node.safe_output(number))


class _Text(NamedTuple):
    files: list[Path]
    """A shader and its includes."""
    words: set[str]
    """Less those of effect.glsl, whose `main` only calls the user's."""

    @property
    def from_shadertoy(self) -> bool:
        wrapped = shader_path("engine/effect.glsl").resolve() in self.files
        return "mainImage" in self.words and "main" not in self.words and not wrapped


def _read(shader: Path) -> _Text:
    source, wrapper = load_source(shader), f"{shader_path('engine/effect.glsl')}:"
    lines = zip(source.lines, source.origins, strict=True)
    own = " ".join(line for line, at in lines if not at.startswith(wrapper))
    text = _Text(source.files, set(re.findall(r"\w+", own)))
    if "main" not in text.words and not text.from_shadertoy:
        raise EngineError(f"{shader}: it has no main; write void main() {{ ... }}")
    return text


class _Effect(Resource):
    """The program and its properties, which a reload replaces together or not at all."""

    def __init__(self, node: ShaderNode, shader: Path) -> None:
        super().__init__()
        self._node, self._shader = node, shader
        self.toy: Shadertoy | None = None
        self.feedback: Feedback | None = None
        self.reload()

    @cached_property
    def copier(self) -> DrawProgram:
        return DrawProgram("engine/draw/whole.vert", "engine/draw/whole.frag")

    def reload(self) -> None:
        with owned_by(self._node):
            self._build()

    def _build(self) -> None:
        compute, over_faces = self._shader.suffix.lower() == ".comp", self._node.over == "faces"
        text = _read(self._shader)
        feeds_back = "PREVIOUS" in text.words
        defines = {"COMPUTE": compute, "OVER_FACES": over_faces, "FEEDS_BACK": feeds_back}
        program: ComputeProgram | DrawProgram
        if text.from_shadertoy:
            if compute or over_faces:
                raise EngineError(f"{self._shader}: mainImage is a fragment shader over the frame")
            shaders = "engine/draw/whole.vert", "engine/shadertoy.frag"
            program = DrawProgram(*shaders, {"SHADERTOY": self._shader})
        elif compute:
            program = ComputeProgram(self._shader, defines)
        else:
            program = DrawProgram("engine/draw/effect.vert", self._shader, defines)
        self._node.declare_uniforms(text)
        self.toy = (self.toy or Shadertoy(self._node)) if text.from_shadertoy else None
        self.feedback = (self.feedback or Feedback(self._node)) if feeds_back else None
        self.leaves_gaps = compute or over_faces or "discard" in text.words
        self.program, self.files, program.files = program, program.files, ()
        self.face_pass = (
            FacePass(program) if over_faces and isinstance(program, DrawProgram) else None
        )
        self.groups = DispatchArguments() if over_faces and compute else None
