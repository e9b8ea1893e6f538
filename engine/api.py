"""The public names, which `engine` hands out."""

from engine.destination import Destination
from engine.document.loader import load_scene
from engine.errors import EngineError
from engine.files import ASSETS, read_text
from engine.flow.animations import SpriteSheet
from engine.flow.images import ImageTexture
from engine.flow.keyframes import Keyframes
from engine.flow.mesh_columns import EXPRESSIONS, MESH_POINTS
from engine.flow.picture import Box, Picture
from engine.flow.regions import (
    RECORD,
    AddedColumns,
    Face,
    Flag,
    Records,
    Regions,
    make_records,
    to_faces,
)
from engine.flow.sprites import only_sprites
from engine.flow.tensor_input import Preprocessor
from engine.flow.tracks import Tracks
from engine.flow.views import TensorFormat, View
from engine.gpu.buffers import AppendBuffer, Buffer, DispatchArguments, DrawArguments
from engine.gpu.context import context
from engine.gpu.depth import Depth
from engine.gpu.programs import Blend, ComputeProgram, DrawProgram
from engine.gpu.resource import Resource, live_objects, owned_by
from engine.gpu.source import load_source, shader_path
from engine.gpu.textures import Texture
from engine.gpu.timer import GpuTimer
from engine.inference.backends import Backend, Networks
from engine.inference.model import Model, load_model
from engine.inference.network import Network, Tensor
from engine.inference.store import HubModel, UrlModel
from engine.media.frame import Frame
from engine.media.sound_file import load_sound
from engine.media.sounds import Sound
from engine.media.times import clock
from engine.run.doubts import Doubt
from engine.run.run import Run
from engine.run.source import Source
from engine.tree.audible import Audible
from engine.tree.color import Color
from engine.tree.events import InputEvent
from engine.tree.feedback import Feedback
from engine.tree.live_texture import LiveTexture, TextureSource
from engine.tree.node import Node
from engine.tree.properties import Property, export, find_file
from engine.tree.redaction import Mask
from engine.tree.sensor import Sensor
from engine.tree.signals import Signal
from engine.tree.tree import Tree
from engine.tree.tween import Tween
from engine.vector import Vec2

__all__ = [
    "ASSETS",
    "EXPRESSIONS",
    "MESH_POINTS",
    "RECORD",
    "AddedColumns",
    "AppendBuffer",
    "Audible",
    "Backend",
    "Blend",
    "Box",
    "Buffer",
    "Color",
    "ComputeProgram",
    "Depth",
    "Destination",
    "DispatchArguments",
    "Doubt",
    "DrawArguments",
    "DrawProgram",
    "EngineError",
    "Face",
    "Feedback",
    "Flag",
    "Frame",
    "GpuTimer",
    "HubModel",
    "ImageTexture",
    "InputEvent",
    "Keyframes",
    "LiveTexture",
    "Mask",
    "Model",
    "Network",
    "Networks",
    "Node",
    "Picture",
    "Preprocessor",
    "Property",
    "Records",
    "Regions",
    "Resource",
    "Run",
    "Sensor",
    "Signal",
    "Sound",
    "Source",
    "SpriteSheet",
    "Tensor",
    "TensorFormat",
    "Texture",
    "TextureSource",
    "Tracks",
    "Tree",
    "Tween",
    "UrlModel",
    "Vec2",
    "View",
    "clock",
    "context",
    "export",
    "find_file",
    "live_objects",
    "load_model",
    "load_scene",
    "load_sound",
    "load_source",
    "make_records",
    "only_sprites",
    "owned_by",
    "read_text",
    "shader_path",
    "to_faces",
]
