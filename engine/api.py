"""The public names, which `engine` hands out."""

from engine.document.loader import load_scene
from engine.errors import EngineError
from engine.files import ASSETS, read_text
from engine.flow.detections import RECORD, Detections, Face, Flag, Records, to_faces
from engine.flow.detections_file import DetectionsFile
from engine.flow.images import ImageTexture
from engine.flow.picture import Box, Picture, device_wants
from engine.flow.tensor_input import Preprocessor
from engine.flow.views import TensorFormat, View
from engine.gpu.buffers import AppendBuffer, Buffer, BufferRange, DispatchArguments, DrawArguments
from engine.gpu.context import context
from engine.gpu.programs import Blend, ComputeProgram, DrawProgram
from engine.gpu.resource import Resource, live_objects, owned_by
from engine.gpu.source import load_source, shader_path
from engine.gpu.textures import Texture
from engine.gpu.timer import GpuTimer
from engine.inference.backends import Backend, load_network
from engine.inference.model import Model, load_model
from engine.inference.network import Network, Tensor
from engine.inference.store import HubModel
from engine.media.feeds import Feed, TickFeed
from engine.media.frame import Frame
from engine.media.kinds import is_url
from engine.media.sources import camera_names, open_feed
from engine.tree.color import Color
from engine.tree.events import InputEvent
from engine.tree.node import Node
from engine.tree.properties import Property, export, find_file
from engine.tree.signals import Signal
from engine.tree.source import Source, main_source
from engine.tree.tree import Result, Tree

__all__ = [
    "ASSETS",
    "RECORD",
    "AppendBuffer",
    "Backend",
    "Blend",
    "Box",
    "Buffer",
    "BufferRange",
    "Color",
    "ComputeProgram",
    "Detections",
    "DetectionsFile",
    "DispatchArguments",
    "DrawArguments",
    "DrawProgram",
    "EngineError",
    "Face",
    "Feed",
    "Flag",
    "Frame",
    "GpuTimer",
    "HubModel",
    "ImageTexture",
    "InputEvent",
    "Model",
    "Network",
    "Node",
    "Picture",
    "Preprocessor",
    "Property",
    "Records",
    "Resource",
    "Result",
    "Signal",
    "Source",
    "Tensor",
    "TensorFormat",
    "Texture",
    "TickFeed",
    "Tree",
    "View",
    "camera_names",
    "context",
    "device_wants",
    "export",
    "find_file",
    "is_url",
    "live_objects",
    "load_model",
    "load_network",
    "load_scene",
    "load_source",
    "main_source",
    "open_feed",
    "owned_by",
    "read_text",
    "shader_path",
    "to_faces",
]
