"""The networks: a few plain stages, a top-down path, and a head on each of three grids."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

STRIDES = (8, 16, 32)
VALUES = 15
"""Of a cell: the score's logit, the centre, the log of the size and five points, all in strides."""


class Design(NamedTuple):
    """A block is a letter: `d` is a dense 3×3; `s` and `S` are separable, 3×3 and 5×5."""

    stem: tuple[tuple[int, int, int], ...]
    """Channels, kernel and stride of the convolutions down to stride 4."""
    stages: tuple[tuple[int, str], ...]
    """Channels and blocks on each grid. The first block halves the picture."""
    head: str


DESIGNS = {
    "builtin-large": Design(
        ((16, 3, 2), (40, 3, 2)), ((64, "dddd"), (128, "dddd"), (160, "ddSdS")), "dS"
    ),
    "builtin": Design(((24, 6, 4),), ((48, "dsss"), (96, "SSSSS"), (128, "SSSS")), "ss"),
}
TEACHER = "builtin-large"


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    padding = (kernel - stride + 1) // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, momentum=0.03))


class Block(nn.Module):
    """Each runtime fuses the sum and the ReLU into the convolution, so they cost nothing."""

    def __init__(self, kind: str, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.residual = stride == 1
        if kind == "d":
            self.body = _convolution(inputs, outputs, 3, stride)
        else:
            kernel = 3 if kind == "s" else 5
            spatial = nn.Conv2d(inputs, inputs, kernel, stride, kernel // 2, 1, inputs, False)
            self.body = nn.Sequential(spatial, *_convolution(inputs, outputs, 1))
        if self.residual:
            nn.init.constant_(self.body[-1].get_parameter("weight"), 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.body(x) if self.residual else self.body(x))


class Detector(nn.Module):
    """Takes RGB from 0 to 255, at any multiple of 32. Gives each grid's cells, row by row."""

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.stem, self.stages, width = nn.Sequential(), nn.ModuleList(), 3
        for channels, kernel, stride in design.stem:
            self.stem.extend([_convolution(width, channels, kernel, stride), nn.ReLU()])
            width = channels
        self.heads, self.predictors = nn.ModuleList(), nn.ModuleList()
        for channels, kinds in design.stages:
            blocks = [Block(kind, channels, channels) for kind in kinds[1:]]
            self.stages.append(nn.Sequential(Block(kinds[0], width, channels, 2), *blocks))
            self.heads.append(nn.Sequential(*(Block(k, channels, channels) for k in design.head)))
            self.predictors.append(_predictor(channels))
            width = channels
        widths = [channels for channels, _ in design.stages]
        self.laterals = nn.ModuleList(_convolution(widths[n + 1], widths[n], 1) for n in (0, 1))

    def forward(self, pixels: Tensor) -> list[Tensor]:
        # The root leaves a face at 5% brightness a fifth of its contrast, not a twentieth.
        x, grids = self.stem(pixels.sqrt()), []
        for stage in self.stages:
            grids.append(x := stage(x))
        for n in (1, 0):
            coarse = self.laterals[n](grids[n + 1])
            grids[n] = grids[n] + functional.interpolate(coarse, scale_factor=2.0).type_as(coarse)
        return [
            predictor(head(grid)).permute(0, 2, 3, 1).reshape(len(pixels), -1, VALUES + 1)
            for grid, head, predictor in zip(grids, self.heads, self.predictors, strict=True)
        ]


def _predictor(channels: int) -> nn.Conv2d:
    predictor = nn.Conv2d(channels, VALUES + 1, 1)  # whole vectors are quicker on every backend
    nn.init.normal_(predictor.weight, std=0.01)
    bias = predictor.get_parameter("bias").data.zero_()
    bias[0], bias[3:5] = -4.6, math.log(3)
    return predictor


def cells(height: int, width: int, device: torch.device) -> Tensor:
    """Each cell's centre and stride, in the order of the outputs."""
    rows = [
        ((x + 0.5) * stride, (y + 0.5) * stride, stride)
        for stride in STRIDES
        for y in range(height // stride)
        for x in range(width // stride)
    ]
    return torch.tensor(rows, device=device)


def decode_boxes(values: Tensor, at: Tensor) -> Tensor:
    """Corners in pixels, as shaders/face/builtin.glsl works them out."""
    centre = at[..., :2] + values[..., 1:3] * at[..., 2:]
    reach = values[..., 3:5].clamp(max=5).exp() * at[..., 2:] / 2
    return torch.cat([centre - reach, centre + reach], -1)
