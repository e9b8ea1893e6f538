"""Training pictures, made on the GPU: up to four patches of photos, each moved, lit and hidden."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from training.labels import Array, read_photo, sides

_MOST_FACES = 192  # in one picture
_MOSAIC, _TURNED, _BACKGROUND, _NATURAL_SCALE = 0.6, 0.2, 0.2, 0.3
_OCCLUDED, _SHADOWED, _DARK = 0.15, 0.06, 0.1
_LARGEST_FACE = 330
_MIRRORED_POINTS = (1, 0, 2, 4, 3)


class Truth(NamedTuple):
    """A fixed number of slots for each picture."""

    boxes: Tensor
    points: Tensor
    trust: Tensor
    wanted: Tensor
    ignored: Tensor
    """Too small or too hidden to ask for, and no mistake to find."""


class _Patches(NamedTuple):
    """Each field starts with the axes picture and patch. Rectangles are in the picture's pixels."""

    photo: Tensor
    frame: Tensor
    to_photo: Tensor
    origin: Tensor
    occluder: Tensor
    filling: Tensor
    """The occluder's colour, its share, and the shift to the piece of photo that fills the rest."""
    shadow: Tensor
    light: Tensor
    """The gain in the shadow, the gain of each channel, gamma and saturation."""


class Scenes:
    def __init__(self, photos: list[Path], faces: Array, side: int, device: torch.device) -> None:
        self._side, self._device = side, device
        with ThreadPoolExecutor() as pool:
            loaded = [
                torch.from_numpy(rgba.view(np.int32)[..., 0]).to(device)
                for rgba in pool.map(
                    lambda p: cv2.cvtColor(read_photo(p), cv2.COLOR_RGB2RGBA), photos
                )
            ]
        self._pixels = torch.cat([photo.flatten() for photo in loaded])
        self._sizes = self._tensor([photo.shape[::-1] for photo in loaded])
        self._starts = self._sizes.prod(1).cumsum(0) - self._sizes.prod(1)
        counts = np.bincount(faces["photo"], minlength=len(photos))
        self._counts, self._firsts = self._tensor(counts), self._tensor(counts.cumsum() - counts)
        self._slots = torch.arange(max(counts.max(), _MOST_FACES), device=device)
        self._faces = {name: self._tensor(faces[name]) for name in faces.dtype.names or ()}
        # Crowds would swamp the portraits, and large faces are the ones that can be recognised.
        odds = sides(faces["box"]) ** 0.25 / counts[faces["photo"]] ** 0.45 * ~faces["ignored"]
        self._odds = self._tensor((odds.cumsum() / odds.sum()).astype(np.float32))
        self._mirrored = self._tensor(_MIRRORED_POINTS)
        self._dct = self._tensor(
            np.kron(*[cv2.dct(np.eye(8, dtype="f"), flags=cv2.DCT_ROWS).T] * 2)
        )
        compiled = torch.compile if device.type == "cuda" else lambda function: function
        self._paint, self._degrade = compiled(_paint), compiled(_degrade)

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(np.array(values), device=self._device)

    def batch(self, count: int) -> tuple[Tensor, Truth]:
        """RGB from 0 to 255. Nothing here waits for the GPU, so it can be part of a CUDA graph."""
        patches = self._choose(count)
        pixels = self._paint(self._pixels, self._starts, self._sizes, patches, self._side)
        return self._degrade(pixels, self._dct), self._truth(patches)

    def _choose(self, count: int) -> _Patches:
        def uniform(low: Tensor | float = 0.0, high: Tensor | float = 1.0, n: int = 1) -> Tensor:
            return low + (high - low) * torch.rand(count, 4, n, device=self._device)

        def log_uniform(low: float, high: float, n: int = 1) -> Tensor:
            return uniform(math.log(low), math.log(high), n).exp()

        side = self._side
        mosaic = uniform()[:, :1] < _MOSAIC
        x, y = (
            torch.where(mosaic, uniform(0.3 * side, 0.7 * side, 2)[:, :1], side).round().unbind(2)
        )
        near, far = torch.zeros_like(x), torch.full_like(x, side)
        corners = [near, near, x, y, x, near, far, y, near, y, x, far, x, y, far, far]
        frame = torch.cat(corners, 1).view(count, 4, 4)
        room = frame[..., 2:] - frame[..., :2]

        face = torch.searchsorted(self._odds, uniform()[..., 0]).clamp(max=len(self._odds) - 1)
        photo, box = self._faces["photo"][face].long(), self._faces["box"][face]
        size = box[..., 2:] - box[..., :2]
        own = size.prod(-1, keepdim=True).sqrt()
        largest = torch.minimum(3 * own, (0.85 * room.amin(-1, True)).clamp(9, _LARGEST_FACE))
        smallest = torch.minimum((0.25 * own).clamp(min=8), largest)
        scale = smallest * (largest / smallest) ** (uniform() ** 1.2) / own
        scale = torch.where(uniform() < _NATURAL_SCALE, log_uniform(0.7, 1.5), scale)
        background = uniform() < _BACKGROUND
        scale = torch.where(background, log_uniform(0.4, 1.6), scale.minimum(1.3 * largest / own))

        tilt = uniform(-0.3, 0.3) * (uniform() < 0.4)
        angle = torch.where(uniform() < _TURNED, uniform(-math.pi, math.pi), tilt)
        flip, stretch = (uniform() < 0.5) * 2.0 - 1, log_uniform(0.92, 1.08)
        cos, sin, across = angle.cos(), angle.sin(), flip * stretch
        turn = torch.cat([cos * across, -sin * across, sin / stretch, cos / stretch], -1)
        to_photo = (turn / scale).view(count, 4, 2, 2)

        place = frame[..., :2] + room * (0.5 + uniform(-0.25, 0.25, 2) + uniform(-0.25, 0.25, 2))
        anywhere = uniform(0.1, 0.9, 2) * self._sizes[photo]
        aim = torch.where(background, anywhere, box[..., :2] + size / 2)
        origin = aim - (to_photo * place[..., None, :]).sum(-1)

        def beside_face(chance: float, away: Tensor, reach: Tensor) -> Tensor:
            centre, reach = place + away * size * scale, reach * size * scale * (uniform() < chance)
            return torch.cat([centre - reach, centre + reach], -1)

        bearing = uniform(0, 2 * math.pi)
        away = uniform(0.5, 0.8) * torch.cat([bearing.cos(), bearing.sin()], -1)
        occluder = beside_face(_OCCLUDED, away, uniform(0.4, 0.8, 2))
        shift = uniform(1.5, 3, 2) * size * uniform(-1, 1, 2).sign()
        filling = torch.cat([uniform(0, 1, 3), uniform(-1, 2).clamp(0, 1), shift], -1)
        shadow = beside_face(_SHADOWED, uniform(-0.4, 0.4, 2), uniform(0.6, 2.0, 2))

        # Dark pictures come first in the batch, where `_degrade` compresses them.
        dark = torch.arange(count, device=self._device)[:, None, None] < round(_DARK * count)
        gain = torch.where(dark, log_uniform(0.03, 0.4), log_uniform(0.6, 1.35))
        saturation = uniform(0.5, 1.4) * (uniform() > 0.08)
        light = [
            log_uniform(0.04, 0.5) ** (1.0 * ~dark),
            gain * uniform(0.87, 1.13, 3),
            log_uniform(0.65, 1.5),
        ]
        lighting = torch.cat([*light, saturation], -1)
        return _Patches(photo, frame, to_photo, origin, occluder, filling, shadow, lighting)

    def _truth(self, patches: _Patches) -> Truth:
        present = self._slots < self._counts[patches.photo][..., None]
        rows = (self._firsts[patches.photo][..., None] + self._slots) * present
        a, b, c, d = patches.to_photo.flatten(-2).unbind(-1)
        determinant = (a * d - b * c)[..., None, None]
        to_picture = torch.stack([d, -b, -c, a], -1).view(-1, 4, 2, 2) / determinant

        def moved(points: Tensor) -> Tensor:
            return (
                (points - patches.origin[:, :, None])[..., None, :] * to_picture[:, :, None]
            ).sum(-1)

        source = self._faces["box"][rows]
        centre = moved((source[..., :2] + source[..., 2:]) / 2)
        # The box round a turned face is that of its oval, not of its corners.
        radii = (source[..., 2:] - source[..., :2])[..., None, :] / 2
        reach = (radii * to_picture[:, :, None]).norm(dim=-1)
        whole = torch.cat([centre - reach, centre + reach], -1)
        boxes = _common(whole, patches.frame[:, :, None])
        hidden = _area(_common(boxes, patches.occluder[:, :, None]))
        showing = (_area(boxes) - hidden) / _area(whole).clamp(min=1e-3) * present
        wanted = (showing > 0.35) & (_area(boxes) > 30) & ~self._faces["ignored"][rows]
        ignored = ~wanted & (showing > 0.08)

        points = torch.unflatten(moved(self._faces["points"][rows].flatten(2, 3)), 2, (-1, 5))
        points = torch.where(determinant[..., None] < 0, points[..., self._mirrored, :], points)
        trust = self._faces["trust"][rows] * (_area(whole) > 14**2)
        kept = (2.0 * wanted + ignored).flatten(1).topk(_MOST_FACES).indices
        pictures = torch.arange(len(kept), device=self._device)[:, None]
        columns = (boxes, points, trust, wanted, ignored)
        return Truth(*(column.flatten(1, 2)[pictures, kept] for column in columns))


def _common(a: Tensor, b: Tensor) -> Tensor:
    low = torch.maximum(a[..., :2], b[..., :2])
    return torch.cat([low, torch.minimum(a[..., 2:], b[..., 2:]).maximum(low)], -1)


def _area(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _paint(packed: Tensor, starts: Tensor, sizes: Tensor, patches: _Patches, side: int) -> Tensor:
    """Written pixel by pixel, so that it compiles to one kernel."""
    steps = torch.arange(side, device=packed.device) + 0.5
    x, y, split = steps[None, None, :], steps[None, :, None], patches.frame[:, 0, 2:, None, None]
    which = (x > split[:, 0]) + 2 * (y > split[:, 1])
    pictures = torch.arange(len(which), device=packed.device)[:, None, None]

    def field(values: Tensor) -> list[Tensor]:
        return [column[pictures, which] for column in values.flatten(2).unbind(2)]

    def depth(rectangle: Tensor) -> Tensor:
        left, top, right, bottom = field(rectangle)
        return torch.minimum(torch.minimum(x - left, right - x), torch.minimum(y - top, bottom - y))

    (a, b, c, d), (left, top) = field(patches.to_photo), field(patches.origin)
    (width, height), (start,) = field(sizes[patches.photo]), field(starts[patches.photo, None])
    *colour, flat, shift_x, shift_y = field(patches.filling)
    occluded = depth(patches.occluder) > 0
    left, top = left + shift_x * occluded - 0.5, top + shift_y * occluded - 0.5

    # Four bilinear samples, spread only as far as the photo is shrunk.
    spread = 0.3 * (1 - (a * d - b * c).abs().rsqrt()).clamp(min=0)
    channels = [torch.zeros_like(a)] * 3
    for across, down in ((-1, -1), (1, -1), (-1, 1), (1, 1)):
        at_x, at_y = x + across * spread, y + down * spread
        u, v = left + a * at_x + b * at_y, top + c * at_x + d * at_y
        for column, row in ((u.floor() + i, v.floor() + j) for i in (0, 1) for j in (0, 1)):
            inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
            texel = packed[(start + row.long() * width + column.long()) * inside]
            weight = (1 - (u - column).abs()) * (1 - (v - row).abs()) * inside / (4 * 255)
            channels = [
                total + weight * (texel.bitwise_right_shift(8 * n) & 255)
                for n, total in enumerate(channels)
            ]

    shade, *gains, gamma, saturation = field(patches.light)
    channels = [
        value.lerp(own, flat * occluded) for value, own in zip(channels, colour, strict=True)
    ]
    grey = 0.299 * channels[0] + 0.587 * channels[1] + 0.114 * channels[2]
    shade = 1 + (shade - 1) * (depth(patches.shadow) / 3).clamp(0, 1)
    lit = [
        grey.lerp(value, saturation).clamp(0, 1) ** gamma * gain * shade * 255
        for value, gain in zip(channels, gains, strict=True)
    ]
    return torch.stack(lit, 1)


def _degrade(pixels: Tensor, dct: Tensor) -> Tensor:
    """Blur or sharpening, noise, whole levels, and for a quarter of the batch JPEG's losses."""

    def uniform() -> Tensor:
        return torch.rand(len(pixels), 1, 1, 1, device=pixels.device)

    softness = (1.8 * uniform() - 0.8) * (uniform() < 0.5)
    pixels = pixels.lerp(functional.avg_pool2d(pixels, 3, 1, 1), softness)
    noise = 0.5 * uniform() ** 3 * (pixels.clamp(min=0) + 4).sqrt()
    pixels = pixels + noise * torch.randn_like(pixels)

    count, side = len(pixels) // 4, pixels.shape[2]
    grey = pixels[:count].mean(1, keepdim=True)
    planes = torch.cat([grey, pixels[:count] - grey], 1)
    blocks = (
        planes.view(count, 4, side // 8, 8, side // 8, 8).transpose(3, 4).reshape(count, 4, -1, 64)
    )
    order = torch.arange(64, device=pixels.device)
    quantiser = 0.01 + (2 + 1.5 * (order // 8 + order % 8)) * 2 * uniform()[:count]
    blocks = ((blocks @ dct.T / quantiser).round() * quantiser) @ dct
    planes = blocks.view(count, 4, side // 8, side // 8, 8, 8).transpose(3, 4).reshape(planes.shape)
    return torch.cat([planes[:, :1] + planes[:, 1:], pixels[count:]]).clamp(0, 255).round()
