"""The tree that runs a scene, a frame at a time."""

from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from engine.errors import EngineError
from engine.flow.detections import RECORD, Detections, Face, Records
from engine.flow.picture import Picture
from engine.flow.readout import read_shown
from engine.gpu.context import collect_garbage
from engine.gpu.resource import owned_by, running
from engine.media.feeds import Feed
from engine.media.frame import Frame, array_frame
from engine.tree.events import InputEvent
from engine.tree.failures import NodeError
from engine.tree.guard import MaskGuard
from engine.tree.node import Node, NodeState, link_target
from engine.tree.properties import Property

Hooks = list[tuple[Node, NodeState, Callable[..., Any]]]


class Result(NamedTuple):
    image: NDArray[np.uint8]
    faces: list[Face]


class Tree:
    """Runs a scene. Use it in a `with` block, or call `close`."""

    def __init__(self, root: Node, keep_going: bool = False) -> None:
        if root.node_state.tree is not None:
            raise EngineError(
                f"{root.path} has been in a tree already; make or load its nodes again"
            )
        self.root = root
        self.keep_going = keep_going
        """Whether a failing node is stopped and listed in `errors`, instead of ending the run."""
        self.errors: dict[Node, NodeError] = {}
        self.feed: Feed | None = None
        """Where the main picture's frames come from. The first SourceNode opens one if unset."""
        self.looping = False
        """Whether video files start again at their end."""
        self.input_count = 1
        """How many files this command runs the scene on."""
        self.time = 0.0
        self.frame_count = 0
        self.quitting = False
        self.keys: set[str] = set()
        """The keys that are held down."""
        self.mouse = (0.0, 0.0)
        self.blanked = ""
        """Why the last frame was blanked, if it was."""
        self.reports: list[str] = []
        """Lines that nodes want a person to read after a render."""
        self.measure: Callable[[Node, str], AbstractContextManager[object]] | None = None
        self._started: dict[Node, None] = {}
        self._restarts: dict[Node, None] = {}
        self._deferred: deque[tuple[Node, Callable[..., object], tuple[Any, ...]]] = deque()
        self._doomed: deque[Node] = deque()
        self._group_members: dict[str, list[Node]] = {}
        self._hooks: dict[str, Hooks] = {"update": [], "render": [], "input": []}
        self._masks = MaskGuard()
        self._providers: list[Node] = []
        self._stale = True
        self.adopt(root)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: object, trace: object) -> None:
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
        while self._restarts:
            node = next(iter(self._restarts))
            del self._restarts[node]
            self.stop(node)
        if not self._stale:
            return
        self._stale = False
        for node in self.root.walk():
            if node.conceals:
                self._masks.watch(node)
            if node.node_state.links and not node.node_state.started and node not in self.errors:
                self.call(node, _resolve_links, node)
        self._hooks = {name: [] for name in self._hooks}
        self._providers = []
        stack = [self.root]
        while stack:
            node = stack.pop()
            if node.enabled and not node.node_state.freed:
                self._activate(node)
                stack.extend(reversed(node.node_state.children.values()))

    def _activate(self, node: Node) -> None:
        if not node.node_state.started and node not in self.errors:
            self.call(node, _resolve_links, node)
            self.call(node, node.start)
            if node in self.errors:
                return
            node.node_state.started, self._started[node] = True, None
        node.node_state.live = node.enabled and node not in self.errors
        if node.node_state.provided:
            self._providers.append(node)
        if (kind := type(node)) is not Node:
            for name, hooks in self._hooks.items():
                if getattr(kind, name) is not getattr(Node, name):
                    hooks.append((node, node.node_state, getattr(node, name)))

    def step(self, dt: float = 1 / 30, frame: Frame | None = None) -> None:
        """Run one frame. Without a new `frame`, the last one is drawn again."""
        if self.root.node_state.freed:
            raise EngineError("this tree is closed")
        if frame is not None:
            self.picture.load(frame)
        if "picture" in vars(self):
            self.picture.view = None
        self.start()
        self.time += dt
        self._run_deferred()
        self._run("update", dt)
        self._run_deferred()
        while self._doomed:
            self.free(self._doomed.popleft())
        for mask in self._masks.just_enabled():
            self._activate(mask)
        self._masks.before_drawing(node for node, _, _ in self._hooks["render"])
        if "picture" in vars(self):
            self.picture.reset_canvas()
        self._run("render")
        self._fail_closed()
        self.frame_count += 1
        collect_garbage()

    def process(self, image: NDArray[np.uint8], dt: float = 1 / 30) -> Result:
        """Run one frame on an RGB or RGBA array, in place of the scene's own source."""
        if self.feed is None:
            self.feed = Feed()
        elapsed = self.time + dt if self.frame_count else 0.0
        self.step(dt, array_frame(image, source="array", index=self.frame_count, time=elapsed))
        return Result(read_shown(self.picture, rgb=not self.picture.frame.has_alpha), self.faces)

    def _run(self, hook: str, *arguments: Any) -> None:
        hooks = self._hooks[hook]
        if self.measure:
            for node, state, method in hooks:
                if state.live:
                    with self.measure(node, hook):
                        self.call(node, method, *arguments)
            return
        previous = running.owner
        try:
            # `call`, written out: this loop is the cost of a node
            for node, state, method in hooks:
                if state.live:
                    running.owner = node
                    try:
                        method(*arguments)
                    except Exception as error:
                        self.fail(node, error)
        finally:
            running.owner = previous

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
        if not self.keep_going:
            if "picture" in vars(self):
                self.picture.canvas.clear()
            raise failure from (None if failure is error else error)

    def _fail_closed(self) -> None:
        cause = self._masks.exposure(self.root)
        self.blanked = cause and f"the picture is blank because {cause}"
        if cause:
            self.picture.canvas.clear()
            if not self.keep_going:
                raise EngineError(f"faces would show, because {cause}")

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

    def _final_detections(self) -> list[Detections]:
        """This frame's detections, less those that a later node, such as a tracker, refines."""
        providers = [
            n for n in self._providers if n.node_state.live and Detections in n.node_state.provided
        ]
        found = [node.node_state.provided[Detections] for node in providers]
        refined = [each.refines for each in found]
        return [each for each in found if each not in refined and each.belong_to(self.picture)]

    @property
    def records(self) -> Records:
        return np.concatenate([np.zeros(0, RECORD), *(d.records for d in self._final_detections())])

    @property
    def faces(self) -> list[Face]:
        return [face for found in self._final_detections() for face in found.faces]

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
        try:
            self.free(self.root)
        finally:
            for orphan in reversed(list(self._started)):
                self.free(orphan)
            if self.feed:
                self.feed.close()
            if picture := vars(self).pop("picture", None):
                picture.release()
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
