"""All that is done differently on a software renderer."""

from typing import NamedTuple

_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swiftshader", "basic render driver")


class Tuning(NamedTuple):
    backends: tuple[str, ...] = ("glsl", "cuda", "cpu")
    """For `auto`, the fastest first."""
    in_shaders: bool = True
    """Convert and copy whole pictures in shaders. Otherwise swscale and NumPy are the faster."""
    own_memory: bool = True
    """Frames go through staging buffers. Otherwise the host reaches GL's memory at no cost."""
    queues_calls: bool = True
    """A GL call returns at once, so it need not let other threads in."""
    hardware_encoders: bool = True
    threads_to_a_sum: int = 8
    """How many share a long loop."""
    items_to_a_dispatch: int = 1 << 30
    """For loops of loops; llvmpipe ends a shader after 65,535 turns."""
    compiles_apart: bool = True
    """Programs can be compiled in other processes. llvmpipe compiles only at the first dispatch."""
    checks_networks: bool = True
    """A compiled network is tried once beside ONNX Runtime. The tests do that for llvmpipe."""


HARDWARE, SOFTWARE = Tuning(), Tuning(("cpu",), False, False, False, False, 1, 768, False, False)


def tuning_for(renderer: str) -> Tuning:
    return SOFTWARE if any(name in renderer.lower() for name in _SOFTWARE_RENDERERS) else HARDWARE
