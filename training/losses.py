"""What the networks learn from: the labels, and for a student its teacher's outputs too."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from training.network import STRIDES, VALUES, decode_boxes
from training.scenes import Truth

_SIDES = ((0, 64), (20, 160), (56, 1e9))  # of the faces that each grid may answer for
_MOST_CELLS = 9  # for one face


def candidates(truth: Truth, side: int) -> tuple[Tensor, Tensor]:
    """The three by three cells round each face's centre on each grid, and which may be used."""
    centre = (truth.boxes[..., :2] + truth.boxes[..., 2:]) / 2
    size = (truth.boxes[..., 2:] - truth.boxes[..., :2]).prod(-1, keepdim=True).sqrt()
    nine = torch.arange(9, device=centre.device)
    indices, usable, first = [], [], 0
    for stride, (least, most) in zip(STRIDES, _SIDES, strict=True):
        count, cell = side // stride, (centre / stride).long()
        x, y = cell[..., :1] + nine % 3 - 1, cell[..., 1:] + nine // 3 - 1
        inside = (x >= 0) & (x < count) & (y >= 0) & (y < count)
        indices.append(first + (y * count + x) * inside)
        usable.append(inside & (size >= least) & (size < most))
        first += count**2
    return torch.cat(indices, -1), torch.cat(usable, -1)


def _overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the distance IoU, which has a gradient where boxes do not touch."""
    inner = (a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])).clamp(min=0)
    hull = a[..., 2:].maximum(b[..., 2:]) - a[..., :2].minimum(b[..., :2])
    both = inner[..., 0] * inner[..., 1]
    areas = [(box[..., 2] - box[..., 0]) * (box[..., 3] - box[..., 1]) for box in (a, b)]
    iou = both / (areas[0] + areas[1] - both + 1e-6)
    apart = (a[..., :2] + a[..., 2:] - b[..., :2] - b[..., 2:]) / 2
    return iou, iou - apart.square().sum(-1) / (hull.square().sum(-1) + 1e-6)


def _focal(logits: Tensor, target: Tensor) -> Tensor:
    error = binary_cross_entropy_with_logits(logits, target, reduction="none")
    return error * (logits.sigmoid() - target).square()


def losses(
    values: Tensor, taught: Tensor, at: Tensor, truth: Truth, cells: Tensor, usable: Tensor
) -> Tensor:
    """Score, box, landmarks, and the distance from the teacher's outputs `taught`.

    Each face takes the cells that predict it best already, and more of them the better they do.
    """
    flat = cells.flatten(1)
    near = values.gather(1, flat[..., None].expand(-1, -1, values.shape[2])).view(*cells.shape, -1)
    place, boxes = at[cells], truth.boxes[:, :, None]
    iou, distance_iou = _overlap(decode_boxes(near, place), boxes)

    open_to = usable & truth.wanted[..., None]
    quality = iou.detach() * open_to
    off_centre = ((boxes[..., :2] + boxes[..., 2:]) / 2 - place[..., :2]) / place[..., 2:]
    merit = (quality + 0.02) ** 3 * near[..., 0].detach().sigmoid().clamp(min=1e-3).sqrt()
    merit = merit * (-0.5 * off_centre.square().sum(-1)).exp() * open_to
    rank = (merit[..., None, :] > merit[..., None]).sum(-1)
    share = (0.75 * quality.sum(-1, keepdim=True)).floor().clamp(1, _MOST_CELLS)
    merit = merit * (rank < share)

    def by_cell(values: Tensor) -> Tensor:
        return torch.zeros_like(taught[..., 0]).scatter_reduce(1, flat, values.flatten(1), "amax")

    chosen = (merit > 0) & (merit >= by_cell(merit).gather(1, flat).view(cells.shape))
    target = by_cell((0.25 + 0.75 * quality) * chosen)
    close = usable & (off_centre.abs().amax(-1) < 1.2)
    counted = (target > 0) | (by_cell((close & truth.ignored[..., None]).float()) == 0)

    size = (boxes[..., 2:] - boxes[..., :2]).amax(-1).clamp(min=8)
    offsets = torch.unflatten(near[..., 5:VALUES], -1, (5, 2))
    points = place[..., None, :2] + offsets * place[..., None, 2:]
    astray = (points - truth.points[:, :, None]).abs().sum((-1, -2)) / size
    belief = taught[..., 0].sigmoid()
    unlike = (values[..., 1:VALUES] - taught[..., 1:VALUES]).abs()
    imitation = (0.25 * unlike[..., :4].sum(-1) + 0.03 * unlike[..., 4:].sum(-1)) * belief.square()
    terms = [
        (_focal(values[..., 0], target) * counted).sum() * 2,
        ((1 - distance_iou) * chosen).sum() * 1.5,
        (astray.clamp(max=3) * truth.trust[..., None] * chosen).sum() * 0.25,
        (4 * _focal(values[..., 0], belief) + imitation).sum(),
    ]
    return torch.stack(terms) / chosen.sum().clamp(min=1)
