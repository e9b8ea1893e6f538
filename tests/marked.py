"""Nodes for tests in which a face is a square of one pure colour."""

import numpy as np

from engine import LiveTexture, Mask, Node, Sensor, TextureSource, export, make_records

CHANNELS = {"red": 0, "green": 1, "blue": 2}


def marked(pixels, colour):
    others = np.delete(pixels[..., :3], CHANNELS[colour], axis=2)
    return (pixels[..., CHANNELS[colour]] > 200) & (others < 60).all(axis=2)


def with_marks(size, **corners):
    picture = np.full((size[1], size[0], 3), 90, np.uint8)
    for colour, (x, y) in corners.items():
        picture[y : y + 12, x : x + 12] = 255 * np.eye(3)[CHANNELS[colour]]
    return picture


class Fallible:
    fails_in = ""

    def check(self, hook):
        if self.fails_in == hook:
            raise ValueError(hook)


class Finder(Fallible, Sensor):
    colour: str = export("red")
    knob: int = export(0, restart=True)

    def start(self):
        self.check("start")
        super().start()

    def sense(self):
        self.check("update")
        ys, xs = np.nonzero(marked(self.picture.texture.read(), self.colour))
        return make_records([[xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]] if len(xs) else [])


class Eraser(Fallible, Mask):
    def cover(self, target):
        self.check("render")
        pixels = target.read()
        for x1, y1, x2, y2 in self.detections.records["cover"].round().clip(0).astype(int):
            pixels[y1:y2, x1:x2] = (0, 0, 0, 255)
        target.write(pixels)


class EarlyTaker(Node):
    """Takes a node's picture before the masks have run, and draws it afterwards."""

    texture: TextureSource | None = export(None)

    def start(self):
        self.live, self.taken = LiveTexture(self, "texture"), None

    def update(self, dt):
        self.taken = self.live.now().read()

    def render(self):
        if self.taken is not None and self.taken.shape == self.tree.picture.canvas.shape:
            self.tree.picture.canvas.write(np.maximum(self.taken, self.tree.picture.canvas.read()))


class Copier(Fallible, Node):
    """Draws its picture mirrored into the main one, by each way that is said to be safe."""

    way: str = export("canvas")

    def update(self, dt):
        self.check("update")

    def render(self):
        taken = (
            self.picture.snapshot() if self.way == "snapshot" else getattr(self.picture, self.way)
        )
        canvas = self.tree.picture.canvas
        pixels, mirrored = canvas.read(), taken.read()[:, ::-1]
        half = min(len(pixels), len(mirrored)) // 2
        width = min(pixels.shape[1], mirrored.shape[1])
        pixels[-half:, :width] = mirrored[:half, :width]
        canvas.write(pixels)
        self.check("render")
