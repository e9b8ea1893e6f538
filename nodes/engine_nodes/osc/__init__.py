"""OscNode. What a message may set is decided in permission.py."""

import logging
import socket
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from engine import EngineError, Node, Regions, Run, export
from engine_nodes.osc.packets import LONGEST_PACKET, face_packets, messages_in
from engine_nodes.osc.permission import Permission

log = logging.getLogger("engine")

_PACKETS_A_FRAME = 256
_MOST_WARNINGS = 20


def _host_and_port(text: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//127.0.0.1:{text}" if text.isdecimal() else f"//{text}")
        if parts.hostname and parts.port and not parts.path:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError("it should be a port from 1 to 65535, or HOST:PORT")


def _check_target(target: str | int, folder: Path) -> str:
    _host_and_port(str(target))
    return str(target)


class OscNode(Node):
    """Sends the faces from above by Open Sound Control, and sets properties from its messages."""

    send_to: str | int | None = export(
        None, restart=True, resolve=_check_target, doc="A UDP port on this machine, or `HOST:PORT`."
    )
    meshes: Literal["none", "unmasked", "all"] = export(
        "unmasked", doc="A mesh is a likeness. `unmasked` sends none while any mask is on."
    )
    listen: int | None = export(
        None, min=0, max=65535, restart=True, doc="The UDP port for messages. 0 takes a free one."
    )
    listen_on: str = export(
        "127.0.0.1", restart=True, doc="`0.0.0.0` lets anyone on the network send messages."
    )

    port: int | None = None
    """Where it is listening."""
    _sender: socket.socket | None = None
    _listener: socket.socket | None = None

    def start(self) -> None:
        self._warned: set[str] = set()
        run, doing = self.find_input(Run), ""
        try:
            if self.send_to is not None:
                doing = f"send to {self.send_to}"
                self._sender, self._target = _open(*_host_and_port(str(self.send_to)))
            if self.listen is not None and not (run and run.renders):  # a render must repeat
                doing = f"listen on {self.listen_on}:{self.listen}"
                self._listener, address = _open(self.listen_on, self.listen)
                self._listener.bind(address)
                self.port = self._listener.getsockname()[1]
                log.info("%s listens on %s:%d", self.path, self.listen_on, self.port)
        except (OSError, UnicodeError) as error:
            self.destroy()
            raise EngineError(f"cannot {doing}: {getattr(error, 'strerror', error)}") from None

    def update(self, dt: float) -> None:
        if not self._listener:
            return
        permission = None
        for _ in range(_PACKETS_A_FRAME):
            try:
                packet = self._listener.recv(1 << 16)
            except BlockingIOError:
                return
            permission = permission or Permission(self.tree.root, OscNode)
            try:
                if len(packet) > LONGEST_PACKET:
                    raise ValueError(f"it is past the limit of {LONGEST_PACKET} bytes")
                messages = list(messages_in(packet))
            except ValueError as error:
                self._warn(f"ignored a packet: {error}")
                continue
            for address, values in messages:
                try:
                    self._obey(address, values, permission)
                except EngineError as error:
                    self._warn(f"ignored {address[:100]!r}: {error}")

    def _obey(self, address: str, values: list[Any], permission: Permission) -> None:
        path, _, name = address.rpartition("/")
        if not (path.isprintable() and name.isprintable() and path):
            raise EngineError("an address is /NODE/PROPERTY")
        from_root = path.split("/")[1] == self.tree.root.name
        node = self.tree.root.get_node(path if from_root else f"%{path[1:]}")
        permission.check(node, name, values)
        value = values[0] if len(values) == 1 else values
        kind = name in node.properties and node.properties[name].kind
        if kind is int and isinstance(value, float) and abs(value) < 2**31:
            value = round(value)  # faders send only floats
        node.set(name, str(value) if kind is str and len(values) == 1 else value)

    def render(self) -> None:
        """Only now is it known whether the picture is masked."""
        if self._sender:
            masked = self.tree.masks or self.picture.withheld
            with_mesh = self.meshes == "all" or (self.meshes == "unmasked" and not masked)
            faces = self.faces if self.find_input(Regions) else []
            try:
                for packet in face_packets(faces, self.picture.size, with_mesh):
                    self._sender.sendto(packet, self._target)
            except OSError as error:
                self._warn(f"cannot send to {self.send_to}: {error.strerror}")

    def _warn(self, text: str) -> None:
        """A sender repeats its mistake many times a second."""
        gist = text.partition(" cannot be ")[0]  # less the value
        if gist not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(gist)
            log.warning("%s %s", self.path, text[:400])

    def describe(self) -> str:
        return f"listening on {self.listen_on}:{self.port}" if self.port else ""

    def destroy(self) -> None:
        for each in filter(None, (self._sender, self._listener)):
            each.close()
        self._sender = self._listener = self.port = None


def _open(host: str, port: int) -> tuple[socket.socket, Any]:
    """IPv4 where a name has both, since most OSC programs know no other."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
    family, kind, _, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    opened = socket.socket(family, kind)
    opened.setblocking(False)
    return opened, address
