"""What the tree costs, beside a plain Python loop over the same code."""

import gc
import tempfile
from functools import partial
from pathlib import Path

from common import row, show, timed
from engine import Node, Tree, load_scene


class Counter(Node):
    count = 0.0

    def update(self, dt):
        self.count += dt


def tree_of(kind, count):
    root = Node()
    for _ in range(count // 100):
        branch = root.add_child(Node())
        for _ in range(100):
            branch.add_child(kind())
    return Tree(root)


def main():
    row("Case", "ms, median (99th percentile)")
    for count in (1_000, 10_000, 100_000):
        tree = tree_of(Counter, count)
        counters = [node for node in tree.root.walk() if isinstance(node, Counter)]

        def plain_loop(counters=counters):
            for counter in counters:
                counter.update(0.1)

        ours, plain, idle = timed(tree.step, plain_loop, tree_of(Node, count).step, runs=60)
        row(f"{count:,} scripted nodes", f"{show(ours)}; a plain loop {show(plain)}")
        row(f"{count:,} nodes with no hooks", show(idle))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.yaml")
        for count in (1_000, 10_000):
            node = (
                "    - name: S{0}\n      type: SpriteNode\n      "
                "position: [{0}, 5]\n      texture: crown.png\n"
            )
            path.write_text(
                "version: 1\nroot:\n  children:\n" + "".join(map(node.format, range(count)))
            )
            load = partial(load_scene, path)
            load.prepare = gc.collect  # or a load would pay for freeing the one before it
            row(f"loading {count:,} nodes", show(timed(load, runs=3, rounds=1)[0]))


if __name__ == "__main__":
    main()
