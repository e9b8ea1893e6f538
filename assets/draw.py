"""Draws the bundled sprites: python assets/draw.py"""

import math
from pathlib import Path

from PIL import Image, ImageDraw

FINE = 4  # drawn large and shrunk, for smooth edges
GOLD, PALE_GOLD, INK, CLEAR = "#f2b93b", "#ffe49a", "#1b1633", (0, 0, 0, 0)


class Sheet:
    """Coordinates are pixels from the top centre. Whatever is drawn is mirrored."""

    def __init__(self, width, height):
        self.image = Image.new("RGBA", (width * FINE, height * FINE))
        self.pen = ImageDraw.Draw(self.image)

    def shape(self, points, fill, outline=None, width=0):
        for side in (1, -1):
            placed = [(self.image.width / 2 + side * x * FINE, y * FINE) for x, y in points]
            if fill is not None:
                self.pen.polygon(placed, fill)
            if outline:
                self.pen.line(placed, outline, width * FINE, "curve")

    def oval(self, x, y, rx, ry, fill):
        turns = [n * math.tau / 90 for n in range(90)]
        self.shape([(x + rx * math.cos(t), y + ry * math.sin(t)) for t in turns], fill)

    def save(self, name):
        self.image.reduce(FINE).save(Path(__file__).with_name(name), optimize=True)


def curve(start, *segments):
    """Points along cubic Bézier segments, each given as six numbers."""
    points = [start]
    for x1, y1, x2, y2, x3, y3 in segments:
        x0, y0 = points[-1]
        for t in (n / 24 for n in range(1, 25)):
            a, b, c, d = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3
            points.append((a * x0 + b * x1 + c * x2 + d * x3, a * y0 + b * y1 + c * y2 + d * y3))
    return points


def mask():
    sheet = Sheet(512, 512)
    for x, y, color in [(0, 8, "#ff5d8f"), (62, 30, "#2ec4c9"), (116, 66, GOLD)]:
        plume = curve(
            (0, 170),
            (x / 2 - 46, 110, x - 30, y + 30, x, y),
            (x + 30, y + 50, x / 2 + 46, 130, 0, 170),
        )
        sheet.shape(plume, color)
    face = curve(
        (0, 160),
        (50, 122, 150, 150, 244, 112),
        (238, 210, 190, 292, 108, 292),
        (56, 292, 36, 256, 0, 252),
    )
    sheet.shape(face, "#4b2a9c", GOLD, 9)
    eye = curve((38, 224), (52, 176, 116, 172, 156, 190), (142, 242, 80, 256, 38, 224))
    sheet.shape(eye, CLEAR, PALE_GOLD, 7)
    for x, y, radius in [(178, 178, 7), (198, 162, 5), (214, 147, 4), (164, 240, 5), (180, 222, 4)]:
        sheet.oval(x, y, radius, radius, PALE_GOLD)
    sheet.shape([(0, 140), (20, 176), (0, 212)], "#2ec4c9", PALE_GOLD, 4)
    sheet.save("mask.png")


def glasses(name, lens, frame, fill):
    sheet = Sheet(512, 192)
    sheet.shape(curve((0, 70), (12, 70, 22, 74, 34, 82)), None, frame, 14)
    sheet.shape([(200, 66), (250, 58)], None, frame, 14)
    sheet.shape([*lens, *lens[:2]], fill, frame, 13)
    sheet.shape([(84, 92), (106, 66)], None, (255, 255, 255, 235), 7)
    sheet.save(name)


def crown():
    sheet = Sheet(384, 256)
    sheet.shape([(0, 36), (52, 140), (96, 66), (118, 146), (172, 92), (140, 240), (0, 240)], GOLD)
    sheet.shape([(0, 204), (148, 204), (140, 244), (0, 244)], "#d88f1c")
    for x, y in [(0, 28), (96, 60), (172, 86)]:
        sheet.oval(x, y, 15, 15, PALE_GOLD)
    sheet.oval(0, 164, 19, 25, "#ff5d8f")
    sheet.oval(80, 174, 12, 15, "#2ec4c9")
    sheet.save("crown.png")


def heart():
    turns = (n * math.tau / 120 for n in range(120))
    return [
        (
            118 + 88 * math.sin(t) ** 3,
            84
            - 5.5
            * (13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t)),
        )
        for t in turns
    ]


if __name__ == "__main__":
    mask()
    crown()
    wide = curve((32, 60), (50, 30, 190, 30, 206, 58), (214, 190, 30, 190, 32, 60))
    ring = [
        (112 + 76 * math.cos(n * math.tau / 60), 96 + 76 * math.sin(n * math.tau / 60))
        for n in range(60)
    ]
    glasses("sunglasses.png", wide, INK, (30, 24, 60, 235))
    glasses("spectacles.png", ring, GOLD, (90, 210, 230, 110))
    glasses("hearts.png", heart(), "#e0336b", (255, 110, 160, 170))
