"""Pass 6: fill in the templates of shaders/network."""

from itertools import accumulate

import jinja2
import numpy as np

from engine.files import SHADERS
from engine.gpu.context import DeviceLimits
from engine.inference.glsl.fuse import Kernel
from engine.inference.glsl.graph import Value, strides, terms_of
from engine.inference.glsl.schedule import Step
from engine.inference.glsl.tiling import THREADS, Sharing, Tiling
from engine.inference.glsl.weights import Weights

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(SHADERS / "network"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_MOST_REPEATED = 12  # operations
_WINDOWED = ("convolve", "depthwise", "direct", "pool", "unfold", "interleave")


def _literal(number: float) -> str:
    single = np.float32(number)
    return repr(float(single)) if np.isfinite(single) else f"uintBitsToFloat({single.view('u4')}u)"


def _works_in_quads(value: Value) -> bool:
    """Whether the operation's macro makes a vec4 of channels, and not a single float."""
    if value.op == "reshape":
        return all(x.pixels == x.nchw[0] and x.nchw[1] % 4 == 0 for x in (value, *value.inputs))
    if len(value.shape) != 4 or value.op == "input":
        return False
    if value.op == "concat" and value.params["axis"] == 1:
        return all(x.shape[1] % 4 == 0 for x in value.inputs[:-1])
    if value.op == "view":
        return "whole_quads" in value.params
    return value.op != "take" or value.params["axis"] != 1


def _stays_inside(value: Value) -> bool:
    """Whether a window never reaches into the padding."""
    window = value.params["window"]
    last = (np.array(value.shape[2:]) - 1) * window.stride - window.before
    last += (np.array(window.size) - 1) * window.dilation
    return max(window.before) <= 0 and bool((last < value.inputs[0].shape[2:]).all())


class Emitter:
    """Templates call `quad` and `flat` to get the name of a function that gives a value."""

    def __init__(self, places: dict[Value, int], limits: DeviceLimits) -> None:
        self._places, self._limits = places, limits
        self.weights = Weights()
        self._names: dict[tuple[Value, str], str] = {}
        self._functions: list[str] = []
        self._computed: set[Value] = set()
        self._accumulated: set[Value] = set()
        self._shared = {"emit": self, "literal": _literal, "strides": strides}
        self._shared |= {"threads": THREADS, "terms_of": terms_of, "stays_inside": _stays_inside}
        self._macros = _TEMPLATES.get_template("values.glsl").make_module(self._shared)

    def step(self, levels: Step) -> tuple[str, int, int]:
        """One dispatch: its source, and its work groups in x and y."""
        self._functions, bodies = [], []
        sizes = [sum(kernel.groups for kernel in level) for level in levels]
        for number, level in enumerate(levels):
            self._names = {}
            self._computed = {kernel.result for kernel in level}
            self._accumulated = {kernel.core for kernel in level if kernel.sharing}
            wait = f"wait_for({number - 1}, {sizes[number - 1]}u);" if number else ""
            bodies += [self._kernel(kernel, wait) for kernel in level]
        kernels = [kernel for level in levels for kernel in level]
        sharings = [kernel.sharing for kernel in kernels if kernel.sharing]
        rows = -(-sum(sizes) // self._limits.groups)
        source = _TEMPLATES.get_template("step.comp").render(
            functions=self._functions,
            bodies=bodies,
            ends=list(accumulate(kernel.groups for kernel in kernels)),
            levels=sizes,
            level_ends=list(accumulate(sizes)),
            shared_quads=max((each.shared_quads for each in sharings), default=0),
            half=any(isinstance(each, Tiling) and each.layer.half for each in sharings),
            threads=THREADS,
            rows=rows,
        )
        return source, -(-sum(sizes) // rows), rows

    def _kernel(self, kernel: Kernel, wait: str) -> str:
        template = {Tiling: "convolve", Sharing: "reduce"}.get(type(kernel.sharing), "map")
        names = {"result": kernel.result, "core": kernel.core, "tile": kernel.sharing, "wait": wait}
        return _TEMPLATES.get_template(f"{template}.glsl").render(
            self._shared | names, place=self._places[kernel.result]
        )

    def quad(self, value: Value) -> str:
        """`vec4 name(ivec4 at)`, where `at` is x, y, quad of channels, batch."""
        return self._function(value, "quad")

    def flat(self, value: Value) -> str:
        """`float name(int i)`, where `i` counts through the value in row-major order."""
        return self._function(value, "flat")

    def term(self, value: Value) -> str:
        """`vec4 name(ivec4 at, int term)`, which gives each term of a pool or a reduction."""
        return self._function(value, "term")

    def _function(self, value: Value, form: str) -> str:
        if (value, form) not in self._names:
            body = getattr(self._macros, self._macro_for(value, form))(value)
            name = self._names[value, form] = f"{value.op}_{len(self._functions)}"
            self._functions.append(vars(self._macros)[f"{form}_function"](name, body))
        return self._names[value, form]

    def _macro_for(self, value: Value, form: str) -> str:
        if form == "term":
            return f"{terms_of(value)[0]}_term"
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

    def only_loads(self, value: Value) -> bool:
        """Whether reading a value in quads is one load, with nothing computed from it."""
        if value in self._places:
            return True
        moves = value.op in ("concat", "interleave", "reshape", "view") or "repeat" in value.params
        return moves and _works_in_quads(value) and all(map(self.only_loads, value.inputs))

    def is_short(self, value: Value) -> bool:
        """Whether the code that reads a value may be written out several times."""
        inline = [value]
        for each in inline:
            if each not in self._places or each in self._computed:
                if len(inline) > _MOST_REPEATED or each.op in ("reduce", *_WINDOWED):
                    return False
                inline += each.inputs
        return True
