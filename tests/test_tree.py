"""The lifecycle, signals, groups, paths and properties."""

from enum import Enum
from pathlib import Path
from typing import Literal

import pytest

from engine import (
    Buffer,
    Color,
    EngineError,
    InputEvent,
    Node,
    Signal,
    Texture,
    Tree,
    export,
    live_objects,
)
from helpers import nested


@pytest.fixture
def log():
    return []


@pytest.fixture
def spy(log):
    class Spy(Node):
        pinged = Signal[int]()
        on_update = None

        def start(self):
            log.append(f"start {self.name}")

        def update(self, dt):
            log.append(f"update {self.name}")
            action, self.on_update = self.on_update, None
            if action:
                action()

        def render(self):
            log.append(f"render {self.name}")

        def destroy(self):
            log.append(f"destroy {self.name}")

        def hear(self, number):
            log.append(f"{self.name} heard {number}")

    return Spy


@pytest.fixture
def family(spy, log):
    """A(B(C), D), started, with an empty log."""
    a, b, c, d = map(spy, "ABCD")
    nested(a, b, c).add_child(d)
    with Tree(a) as tree:
        tree.start()
        log.clear()
        yield tree, a, b, c, d


def each(hook, names):
    return [f"{hook} {name}" for name in names]


def test_hooks_run_in_order(spy, log):
    root = nested(spy("A"), spy("B"), spy("C"))
    root.add_child(spy("D"))
    with Tree(root) as tree:
        tree.step()
        tree.step()
    frame = each("update", "ABCD") + each("render", "ABCD")
    assert log == each("start", "ABCD") + 2 * frame + each("destroy", "DCBA")


def test_deferred_calls_and_frees_come_between_update_and_render(family, log):
    tree, a, b, _, _ = family
    a.call_deferred(a.hear, 1)
    a.on_update = lambda: (a.call_deferred(a.hear, 2), b.queue_free(), b.queue_free())
    tree.step()
    assert log == [
        "A heard 1",
        *each("update", "ABCD"),
        "A heard 2",
        *each("destroy", "CB"),
        *each("render", "AD"),
    ]


def test_a_removed_node_is_skipped_and_a_new_one_waits(family, spy, log):
    tree, a, b, _, d = family
    a.on_update = lambda: (a.remove_child(b), d.add_child(spy("E")))
    tree.step()
    assert log == each("update", "AD") + each("render", "AD")
    log.clear()
    d.add_child(b)
    tree.step()
    assert log[:6] == ["start E", *each("update", "ADEBC")]


def test_a_removed_node_is_still_destroyed_once(family, log):
    tree, a, b, _, _ = family
    a.remove_child(b)
    tree.close()
    assert sorted(log) == each("destroy", "ABCD")


def test_enabled_switches_a_subtree(family, log):
    tree, a, b, _, _ = family
    a.on_update = lambda: setattr(b, "enabled", False)
    tree.step()
    assert log == each("update", "AD") + each("render", "AD")
    b.enabled = True
    tree.step()
    assert log[4:8] == each("update", "ABCD")


def test_a_call_that_defers_itself_does_not_hang(family, log):
    tree, a, *_ = family

    def again():
        log.append("again")
        a.call_deferred(again)

    a.call_deferred(again)
    tree.step()
    assert log.count("again") == 2


def test_signals(family, log):
    tree, a, b, c, d = family
    a.pinged.connect(d.hear, deferred=True)
    a.pinged.connect(c.hear, once=True)
    a.pinged.connect(b.hear)
    d.pinged.emit(0)
    a.pinged.emit(1)
    a.pinged.emit(2)
    assert log == ["C heard 1", "B heard 1", "B heard 2"]
    b.queue_free()
    tree.step()
    assert log[3:5] == ["D heard 1", "D heard 2"]
    a.pinged.disconnect(d.hear)
    assert not a.pinged.connected


def test_a_lambda_is_disconnected_with_the_node_that_connected_it(family):
    tree, a, b, *_ = family
    b.on_update = lambda: (a.pinged.connect(lambda number: None), b.queue_free())
    tree.step()
    assert not a.pinged.connected


def test_groups_answer_in_tree_order(family, log):
    tree, a, b, c, d = family
    for node in (d, c, a):
        node.add_to_group("g")
    tree.call_group("g", "hear", 7)
    assert log == ["A heard 7", "C heard 7", "D heard 7"]
    b.queue_free()
    tree.step()
    a.remove_from_group("g")
    assert tree.nodes_in_group("g") == [d]


def test_paths(family):
    _, a, b, c, d = family
    found = [a.get_node("B/C"), c.get_node("../../D"), d.get_node("/A/B"), d.get_node("%C")]
    assert found == [c, d, b, c]
    assert c.path == "/A/B/C"
    with pytest.raises(EngineError, match="/A/B has no child 'c'; did you mean 'C'"):
        a.get_node("B/c")
    d.add_child(Node("C"))
    with pytest.raises(EngineError, match="several nodes are named 'C'"):
        a.get_node("%C")
    with pytest.raises(EngineError, match="inside itself"):
        c.add_child(a)
    assert [a.add_child(Node("B")).name for _ in range(2)] == ["B2", "B3"]


def test_an_error_ends_the_run_and_every_started_node_is_destroyed(family, log):
    tree, _, b, *_ = family
    b.on_update = lambda: 1 / 0
    with pytest.raises(EngineError, match="/A/B: ZeroDivisionError") as caught, tree:
        tree.step()
    assert "test_tree.py" in str(caught.value)
    assert "tree.py:" not in str(caught.value).replace("test_tree.py", "")
    assert log[-4:] == each("destroy", "DCBA")


def test_keeping_going_stops_only_the_node_that_failed(family, log):
    tree, a, _, _, d = family
    tree._on_error = lambda error: None
    a.pinged.connect(d.hear)
    a.on_update = lambda: a.pinged.emit(1, "too many")
    tree.step()
    assert list(tree.errors) == [d]
    assert log == each("update", "ABC") + each("render", "ABC")


def test_input_goes_down_the_tree_until_kept(log):
    class Listener(Node):
        def input(self, event):
            log.append(self.name)
            return self.name == "B"

    with Tree(nested(*map(Listener, "ABC"))) as tree:
        tree.start()
        assert tree.send_input(InputEvent("key_down", key="a"))
        assert (log, tree.keys) == (["A", "B"], {"a"})


def test_gpu_objects_go_with_their_node():
    class Holder(Node):
        def start(self):
            self.things = Texture(4, 4), Buffer(16)

    before = live_objects()
    with Tree(nested(Node(), holder := Holder())) as tree:
        tree.step()
        assert live_objects()["Buffer"] == before.get("Buffer", 0) + 1
        holder.queue_free()
        tree.step()
        assert live_objects().get("Buffer", 0) <= before.get("Buffer", 0)


class Tunable(Node):
    speed: float = export(1.0, min=0, max=10)
    mode: Literal["fast", "slow"] = export("fast")
    level: Literal[1, 2] = export(1)
    color: "Color" = export("red")
    file: Path | None = export(None)
    names: list[str] = export([])
    count = export(3)


def test_properties_are_typed():
    node = Tunable(speed="1e-1", color="#00ff0080", level="2", count="4")
    assert (node.speed, node.level, node.count) == (0.1, 2, 4)
    assert node.color == pytest.approx((0, 1, 0, 128 / 255))
    node.names.append("mine")
    assert Tunable().names == []


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("speed", 11, "the most allowed is 10"),
        ("speed", "nan", "finite"),
        ("mode", "fsat", "did you mean 'fast'"),
        ("color", [255, 0, 0], "from 0 to 1"),
        ("file", "absent.png", "there is no file"),
        ("count", 1.5, "integer"),
    ],
)
def test_wrong_values_are_refused(name, value, cause):
    with pytest.raises(EngineError, match=cause):
        setattr(Tunable(), name, value)


def test_enums_are_choices_and_a_bad_path_changes_nothing(family):
    class Weather(Enum):
        DRY = "dry"
        WET = "wet"

    class Outdoors(Node):
        weather: Weather = export(Weather.DRY)

    assert Outdoors(weather="wet").weather is Weather.WET
    _, a, b, *_ = family
    b.picture_from = ".."
    with pytest.raises(EngineError):
        b.picture_from = "Nope"
    assert (b.picture_from, b.node_state.links) == (a, {"picture_from": ".."})


def test_a_subclass_can_change_a_default():
    class Quick(Tunable):
        speed = 5.0

    assert (Quick().speed, Tunable().speed) == (5, 1)
    with pytest.raises(EngineError):
        Quick().speed = 50
