from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVarTuple

from engine.gpu.resource import running
from engine.tree.node import Node

Arguments = TypeVarTuple("Arguments")


@dataclass(eq=False)
class _Connection:
    receiver: Node | None
    deferred: bool
    once: bool
    cut: Callable[[], None]


class Signal(Generic[*Arguments]):
    """Declare one in a node's class: `scored = Signal[int]()`. Each node gets its own."""

    def __init__(self, sender: Node | None = None) -> None:
        self._sender = sender
        self._connections: dict[Callable[..., object], _Connection] = {}

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, node: Node | None, owner: type) -> "Signal[*Arguments]":
        if node is None:
            return self
        own: Signal[*Arguments] = Signal(node)
        vars(node)[self._name] = own
        return own

    def connect(
        self, callback: Callable[[*Arguments], object], deferred: bool = False, once: bool = False
    ) -> None:
        """Call `callback` on each emit, until the node that it belongs to is destroyed."""
        if not callable(callback):
            raise TypeError("connect takes a function: write self.method, without ()")
        if callback in self._connections:
            return
        # A lambda belongs to the node whose code connected it.
        holder = getattr(callback, "__self__", None)
        owner = holder if isinstance(holder, Node) else running.owner
        receiver = owner if isinstance(owner, Node) else None
        cut = partial(self.disconnect, callback)
        self._connections[callback] = _Connection(receiver, deferred, once, cut)
        if receiver is not None:
            receiver.node_state.disconnects.add(cut)

    def disconnect(self, callback: Callable[[*Arguments], object]) -> None:
        if (
            connection := self._connections.pop(callback, None)
        ) and connection.receiver is not None:
            connection.receiver.node_state.disconnects.discard(connection.cut)

    @property
    def connected(self) -> bool:
        return bool(self._connections)

    def emit(self, *arguments: *Arguments) -> None:
        for callback, connection in list(self._connections.items()):
            if self._connections.get(callback) is not connection:
                continue
            if connection.once:
                connection.cut()
            node = connection.receiver or self._sender
            if node is not None and connection.deferred:
                node.call_deferred(callback, *arguments)
            elif node is not None and node.node_state.tree is not None:
                node.node_state.tree.call(node, callback, *arguments)
            else:
                callback(*arguments)
