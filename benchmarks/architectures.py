"""Well-known networks with random weights, as their exporters leave them: norms folded in."""

import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from toy_models import Graph


class Builder(Graph):
    def __init__(self, side):
        super().__init__((1, 3, side, side), opset=17)
        self.rng, self.channels = np.random.default_rng(0), {"x": 3}

    def op(self, kind, x, *inputs, channels=None, **attributes):
        result = super().op(kind, x, *inputs, **attributes)
        self.channels[result] = channels or self.channels[x]
        return result

    def weights_for(self, *shape):
        return self.rng.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))

    def conv(self, x, outputs, size=1, stride=1, then="Relu", groups=1, **attributes):
        weights = self.weights_for(outputs, self.channels[x] // groups, size, size)
        attributes = {
            "pads": [size // 2] * 4,
            "strides": [stride] * 2,
            "group": groups,
        } | attributes
        bias = self.weights_for(outputs) / 10
        return self.activate(
            self.op("Conv", x, weights, bias, channels=outputs, **attributes), then
        )

    def activate(self, x, kind):
        if kind == "Relu6":
            return self.op("Clip", x, 0.0, 6.0)
        if kind == "SiLU":
            return self.op("Mul", x, self.op("Sigmoid", x))
        return self.op(kind, x) if kind else x

    def join(self, *parts):
        return self.op("Concat", *parts, axis=1, channels=sum(self.channels[x] for x in parts))

    def pool(self, x, size, pad=0, **attributes):
        sizes = {"kernel_shape": [size] * 2, "strides": [2, 2], "pads": [pad] * 4}
        return self.op("MaxPool", x, **sizes, **attributes)

    def excite(self, x, middle, inner="Relu", gate="HardSigmoid"):
        squeezed = self.conv(self.op("GlobalAveragePool", x), middle, then=inner)
        return self.op("Mul", x, self.conv(squeezed, self.channels[x], then=gate))

    def inverted(self, x, wide, outputs, size, stride, then, excite=None):
        y = self.conv(x, wide, then=then) if wide != self.channels[x] else x
        y = self.conv(y, wide, size, stride, then, wide)
        y = self.conv(self.excite(y, *excite) if excite else y, outputs, then=None)
        return self.op("Add", x, y) if stride == 1 and outputs == self.channels[x] else y

    def classify(self, x, hidden=None):
        x = self.op("Flatten", self.op("GlobalAveragePool", x))
        for outputs, then in [(hidden, "HardSwish")] * bool(hidden) + [(1000, None)]:
            matrix, bias = self.weights_for(outputs, self.channels[x]), self.weights_for(outputs)
            x = self.activate(self.op("Gemm", x, matrix, bias, transB=1, channels=outputs), then)
        return x


def mobilenet_v2(net):
    x = net.conv("x", 32, 3, 2, "Relu6")
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for outputs, blocks, stride in stages:
        for step in [stride] + [1] * (blocks - 1):
            x = net.inverted(
                x, net.channels[x] * (6 if outputs > 16 else 1), outputs, 3, step, "Relu6"
            )
    return net.classify(net.conv(x, 1280, then="Relu6"))


def mobilenet_v3_large(net):
    x = net.conv("x", 16, 3, 2, "HardSwish")
    blocks = [
        (16, 16, 3, 1, 0), (64, 24, 3, 2, 0), (72, 24, 3, 1, 0), (72, 40, 5, 2, 24),
        (120, 40, 5, 1, 32), (120, 40, 5, 1, 32), (240, 80, 3, 2, 0), (200, 80, 3, 1, 0),
        (184, 80, 3, 1, 0), (184, 80, 3, 1, 0), (480, 112, 3, 1, 120), (672, 112, 3, 1, 168),
        (672, 160, 5, 2, 168), (960, 160, 5, 1, 240), (960, 160, 5, 1, 240),
    ]  # fmt: skip
    for number, (*sizes, middle) in enumerate(blocks):
        x = net.inverted(x, *sizes, "Relu" if number < 6 else "HardSwish", middle and [middle])
    return net.classify(net.conv(x, 960, then="HardSwish"), 1280)


def resnet_18(net):
    x = net.pool(net.conv("x", 64, 7, 2), 3, 1)
    for outputs in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = outputs // net.channels[x]
        y = net.conv(net.conv(x, outputs, 3, stride), outputs, 3, then=None)
        x = net.op("Relu", net.op("Add", y, net.conv(x, outputs, 1, 2, None) if stride > 1 else x))
    return net.classify(x)


def unet(net):
    """Four levels, from 32 channels to 512."""
    x, skips = "x", []
    for outputs in (32, 64, 128, 256, 512):
        skips.append(
            x := net.conv(net.conv(net.pool(x, 2) if skips else x, outputs, 3), outputs, 3)
        )
    for skip in skips[-2::-1]:
        outputs = net.channels[skip]
        weights = net.weights_for(2 * outputs, outputs, 2, 2)
        x = net.op("ConvTranspose", x, weights, strides=[2, 2], channels=outputs)
        x = net.conv(net.conv(net.join(x, skip), outputs, 3), outputs, 3)
    return net.conv(x, 1, then="Sigmoid")


def style_transfer(net):
    """Johnson, Alahi and Fei-Fei's, with instance norms."""

    def layer(x, outputs, size, stride=1, then="Relu"):
        x = net.op("Pad", x, [0, 0, size // 2, size // 2] * 2, mode="reflect")
        x = net.conv(x, outputs, size, stride, None, pads=[0] * 4)
        if outputs > 3:
            x = net.op(
                "InstanceNormalization", x, net.weights_for(outputs), net.weights_for(outputs)
            )
        return net.activate(x, then)

    x = layer(layer(layer("x", 32, 9), 64, 3, 2), 128, 3, 2)
    for _ in range(5):
        x = net.op("Add", x, layer(layer(x, 128, 3), 128, 3, then=None))
    for outputs in (64, 32):
        x = layer(net.op("Resize", x, "", [1.0, 1.0, 2.0, 2.0], mode="nearest"), outputs, 3)
    return layer(x, 3, 9, then=None)


def efficientnet_b0(net):
    x = net.conv("x", 32, 3, 2, "SiLU")
    stages = [
        (16, 1, 3, 1), (24, 2, 3, 2), (40, 2, 5, 2), (80, 3, 3, 2), (112, 3, 5, 1), (192, 4, 5, 2),
        (320, 1, 3, 1),
    ]  # fmt: skip
    for outputs, blocks, size, stride in stages:
        for step in [stride] + [1] * (blocks - 1):
            wide, excite = net.channels[x] * (6 if outputs > 16 else 1), net.channels[x] // 4
            x = net.inverted(x, wide, outputs, size, step, "SiLU", [excite, "SiLU", "Sigmoid"])
    return net.classify(net.conv(x, 1280, then="SiLU"))


def squeezenet(net):
    """Version 1.1."""
    x = net.conv("x", 64, 3, 2, pads=[0] * 4)
    for number, thin in enumerate((16, 16, 32, 32, 48, 48, 64, 64)):
        x = net.conv(net.pool(x, 3, ceil_mode=1) if number in (0, 2, 4) else x, thin)
        x = net.join(net.conv(x, 4 * thin), net.conv(x, 4 * thin, 3))
    return net.op("GlobalAveragePool", net.conv(x, 1000))


def regnet_x_400mf(net):
    x = net.conv("x", 32, 3, 2)
    for outputs, blocks in [(32, 1), (64, 2), (160, 7), (400, 12)]:
        for stride in [2] + [1] * (blocks - 1):
            y = net.conv(net.conv(x, outputs), outputs, 3, stride, groups=outputs // 16)
            shortcut = net.conv(x, outputs, 1, 2, None) if stride > 1 else x
            x = net.op("Relu", net.op("Add", net.conv(y, outputs, then=None), shortcut))
    return net.classify(x)


def espcn(net):
    """Three times the resolution, by shuffling pixels."""
    x = net.conv(net.conv(net.conv("x", 64, 5, then="Tanh"), 32, 3, then="Tanh"), 27, 3, then=None)
    return net.op("DepthToSpace", x, blocksize=3, mode="CRD")


ARCHITECTURES = {
    "MobileNetV2": (mobilenet_v2, 224),
    "MobileNetV3": (mobilenet_v3_large, 224),
    "ResNet-18": (resnet_18, 224),
    "U-Net": (unet, 256),
    "Style transfer": (style_transfer, 224),
    "EfficientNet-B0": (efficientnet_b0, 224),
    "SqueezeNet": (squeezenet, 224),
    "RegNetX-400MF": (regnet_x_400mf, 224),
    "ESPCN": (espcn, 224),
}


def build(name, folder):
    layers, side = ARCHITECTURES[name]
    net = Builder(side)
    return net.save(Path(folder) / f"{layers.__name__}.onnx", layers(net))
