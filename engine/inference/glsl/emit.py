"""Pass 6: fill in the templates of shaders/network, and pack the weights that they read."""

from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from engine.files import SHADERS
from engine.gpu.context import DeviceLimits
from engine.inference.glsl import tiling
from engine.inference.glsl.fuse import Kernel, needs_work_group
from engine.inference.glsl.graph import Value, strides

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(SHADERS / "network"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def _literal(number: float) -> str:
    single = np.float32(number)
    return repr(float(single)) if np.isfinite(single) else f"uintBitsToFloat({single.view('u4')}u)"


def _in_quads(array: NDArray[Any], axis: int, multiple: int = 1) -> NDArray[Any]:
    """Split a channel axis into quads, with the four lanes as a new last axis."""
    padding = [(0, 0)] * array.ndim
    padding[axis] = (0, -array.shape[axis] % (4 * multiple))
    split = np.pad(array, padding).reshape(*array.shape[:axis], -1, 4, *array.shape[axis + 1 :])
    return np.moveaxis(split, axis + 1, -1)


def _works_in_quads(value: Value) -> bool:
    """Whether the operation's macro makes a vec4 of channels, and not a single float."""
    if len(value.shape) != 4 or value.op in ("input", "reshape", "reduce"):
        return False
    if value.op == "concat" and value.params["axis"] == 1:
        return all(x.shape[1] % 4 == 0 for x in value.inputs[:-1])
    if value.op == "view":
        return "whole_quads" in value.params
    return value.op != "take" or value.params["axis"] != 1


class Emitter:
    """Templates call `quad` and `flat` to get the name of a function that gives a value."""

    def __init__(self, places: dict[Value, int], limits: DeviceLimits) -> None:
        self._places, self._limits = places, limits
        self._weights: list[NDArray[np.float32]] = [np.zeros((8, 4), np.float32)]
        self._weight_places: dict[tuple[Value, str], int] = {}
        self._names: dict[tuple[Value, str], str] = {}
        self._functions: list[str] = []
        self._computed: set[Value] = set()
        self._accumulated: set[Value] = set()
        self._shared = {"emit": self, "literal": _literal, "strides": strides}
        self._macros = _TEMPLATES.get_template("values.glsl").make_module(self._shared)

    def step(self, kernels: list[Kernel]) -> tuple[str, int, int]:
        """One dispatch: its source, and its work groups in x and y."""
        self._names, self._functions = {}, []
        self._computed = {kernel.result for kernel in kernels}
        self._accumulated = {kernel.core for kernel in kernels if kernel.core.op == "convolve"}
        bodies, groups, shared = zip(*map(self._kernel, kernels), strict=True)
        ends = np.cumsum(groups).tolist()
        rows = -(-ends[-1] // self._limits.groups)
        source = _TEMPLATES.get_template("step.comp").render(
            functions=self._functions,
            bodies=bodies,
            ends=ends,
            shared_quads=max(shared),
            threads=tiling.THREADS,
            rows=rows,
        )
        return source, -(-ends[-1] // rows), rows

    def _kernel(self, kernel: Kernel) -> tuple[str, int, int]:
        """A kernel's body, its work groups, and the vec4s of shared memory that it needs."""
        result, core = kernel.result, kernel.core
        names = self._shared | {"result": result, "core": core, "place": self._places[result]}
        if core.op == "convolve":
            terms = core.params["window"].taps * core.inputs[0].quads
            tile = tiling.choose_tiling(core, terms, min(self._limits.shared_bytes, 32768))
            slices = -(-core.quads // tile.quads)
            names |= {"tile": tile, "terms": terms, "slices": slices}
            template, groups, shared = (
                "convolve",
                slices * -(-core.pixels // tile.pixels),
                tile.shared_quads,
            )
        elif needs_work_group(core):
            template, groups, shared = "reduce", result.pixels * result.quads, tiling.THREADS
        else:
            count = result.size if result.op == "output" else result.pixels * result.quads
            template, groups, shared = "map", -(-count // tiling.THREADS), 0
        return _TEMPLATES.get_template(f"{template}.glsl").render(names), groups, shared

    def quad(self, value: Value) -> str:
        """`vec4 name(ivec4 at)`, where `at` is x, y, quad of channels, batch."""
        return self._function(value, "quad")

    def flat(self, value: Value) -> str:
        """`float name(int i)`, where `i` counts through the value in row-major order."""
        return self._function(value, "flat")

    def _function(self, value: Value, form: str) -> str:
        if (value, form) not in self._names:
            body = getattr(self._macros, self._macro_for(value, form))(value)
            name = self._names[value, form] = f"{value.op}_{len(self._names)}"
            self._functions.append(vars(self._macros)[f"{form}_function"](name, body))
        return self._names[value, form]

    def _macro_for(self, value: Value, form: str) -> str:
        if value.op == "constant" and value.size == 1:
            return f"scalar_{form}"
        if value in self._places and value not in self._computed:
            natural = {"quad": "stored_quad"}
        elif value in self._accumulated:
            natural = {"quad": "accumulated_quad"}
        elif value.op == "constant":
            natural = {"quad": "constant_quad"}
        else:
            forms = ["quad"] * _works_in_quads(value) + ["flat"] * hasattr(
                self._macros, f"{value.op}_flat"
            )
            natural = {each: f"{value.op}_{each}" for each in forms}
        return natural.get(form, "quad_from_flat" if form == "quad" else "flat_from_quad")

    def place(self, value: Value) -> int:
        return self._places[value]

    def reads_picture(self, value: Value) -> bool:
        """Whether computing a value loads from the network's input, which is stored row by row."""
        inline = (x for x in value.inputs if x not in self._places)
        return value.op == "input" or any(map(self.reads_picture, inline))

    @staticmethod
    def stays_inside(value: Value) -> bool:
        """Whether a window never reaches into the padding."""
        window = value.params["window"]
        last = (np.array(value.shape[2:]) - 1) * window.stride - window.before
        last += (np.array(window.size) - 1) * window.dilation
        return max(window.before) <= 0 and bool((last < value.inputs[0].shape[2:]).all())

    def packed(self, value: Value, name: str, multiple: int = 1) -> int:
        """Where one of a value's arrays starts in the weights, in vec4s."""
        if (value, name) not in self._weight_places:
            array = np.asarray(value.params[name])
            if name == "array":  # as stored values are: [batch][quad][y][x]
                array = _in_quads(array.reshape(value.nchw), 1)
            elif name == "weights" and value.op == "convolve":  # [y][x][in quad][out quad][in lane]
                array = _in_quads(_in_quads(array, 1), 0, multiple).transpose(2, 3, 1, 0, 4, 5)
            elif name == "weights":  # [out quad][in channel][y][x]
                array = _in_quads(array, 0)
            else:
                array = _in_quads(array, 0, multiple)
            rows = array.reshape(-1, 4).astype(np.float32)
            self._weight_places[value, name] = sum(map(len, self._weights))
            self._weights.append(np.pad(rows, [(0, -len(rows) % 8), (0, 0)]))
        return self._weight_places[value, name]

    def weights(self) -> NDArray[np.float32]:
        return np.concatenate(self._weights)
