"""A thousand tweened sprites on a 1080p picture. A frame at 60 a second has 16.7 ms.

Usage: sprites.py [SIZE [WIDTH HEIGHT]]. With no GPU, give 2 192 108. A software renderer also sets
up triangles on the host's thread, so the last row leaves out the one draw call.
"""

import random
import sys
import time

import numpy as np

from common import row, show, timed
from engine import Node, Tree, context
from engine_nodes.node2d import SpriteNode

COUNT, GIVEN = 1000, [int(number) for number in sys.argv[1:]]
SIZE, WIDTH, HEIGHT = GIVEN + [64, 1920, 1080][len(GIVEN) :]
ART = ["crown.png", "hearts.png", "mask.png", "spectacles.png", "sunglasses.png"]


def routes():
    rng = random.Random(0)
    for number in range(COUNT):
        ends = [(rng.uniform(0, WIDTH), rng.uniform(0, HEIGHT)) for _ in range(2)]
        yield ART[number % len(ART)], *ends, rng.uniform(1, 3)


class Swarm(Node):
    spin = False

    def start(self):
        for art, here, there, seconds in routes():
            sprite = self.add_child(SpriteNode(texture=art, size=(SIZE, SIZE), position=here))
            tween = self.tween(sprite, "position", there, seconds, "in_out_sine")
            tween.then(sprite, "position", here, seconds, "in_out_sine").repeat()
            if self.spin:
                self.tween(sprite, "rotation", 360, seconds).then(sprite, "rotation", 0, 0).repeat()


def ours(spin=False, drawn=True):
    swarm = Swarm()
    swarm.spin = spin
    tree = Tree(swarm)
    tree.process(np.zeros((HEIGHT, WIDTH, 3), np.uint8))

    if not drawn:
        tree.step()
        tree.sprites._programs[True].draw = lambda *arguments, **inputs: None

    def run():
        began = time.thread_time()
        tree.step(1 / 60)
        run.host.append(1000 * (time.thread_time() - began))
        context().finish()

    run.host, run.tree = [], tree
    return run


def main():
    runs = {"engine, moving": ours(), "engine, moving and turning": ours(spin=True)}
    runs["engine, moving, not drawn"] = ours(drawn=False)
    print(f"{context().renderer}; {COUNT} sprites of {SIZE} px; ms, median (99th percentile)")
    row("", "frame", "host's CPU time", "its least", "frames a second")
    for (label, run), each in zip(runs.items(), timed(*runs.values(), runs=240), strict=True):
        host = show(np.percentile(run.host, [50, 99])), f"{min(run.host):.3f}"
        row(label, show(each), *host, f"{1000 / each[0]:.0f}")


if __name__ == "__main__":
    main()
