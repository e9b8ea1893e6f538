"""Vec2, tweens, and sprites drawn together."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from engine import Color, EngineError, Face, InputEvent, Node, Tree, Vec2, export, live_objects
from engine.gpu.programs import DrawProgram
from engine.tree.easing import EASES
from engine_nodes.node2d import Node2D, SpriteNode
from helpers import nested, noise

pytestmark = pytest.mark.usefixtures("no_warnings")


@pytest.mark.parametrize("pair", [(0.0, 0.0), (3.0, -4.5)])
@pytest.mark.parametrize(
    "use",
    [
        lambda v: (v == tuple(v), tuple(v) == v, hash(v), bool(v), len(v), v[0], v[::-1], [*v]),
        lambda v: (sorted([(1, 99), v, (4, 0)]), v < (1, 99), v > (1, 99), isinstance(v, tuple)),
        lambda v: (np.array(v).tolist(), np.array([v, v], np.float32).tobytes()),
        lambda v: [each.tolist() for each in (v - np.eye(3, 2), np.eye(2) * v, v + np.ones(2))],
        lambda v: (json.dumps(v), yaml.safe_dump({"at": v}), yaml.safe_load(yaml.safe_dump(v))),
        lambda v: (pickle.loads(pickle.dumps(v)), copy.deepcopy(v)),
    ],
)
def test_a_position_works_wherever_a_tuple_did(use, pair):
    assert use(Node2D(position=pair).position) == use(pair)


def test_positions_do_arithmetic():
    sprite = SpriteNode(position=["1", 2], size=(4, 6))
    sprite.position += sprite.size / 2 - (1, 1)
    assert sprite.position == sprite.global_position == (2, 4)
    face, click = Face((0, 0, 6, 8), 1), InputEvent("mouse_down", (3, 0))
    assert (face.center - click.position, face.size.length()) == ((0, 4), 10)
    results = -face.size, 2 * face.size, (1, 1) + face.size, face.size.lerp((0, 0), amount=1)
    assert {type(each) for each in (*results, Vec2.from_polar(0), round(face.size))} == {Vec2}
    with pytest.raises(EngineError, match="the least allowed is 0"):
        sprite.size -= (5, 0)


def test_vec2_opens_no_display():
    script = "import sys, engine.vector; print([m for m in sys.modules if 'pyglet.' in m])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "['pyglet.math']\n"


class Dials(Node):
    level: float = export(0.0, min=0, max=1)
    count: int = export(0)
    at: Vec2 = export((0, 0))
    size: Vec2 | None = export((0, 0), min=0)
    color: Color = export("black")
    label: str = export("")
    file: Path | None = export(None)


def trace(tree, node, name, frames, dt=0.1):
    return [(tree.step(dt), getattr(node, name))[1] for _ in range(frames)]


@pytest.fixture
def dials():
    with Tree(node := Dials()):
        yield node


def test_a_chain_carries_spare_time_on_and_then_finishes_once(dials):
    ends = []
    tween = dials.tween(dials, "count", 100, 0.25).then(dials, "count", 0, 0.2, delay=0.1)
    tween.finished.connect(lambda: ends.append(dials.tree.frame_count))
    assert trace(dials.tree, dials, "count", 8) == [0, 40, 80, 100, 75, 25, 0, 0]
    assert (ends, tween.running, dials.tree.tweens.holders) == ([6], False, {})


def test_the_frame_rate_does_not_matter():
    ends = []
    for rate in (1, 7, 30, 144):
        with Tree(node := Dials()) as tree:
            there = node.tween(node, "at", (10, 20), 0.13, "in_out_quad")
            there.then(node, "at", (0, 0), 0.17, "out_back").repeat()
            ends.append(trace(tree, node, "at", 2 * rate + 1, 1 / rate)[-1])
    assert np.ptp(ends, axis=0).max() < 1e-6 < abs(ends[0].x)


@pytest.mark.parametrize("ease", EASES)
def test_every_ease_is_smooth_and_stays_in_range(ease, dials):
    shares = np.array([EASES[ease](t) for t in np.linspace(0, 1, 2001)])
    assert shares[[0, -1]] == pytest.approx([0, 1], abs=1e-9)
    assert np.abs(np.diff(shares)).max() < 0.01
    targets = {"level": 1, "size": (9, 9), "color": "white"}
    for name, to in targets.items():
        dials.tween(dials, name, to, 1, ease)
    for _ in range(31):
        dials.tree.step(1 / 30)
        for name in targets:
            value = getattr(dials, name)
            checked = dials.properties[name].validate(value, None)
            assert (checked, type(checked)) == (value, type(value))
    assert (dials.level, dials.size, dials.color) == (1, (9, 9), (1, 1, 1, 1))


@pytest.mark.parametrize(
    ("ease", "time", "share"),  # Robert Penner's
    [
        ("out_cubic", 0.5, 0.875),
        ("in_out_sine", 0.25, 0.146447),
        ("out_back", 0.5, 1.087698),
        ("out_bounce", 0.2, 0.3025),
        ("out_bounce", 0.5, 0.765625),
        ("out_bounce", 0.8, 0.94),
        (lambda t: t**4, 0.5, 0.0625),
    ],
)
def test_eases_have_their_usual_values(ease, time, share, dials):
    dials.tween(dials, "at", (1, 0), 1, ease)
    assert trace(dials.tree, dials, "at", 2, time)[1].x == pytest.approx(share, abs=1e-6)


def test_a_later_tween_takes_the_property_over(dials):
    first = dials.tween(dials, "count", 100, 1)
    first.finished.connect(pytest.fail)
    dials.tween(dials, "count", 0, 0.2, delay=0.2)
    assert trace(dials.tree, dials, "count", 12) == [0, 10, 20, 10] + [0] * 8


def test_a_tween_waits_with_its_node_and_ends_with_either_node(dials):
    owner, target, tree = dials.add_child(Node()), dials.add_child(Dials()), dials.tree
    owner.tween(dials, "count", 100, 1)
    dials.tween(target, "count", 100, 1)
    assert trace(tree, dials, "count", 2) == [0, 10]
    owner.enabled = False
    assert trace(tree, dials, "count", 2) == [10, 10]
    owner.enabled = True
    owner.queue_free(), target.queue_free()
    assert trace(tree, dials, "count", 3) == [20, 20, 20]
    assert not tree.tweens.active


def test_a_node_hears_of_each_step_and_repeats_are_counted():
    class Watcher(Dials):
        def property_changed(self, name):
            seen.append(self.count)

    seen = []
    with Tree(node := Watcher()) as tree:
        node.tween(node, "count", 2, 0.2).then(node, "count", 0, 0.1).repeat(2)
        trace(tree, node, "count", 12)
    assert seen == [1, 2, 0, 1, 2, 0]


@pytest.mark.parametrize(
    ("move", "message"),
    [
        (("levl", 1, 1), "did you mean 'level'"),
        (("level", 2, 1), "the most allowed is 1"),
        (("label", "a", 1), "only numbers and colours"),
        (("enabled", False, 1), "only numbers and colours"),
        (("file", None, 1), "only numbers and colours"),
        (("level", 1, float("nan")), "from 0"),
        (("level", 1, 1, "out_cubik"), "did you mean 'out_cubic'"),
    ],
)
def test_a_wrong_tween_is_refused_at_once(move, message, dials):
    with pytest.raises(EngineError, match=message):
        dials.tween(dials, *move)
    dials.tree.step()
    assert not dials.node_state.disconnects


def test_a_tween_of_no_length_cannot_repeat(dials):
    with pytest.raises(EngineError, match="to be repeated"):
        dials.tween(dials, "level", 1, 0).repeat()


class Alone(SpriteNode):
    def render(self):
        super().render()


class Inverter(Node):
    def start(self):
        self.canvas = self.picture.canvas

    def render(self):
        self.canvas.write(self.canvas.read() ^ np.uint8([255, 255, 255, 0]))


def test_sprites_drawn_together_look_as_they_do_one_by_one(tmp_path, monkeypatch):
    art = [tmp_path / f"{number}.png" for number in range(11)]
    for number, file in enumerate(art):
        Image.fromarray(noise(2, 2, number)).resize((16, 16), Image.BILINEAR).save(file)
    calls, draw = [], DrawProgram.draw
    monkeypatch.setattr(DrawProgram, "draw", lambda *a, **k: calls.append(draw(*a, **k)))

    def drawn(kind):
        rng, root = np.random.default_rng(1), Node2D(rotation=5, opacity=0.9)
        for number in range(60):
            texture = root if number == 50 else [*art, None][rng.integers(12)]
            look = {"rotation": rng.uniform(0, 360), "color": rng.uniform(0.5, 1, 4)}
            place = {"position": rng.uniform(0, 64, 2).tolist(), "size": (20, 24)}
            root.add_child(Inverter() if number == 30 else kind(texture=texture, **look, **place))
        calls.clear()
        with Tree(root) as tree:
            return tree.process(noise(64, 64)).image.astype(int), len(calls)

    (together, few), before = drawn(SpriteNode), live_objects()
    apart, many = drawn(Alone)
    assert np.abs(together - apart).max() <= 3
    assert few <= 10 < 59 <= many
    assert live_objects() == before


def test_more_sprites_than_one_call_takes(monkeypatch):
    monkeypatch.setattr("engine.flow.sprites._MOST_SPRITES", 5)
    root = Node()
    for x in range(12):
        nested(root, SpriteNode(position=(x, 0), size=(1, 1), pivot=(0, 0), color=(x / 255, 0, 0)))
    with Tree(root) as tree:
        assert tree.process(noise(12, 2)).image[0, :, 0].tolist() == list(range(12))
