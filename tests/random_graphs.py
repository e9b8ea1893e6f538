"""Seeded random networks with odd sizes and channel counts."""

import numpy as np

from toy_models import Graph

ACTIVATIONS = [
    "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Elu", "Selu", "Softplus",
    "Mish", "Erf", "Abs", "Neg", "Softsign",
]  # fmt: skip


class RandomGraph(Graph):
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        super().__init__(
            (self.pick(1, 1, 2), self.pick(1, 3, 4, 6), self.pick(9, 12, 17), self.pick(8, 11, 16))
        )

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def normal(self, *shape):
        return self.rng.normal(size=shape) / np.sqrt(np.prod(shape[1:]))

    def conv(self, x, c, groups=1, outputs=None):
        size, dilation = [self.pick(1, 2, 3), self.pick(1, 3, 5)], self.pick(1, 1, 2)
        outputs = outputs or groups * self.pick(1, 2, 5, 8)
        pads = [
            (size[0] - 1) * dilation,
            size[1] // 2 * dilation,
            self.pick(0, 1),
            size[1] // 2 * dilation,
        ]
        weights = self.normal(outputs, c // groups, *size)
        strides = [self.pick(1, 1, 2), self.pick(1, 1, 2)]
        return self.op(
            "Conv",
            x,
            weights,
            self.normal(outputs),
            group=groups,
            pads=pads,
            strides=strides,
            dilations=[dilation] * 2,
        )

    def dense(self, x, shape):
        return self.activation(self.conv(x, shape[1]), shape)

    def grouped(self, x, shape):
        return self.conv(x, shape[1], next((g for g in (3, 2) if shape[1] % g == 0), shape[1]))

    def separable(self, x, shape):
        x = self.activation(self.conv(x, shape[1], shape[1], shape[1]), shape)
        return self.op("Conv", x, self.normal(self.pick(3, 8, 13), shape[1], 1, 1))

    def transposed(self, x, shape):
        groups, stride = self.pick(1, shape[1]), self.pick(1, 2)
        weights = self.normal(shape[1], self.pick(1, 3), 3, self.pick(2, 3))
        pads = [self.pick(0, 1), 0, self.pick(0, 1), 0]
        return self.op(
            "ConvTranspose",
            x,
            weights,
            group=groups,
            strides=[stride] * 2,
            pads=pads,
            output_padding=[stride - 1, 0],
        )

    def activation(self, x, shape):
        return self.op(self.pick(*ACTIVATIONS), x)

    def residual(self, x, shape):
        c = shape[1]
        branch = self.op("Conv", x, self.normal(c, c, 3, 3), auto_pad="SAME_UPPER")
        swish = self.op("Mul", branch, self.op("Sigmoid", branch))
        return self.op(
            "Clip", self.op("Add", swish, self.op("Conv", x, self.normal(c, c, 1, 1))), -1.0, 6.0
        )

    def pool(self, x, shape):
        kind = self.pick("MaxPool", "AveragePool")
        extra = {"count_include_pad": self.pick(0, 1)} if kind == "AveragePool" else {}
        return self.op(
            kind,
            x,
            kernel_shape=[3, 3],
            strides=[self.pick(1, 2)] * 2,
            pads=[1] * 4,
            ceil_mode=self.pick(0, 1),
            **extra,
        )

    def resize(self, x, shape):
        mapping = self.pick("half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel")
        mode, scales = (
            self.pick("nearest", "linear"),
            [1.0, 1.0, self.pick(2.0, 1.5), self.pick(1.0, 2.0)],
        )
        return self.op("Resize", x, "", scales, mode=mode, coordinate_transformation_mode=mapping)

    def pad(self, x, shape):
        mode = self.pick("constant", "edge", "reflect") if min(shape[2:]) > 2 else "constant"
        return self.op("Pad", x, [0, int(mode == "constant"), 1, 2, 0, 0, 2, 0], 0.5, mode=mode)

    def branches(self, x, shape):
        parts = [
            self.op("Conv", x, self.normal(self.pick(1, 4, 6, 8), shape[1], 1, 1)) for _ in range(3)
        ]
        return self.op("Concat", self.op("Relu", parts[0]), *parts[1:], x, axis=1)

    def split(self, x, shape):
        axis = self.pick(1, 2, 3)
        doubled = self.op("Concat", x, self.op("Tanh", x), axis=axis)
        first, second = self.op("Split", doubled, [1, 2 * shape[axis] - 1], axis=axis, outputs=2)
        return self.op("Sub", second, first)

    def sliced(self, x, shape):
        start, end, step = self.pick((0, 99, 2), (-1, -99, -1), (-3, 99, 1))
        return self.op("Slice", x, [start], [end], [self.pick(1, 2, -1)], [step])

    def shuffled(self, x, shape):
        moved = self.op("Transpose", x, perm=self.pick([0, 2, 3, 1], [0, 1, 3, 2]))
        return self.op("Reshape", moved, shape)

    def excite(self, x, shape):
        mean = self.op(self.pick("GlobalAveragePool", "GlobalMaxPool"), x)
        gate = self.op("Sigmoid", self.op("Conv", mean, self.normal(shape[1], shape[1], 1, 1)))
        return self.op("Mul", x, gate)

    def broadcast(self, x, shape):
        other = self.normal(*self.pick((shape[1], 1, 1), (shape[3],), (shape[2], 1), (1,)))
        kind = self.pick("Add", "Mul", "Div", "PRelu", "Max", "Min")
        return self.op(kind, x, np.abs(other) + 0.5)

    def normalised(self, x, shape):
        scale, bias, mean = (self.normal(shape[1]) for _ in range(3))
        return self.op("BatchNormalization", x, scale, bias, mean, np.abs(scale) + 0.5)

    def softmax(self, x, shape):
        return self.op(self.pick("Softmax", "LogSoftmax"), x, axis=self.pick(1, 2, -1))

    def classifier(self, x, shape):
        depth = int(np.prod(shape[1:]))
        scores = self.op(
            "Gemm",
            self.op("Flatten", x),
            self.normal(11, depth),
            self.normal(11),
            transB=1,
            alpha=0.5,
        )
        return self.op("Softmax", self.op("MatMul", scores, self.normal(11, 13)))

    def grow(self, seed):
        layers = [
            self.dense, self.grouped, self.separable, self.transposed, self.residual, self.pool,
            self.resize, self.pad, self.branches, self.split, self.sliced, self.shuffled,
            self.excite, self.broadcast, self.normalised, self.softmax,
        ]  # fmt: skip
        x, shape, seen = "x", self.shape, []
        for layer in [layers[seed % len(layers)], *(self.pick(*layers) for _ in range(4))]:
            x = layer(x, shape)
            shape = self.shape_of(x)
            seen.append(x)
        return [seen[1], x, self.classifier(x, shape)]
