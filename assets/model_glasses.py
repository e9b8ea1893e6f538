"""Models the bundled glasses: python assets/model_glasses.py

They are in metres from the bridge of the nose, with y up and z forward.
"""

from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from scipy.interpolate import make_interp_spline
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

AROUND = 8


def front(x, y):
    """The frame wraps round the face a little."""
    return np.column_stack([x, y, 0.009 - 2.6 * x**2])


def smooth(points, count):
    steps = np.linspace(0, 1, len(points))
    return make_interp_spline(steps, points, 2)(np.linspace(0, 1, count))


def tube(path, radius, side):
    """`side` is a direction that the path never takes."""
    along = trimesh.unitize(np.gradient(path, axis=0))
    across = trimesh.unitize(np.cross(along, side))
    turns = np.linspace(0, 2 * np.pi, AROUND, endpoint=False)[:, None]
    normals = across[:, None] * np.cos(turns) + np.cross(along, across)[:, None] * np.sin(turns)
    vertices = (path[:, None] + np.reshape(radius, (-1, 1, 1)) * normals).reshape(-1, 3)
    a = np.arange((len(path) - 1) * AROUND)
    b = a - a % AROUND + (a + 1) % AROUND
    triangles = np.column_stack([a, b, a + AROUND, b, b + AROUND, a + AROUND]).reshape(-1, 3)
    return trimesh.Trimesh(vertices, triangles, process=False)


def tortoiseshell():
    blots = np.random.default_rng(1).integers(0, 256, (24, 24), np.uint8)
    share = np.asarray(Image.fromarray(blots).resize((128, 128), Image.BICUBIC))[..., None] / 255
    return Image.fromarray(((38, 16, 10) + share**2 * (190, 105, 20)).astype(np.uint8))


def both_sides(*halves):
    mirrored = [half.copy().apply_scale((-1, 1, 1)) for half in halves]
    return trimesh.util.concatenate([*halves, *mirrored])


turns = np.linspace(0, 2 * np.pi, 41)
x, y = (np.sign(wave) * np.abs(wave) ** 0.75 for wave in (np.cos(turns), np.sin(turns)))
outline = front(0.036 + 0.026 * x * (1 + 0.08 * y), -0.008 + 0.02 * y)
rim = tube(np.vstack([outline, outline[1:2]]), 0.0028, (0, 0, 1))
bridge = tube(
    smooth(front(np.array([0, 0.006, 0.011]), [0.002, 0.001, -0.002]), 5), 0.0025, (0, 0, 1)
)
bends = [(0.061, 0, -0.001), (0.072, 0, -0.006), (0.076, 0, -0.03), (0.078, -0.001, -0.062)]
bends += [(0.076, -0.003, -0.092), (0.07, -0.012, -0.112)]
arm = tube(smooth(np.array(bends), 20), [*np.linspace(0.003, 0.0022, 19), 1e-4], (0, 1, 0))
frame = both_sides(rim, bridge, arm)
shell = PBRMaterial(baseColorTexture=tortoiseshell(), metallicFactor=0.0, roughnessFactor=0.35)
spread = frame.vertices @ [[6, 0], [0, 6], [2, 4]] + (0.5, 0.7)
frame.visual = TextureVisuals(spread, shell)

fan = [(0, n, n + 1) for n in range(1, len(outline))]
middle = outline.mean(axis=0) + (0, 0, 0.003)
lenses = both_sides(trimesh.Trimesh(np.vstack([middle, outline]), fan))
tint = PBRMaterial(
    baseColorFactor=(3, 12, 24, 130), alphaMode="BLEND", metallicFactor=0.0, roughnessFactor=0.25
)
lenses.visual = TextureVisuals(material=tint)

scene = trimesh.Scene({"frame": frame, "lenses": lenses})
Path(__file__).with_name("glasses.glb").write_bytes(
    scene.export(file_type="glb", include_normals=True)
)
