"""The tree that runs a scene, a frame at a time."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.errors import EngineError
from engine.flow.picture import Picture
from engine.flow.readout import read_shown
from engine.flow.regions import Face
from engine.flow.sprites import Sprites
from engine.gpu.context import check_thread, collect_garbage
from engine.gpu.resource import owned_by, running
from engine.media.frame import Frame, array_frame
from engine.tree.events import InputEvent
from engine.tree.failures import NodeError
from engine.tree.node import Node, NodeState, link_target
from engine.tree.properties import Property
from engine.tree.redaction import Lapse, Mask, Redaction
from engine.tree.sensor import final_regions
from engine.tree.tween import Tweens
from engine.vector import Vec2

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")
Hooks = list[tuple[Node, NodeState, Callable[..., Any]]]


class Result(NamedTuple):
    image: NDArray[np.uint8]
    faces: list[Face]


class Tree:
    """Runs a scene. Use it in a `with` block, or call `close`.

    An error is raised, or else given to `on_error`, and then only the node that failed stops.
    """

    def __init__(self, root: Node, on_error: Callable[[EngineError], None] | None = None) -> None:
        if root.node_state.tree is not None:
            raise EngineError(
                f"{root.path} has been in a tree already; make or load its nodes again"
            )
        self.root = root
        self.errors: dict[Node, NodeError] = {}
        self.services: dict[type, Any] = {}
        """What `find_input` gives where no node provides it."""
        self.time = 0.0
        self.opening_time = 0.0
        """What `time` is in the first frame, or would have been if a render had skipped none."""
        self.frame_count = 0
        self.quitting = False
        self.keys: set[str] = set()
        """The keys that are held down."""
        self.mouse: tuple[float, float] = Vec2(0.0, 0.0)
        self.tweens, self.sprites = Tweens(), Sprites()
        self.measure: Callable[[Node, str], AbstractContextManager[object]] | None = None
        self._started: dict[Node, None] = {}
        self._restarts: dict[Node, None] = {}
        self._deferred: deque[tuple[Node, Callable[..., object], tuple[Any, ...]]] = deque()
        self._doomed: deque[Node] = deque()
        self._group_members: dict[str, list[Node]] = {}
        self._hooks: dict[str, Hooks] = {"update": [], "render": [], "input": []}
        self._draws: list[tuple[bool, Hooks]] = []
        """The `render` hooks in stretches, each with whether it draws only sprites."""
        self._on_error, self._redaction = on_error, Redaction()
        self._providers: list[Node] = []
        self._stale = True
        self.adopt(root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object = None, error: object = None, trace: object = None) -> None:
        try:
            self.close()
        except NodeError:
            if error is None:  # otherwise the first error is the one to tell
                raise

    @cached_property
    def picture(self) -> Picture:
        """The main picture, whose canvas is shown and saved."""
        with owned_by(None):
            return Picture()

    def start(self) -> None:
        """Start the nodes that have not been started. `step` does this too."""
        check_thread()
        while self._restarts:
            node = next(iter(self._restarts))
            del self._restarts[node]
            self.stop(node)
        if not self._stale:
            return
        self._stale = False
        for node in self.root.walk():
            if node.node_state.links and not node.node_state.started and node not in self.errors:
                self.call(node, _resolve_links, node)
        self._hooks = {name: [] for name in self._hooks}
        self._providers = []
        stack = [self.root]
        while stack:
            node = stack.pop()
            if node.enabled and not node.node_state.freed:
                self.wake(node)
                self._list(node)
                stack.extend(reversed(node.node_state.children.values()))
        stretches = groupby(self._hooks["render"], lambda hook: hasattr(hook[2], "only_sprites"))
        self._draws = [(gathers, list(hooks)) for gathers, hooks in stretches]

    def wake(self, node: Node) -> None:
        """Start one node, if it has not been started."""
        if not node.node_state.started and node not in self.errors:
            self.call(node, _resolve_links, node)
            self.call(node, node.start)
            if node in self.errors:
                return
            node.node_state.started, self._started[node] = True, None
        node.node_state.live = node.enabled and node not in self.errors

    def _list(self, node: Node) -> None:
        if node.node_state.provided:
            self._providers.append(node)
        if (kind := type(node)) is not Node:
            for name, hooks in self._hooks.items():
                if getattr(kind, name) is not getattr(Node, name):
                    hooks.append((node, node.node_state, getattr(node, name)))

    def step(self, dt: float = 1 / 30, frame: Frame | None = None) -> None:
        """Run one frame. Without a new `frame`, the last one is drawn again."""
        check_thread()
        if self.root.node_state.freed:
            raise EngineError("this tree is closed")
        if frame is not None:
            self.picture.load(frame)
        try:
            self._sense(dt)
            lapse = self._redaction.run(self.root, self._pictures())
            self._withhold_if_unsafe(lapse)
            for gathers, hooks in self._draws:
                with self.sprites.gathered() if gathers else nullcontext():
                    self._run("render", hooks)
            self._withhold_if_unsafe(lapse)
        except BaseException:
            self._withhold("a node failed")
            raise
        self.frame_count += 1
        collect_garbage()

    def _sense(self, dt: float) -> None:
        self._redaction.begin_frame()
        self.start()
        for picture in self._pictures():
            picture.begin_frame()
        self.time += dt
        if not self.frame_count:
            self.opening_time = dt
        self.tweens.advance(dt if self.frame_count else self.time - self.opening_time)
        self._run_deferred()
        self._run("update", self._hooks["update"], dt)
        self._run_deferred()
        while self._doomed:
            self.free(self._doomed.popleft())

    def _pictures(self) -> list[Picture]:
        """A tree whose nodes ask for no picture needs no GPU."""
        return [*filter(None, [vars(self).get("picture")]), *self.provided(Picture)]

    def _withhold_if_unsafe(self, lapse: Lapse | None) -> None:
        if self.errors and self._redaction.active:
            self._withhold("a node failed")
        elif lapse:
            self._withhold(lapse.reason)
            if not lapse.passing and not self._on_error:
                raise EngineError(f"faces would show, because {lapse.reason}")

    def _withhold(self, reason: str) -> None:
        for picture in self._pictures():
            picture.withhold(reason)

    def process(self, image: "NDArray[np.uint8] | Image", dt: float = 1 / 30) -> Result:
        """Run one frame on an RGB or RGBA array or a PIL image, in place of the scene's source."""
        elapsed = self.time + dt if self.frame_count else 0.0
        self.step(dt, array_frame(image, source="array", index=self.frame_count, time=elapsed))
        pixels = read_shown(self.picture, rgb=not self.picture.frame.has_alpha)
        return Result(pixels, [face for found in final_regions(self.root) for face in found.faces])

    @property
    def masks(self) -> list[Mask]:
        """In `render`, the masks that have painted this frame."""
        return [mask for mask in self._redaction.stamped if mask.node_state.live]

    def provided(self, kind: type[T]) -> list[T]:
        """All that the running nodes provide of this type, in tree order."""
        states = (node.node_state for node in self._providers)
        return [state.provided[kind] for state in states if state.live and kind in state.provided]

    def _run(self, hook: str, hooks: Hooks, dt: float | None = None) -> None:
        if self.measure:
            arguments = () if dt is None else (dt,)
            for node, state, method in hooks:
                if state.live:
                    self.call_hook(node, hook, method, *arguments)
            return
        previous = running.owner
        try:
            # `call`, written out: this loop is the cost of a node
            for node, state, method in hooks:
                if state.live:
                    running.owner = node
                    try:
                        method() if dt is None else method(dt)  # unpacking is a slower call
                    except Exception as error:
                        self.fail(node, error)
        finally:
            running.owner = previous

    def call_hook(self, node: Node, hook: str, method: Callable[..., Any], *arguments: Any) -> None:
        with self.measure(node, hook) if self.measure else nullcontext():
            self.call(node, method, *arguments)

    def call(self, node: Node, function: Callable[..., Any], *arguments: Any) -> Any:
        """Run code on a node's behalf: it owns what is made, and is blamed for what is raised."""
        if node in self.errors:
            return None
        previous, running.owner = running.owner, node
        try:
            return function(*arguments)
        except Exception as error:
            return self.fail(node, error)
        finally:
            running.owner = previous

    def fail(self, node: Node, error: Exception) -> None:
        failure = error if isinstance(error, NodeError) else NodeError(node, error)
        failure.node.node_state.live = False
        self.errors[failure.node] = failure
        if not self._on_error:
            raise failure from (None if failure is error else error)
        self._on_error(failure)

    def _run_deferred(self) -> None:
        for _ in range(len(self._deferred)):  # a call that defers itself waits for the next round
            node, function, arguments = self._deferred.popleft()
            parties = (node, getattr(function, "__self__", None))
            if not any(isinstance(each, Node) and each.node_state.freed for each in parties):
                self.call(node, function, *arguments)

    def send_input(self, event: InputEvent) -> bool:
        """Pass an event to the `input` hooks in tree order, and say whether one kept it."""
        self.mouse = event.position
        if event.kind == "key_down":
            self.keys.add(event.key)
        elif event.kind == "key_up":
            self.keys.discard(event.key)
        return any(
            state.live and self.call(node, hook, event)
            for node, state, hook in self._hooks["input"]
        )

    def nodes_in_group(self, group: str) -> list[Node]:
        """The group's nodes in tree order."""
        if group not in self._group_members:
            self._group_members[group] = [n for n in self.root.walk() if n.is_in_group(group)]
        return list(self._group_members[group])

    def call_group(self, group: str, method: str, *arguments: Any) -> None:
        for node in self.nodes_in_group(group):
            if hasattr(node, method) and not node.node_state.freed:
                self.call(node, getattr(node, method), *arguments)

    def quit(self) -> None:
        """End the run after this frame."""
        self.quitting = True

    def stop(self, node: Node) -> None:
        """Destroy one node and leave it in place, to be started afresh with the next frame."""
        self.errors.pop(node, None)
        node.node_state.live, self._stale = False, True
        try:
            for child in node.children:
                if child.node_state.maker is node:  # its next start would make them again
                    self.free(child)
            if node.node_state.started:
                node.node_state.started = False
                del self._started[node]
                self.call(node, node.destroy)
        finally:
            for disconnect in list(node.node_state.disconnects):
                disconnect()
            node.release_owned()
            node.node_state.provided.clear()

    def free(self, top: Node) -> None:
        """Destroy a node and all below it, now."""
        first_error = None
        for node in reversed(list(top.walk())):
            if not node.node_state.freed:
                node.node_state.freed = True
                try:
                    self.stop(node)
                except NodeError as error:
                    first_error = first_error or error
        if top.parent is not None:
            top.parent.remove_child(top)
        self.quitting |= top is self.root
        self._group_members.clear()
        if first_error:
            raise first_error

    def close(self) -> None:
        """Destroy every node and release what the tree holds."""
        check_thread()
        try:
            self.free(self.root)
        finally:
            for orphan in reversed(list(self._started)):
                self.free(orphan)
            if picture := vars(self).pop("picture", None):
                picture.release()
            self.sprites.release_owned()
            collect_garbage()

    # What nodes tell their tree

    def free_later(self, node: Node) -> None:
        self._doomed.append(node)

    def call_later(self, node: Node, function: Callable[..., object], *arguments: Any) -> None:
        self._deferred.append((node, function, arguments))

    def note_regrouping(self, group: str) -> None:
        self._group_members.pop(group, None)

    def adopt(self, top: Node) -> None:
        for node in top.walk():
            node.node_state.tree = self
            self._redaction.note(node)
            self._deferred.extend((node, *call) for call in node.node_state.waiting_calls)
            node.node_state.waiting_calls.clear()
        self._group_members.clear()
        self._stale = True

    def suspend(self, top: Node) -> None:
        for node in top.walk():
            node.node_state.live = False
        self._group_members.clear()
        self._stale = True

    def note_change(self, node: Node, prop: Property) -> None:
        if prop.name == "enabled":
            self.suspend(node)
        if node in self.errors:
            self.retry()
        elif prop.restart and node.node_state.started:
            self.restart(node)

    def restart(self, node: Node) -> None:
        """Destroy a node and start it afresh with the next frame."""
        self._restarts[node] = None

    def replace_root(self, root: Node) -> None:
        """Take up a tree that has been rearranged, following its node paths again."""
        self.root, self.quitting = root, False
        self.adopt(root)
        for node in root.walk():
            self.call(node, _resolve_links, node)

    def retry(self) -> None:
        """Start the failed nodes afresh with the next frame."""
        self._restarts |= dict.fromkeys(self.errors)


def _resolve_links(node: Node) -> None:
    for name, path in node.node_state.links.items():
        vars(node)[name] = link_target(node, name, path)
