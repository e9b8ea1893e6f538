"""From trained weights to the ONNX file that ships."""

import copy
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from training.network import STRIDES, Detector


def export(network: Detector, path: Path, calibration: tuple[float, float] = (1, 0)) -> None:
    """`calibration` is the slope and the offset to give the score's logit."""
    network = copy.deepcopy(network).cpu().eval()
    for predictor in network.predictors:
        weight, bias = (predictor.get_parameter(name).data for name in ("weight", "bias"))
        weight[0] *= calibration[0]
        bias[0] = bias[0] * calibration[0] + calibration[1]
    for layers in [m for m in network.modules() if isinstance(m, nn.Sequential) and len(m) > 1]:
        convolution, norm = layers[-2], layers[-1]
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            layers[-2], layers[-1] = nn.utils.fuse_conv_bn_eval(convolution, norm), nn.Identity()
    free = {axis: 32 * torch.export.Dim(name) for axis, name in ((2, "rows"), (3, "columns"))}
    program = torch.onnx.export(
        network,
        (torch.zeros(1, 3, 128, 192),),
        input_names=["rgb"],
        output_names=[f"faces_{stride}" for stride in STRIDES],
        dynamic_shapes=(free,),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    onnx.save(_compact(program.model_proto), path)


def _compact(model: onnx.ModelProto) -> onnx.ModelProto:
    """Weights are stored in float16. The exporter's notes go, as they name the trainer's files."""
    graph, weights, casts = model.graph, [], []
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.ndim == 4:
            weights.append(
                numpy_helper.from_array(values.astype(np.float16), f"{tensor.name}.half")
            )
            casts.append(
                helper.make_node("Cast", [weights[-1].name], [tensor.name], to=tensor.FLOAT)
            )
        else:
            weights.append(numpy_helper.from_array(values, tensor.name))
    for described in (*graph.node, *graph.input, *graph.output):
        described.ClearField("metadata_props")
    bare = helper.make_graph([*casts, *graph.node], "faces", graph.input, graph.output, weights)
    return helper.make_model(bare, opset_imports=model.opset_import, ir_version=8)
