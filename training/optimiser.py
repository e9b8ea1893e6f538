"""Muon for the convolutions that mix channels, and AdamW for the rest."""

import torch
from torch import Tensor, nn

from training.network import Detector

_DECAY, _MOMENTUM, _LARGEST_NORM = 0.05, 0.95, 5.0


class Optimiser:
    """PyTorch's Muon takes a matrix at a time, which is a thousand small kernels a step."""

    def __init__(self, network: Detector, rate: Tensor) -> None:
        self._rate, self._all = rate, list(network.parameters())
        convolutions = [m for m in network.modules() if isinstance(m, nn.Conv2d) and m.bias is None]
        self._matrices = [m.weight for m in convolutions if m.groups == 1]
        others = [p for p in self._all if not any(p is matrix for matrix in self._matrices)]
        groups = [
            {"params": [p for p in others if p.dim() > 1], "weight_decay": _DECAY},
            {"params": [p for p in others if p.dim() == 1], "weight_decay": 0.0},
        ]
        on_gpu = rate.is_cuda
        self._adam = torch.optim.AdamW(groups, rate, (0.9, 0.99), capturable=on_gpu, fused=on_gpu)
        self._shapes = [(len(matrix), matrix[0].numel()) for matrix in self._matrices]
        # Padding with zeros changes nothing, and lets one batch hold all the matrices.
        padded = (len(self._shapes), *map(max, zip(*self._shapes, strict=True)))
        self._gradients, self._velocity = (rate.new_zeros(padded) for _ in range(2))
        self.loss_scale = rate.new_full((), 256.0 if on_gpu else 1.0)
        """Keeps float16 gradients from vanishing. It grows until a step overflows."""

    @torch.no_grad()
    def step(self) -> None:
        gradients = [p.grad for p in self._all if p.grad is not None]
        norm = nn.utils.get_total_norm(gradients) / self.loss_scale
        sound = norm.isfinite()
        factor = (_LARGEST_NORM / norm).clamp(max=1) / self.loss_scale
        for gradient in gradients:
            gradient.mul_(factor).nan_to_num_(0, 0, 0)
        self.loss_scale.mul_(torch.where(sound, 1.001, 0.5))
        self._adam.step()

        for slot, matrix, (rows, columns) in zip(
            self._gradients, self._matrices, self._shapes, strict=True
        ):
            assert matrix.grad is not None
            slot[:rows, :columns] = matrix.grad.permute(0, 2, 3, 1).flatten(1)
        self._velocity.lerp_(self._gradients, 1 - _MOMENTUM)
        steps = _orthogonalised(self._gradients.lerp(self._velocity, _MOMENTUM)) * self._rate
        kept = 1 - _DECAY * self._rate
        for step, matrix, (rows, columns) in zip(steps, self._matrices, self._shapes, strict=True):
            weights = matrix.permute(0, 2, 3, 1)
            length = 0.2 * max(rows, columns) ** 0.5  # as large as a step of AdamW
            weights.mul_(kept).sub_(step[:rows, :columns].reshape(weights.shape), alpha=length)
        for parameter in self._all:
            parameter.grad = None


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Five rounds of Newton and Schulz's iteration, with Keller Jordan's coefficients."""
    x: Tensor = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    x = x.bfloat16() if x.is_cuda else x
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x.float()
