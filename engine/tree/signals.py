from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVarTuple

from engine.gpu.resource import running

if TYPE_CHECKING:
    from engine.tree.node import Node

Arguments = TypeVarTuple("Arguments")


@dataclass(eq=False)
class Connection:
    signal: "Signal[*tuple[Any, ...]]"
    callback: Callable[..., object]
    receiver: "Node | None"
    deferred: bool
    once: bool

    def cut(self) -> None:
        self.signal._connections.pop(self.callback, None)
        if self.receiver is not None:
            self.receiver._incoming.discard(self)


class Signal(Generic[*Arguments]):
    """Declare one in a node's class: `scored = Signal[int]()`. Each node gets its own."""

    def __init__(self, sender: "Node | None" = None) -> None:
        self._sender = sender
        self._connections: dict[Callable[..., object], Connection] = {}

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, node: "Node | None", owner: type) -> "Signal[*Arguments]":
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
        receiver: Any = holder if hasattr(holder, "_incoming") else running.owner
        signal: Any = self
        connection = self._connections[callback] = Connection(
            signal, callback, receiver, deferred, once
        )
        if receiver is not None:
            receiver._incoming.add(connection)

    def disconnect(self, callback: Callable[[*Arguments], object]) -> None:
        if connection := self._connections.get(callback):
            connection.cut()

    @property
    def connected(self) -> bool:
        return bool(self._connections)

    def emit(self, *arguments: *Arguments) -> None:
        for connection in list(self._connections.values()):
            if self._connections.get(connection.callback) is not connection:
                continue
            if connection.once:
                connection.cut()
            node = connection.receiver or self._sender
            if node is not None and connection.deferred:
                node.call_deferred(connection.callback, *arguments)
            elif node is not None and node._tree is not None:
                node._tree.call(node, connection.callback, *arguments)
            else:
                connection.callback(*arguments)
