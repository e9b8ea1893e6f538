"""A thousand tweened sprites on a 1080p picture. A frame at 60 a second has 16.7 ms.

Usage: sprites.py [SIZE]. With a software renderer give a SIZE of 2, to see the host's time alone.
"""

import random
import sys
import time

import numpy as np

from common import row, show, timed
from engine import Node, Tree, context
from engine_nodes.node2d import SpriteNode

COUNT, WIDTH, HEIGHT = 1000, 1920, 1080
ART = ["crown.png", "hearts.png", "mask.png", "spectacles.png", "sunglasses.png"]


def routes():
    rng = random.Random(0)
    for number in range(COUNT):
        ends = [(rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)) for _ in range(2)]
        yield ART[number % len(ART)], *ends, rng.uniform(1, 3)


class Swarm(Node):
    size, spin = 64, False

    def start(self):
        for art, here, there, seconds in routes():
            sprite = self.add_child(SpriteNode(texture=art, size=(self.size,) * 2, position=here))
            tween = self.tween(sprite, "position", there, seconds, "in_out_sine")
            tween.then(sprite, "position", here, seconds, "in_out_sine").repeat()
            if self.spin:
                self.tween(sprite, "rotation", 360, seconds).then(sprite, "rotation", 0, 0).repeat()


def ours(size, spin=False):
    swarm = Swarm()
    swarm.size, swarm.spin = size, spin
    tree = Tree(swarm)
    tree.process(np.zeros((HEIGHT, WIDTH, 3), np.uint8))

    def run():
        began = time.thread_time()
        tree.step(1 / 60)
        run.host.append(1000 * (time.thread_time() - began))
        context().finish()

    run.host, run.tree = [], tree
    return run


def main():
    size = int(sys.argv[1]) if sys.argv[1:] else 64
    runs = {"engine, moving": ours(size), "engine, moving and turning": ours(size, spin=True)}
    print(f"{context().renderer}; {COUNT} sprites of {size} px; ms, median (99th percentile)")
    row("", "frame", "host's CPU time", "frames a second")
    for (label, run), each in zip(runs.items(), timed(*runs.values(), runs=240), strict=True):
        row(label, show(each), show(np.percentile(run.host, [50, 99])), f"{1000 / each[0]:.0f}")


if __name__ == "__main__":
    main()
