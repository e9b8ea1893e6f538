"""OscNode, on loopback. Packets are written and read here by the OSC 1.0 specification."""

import select
import socket
import struct
from pathlib import Path

import av
import numpy as np
import pytest

from engine import EngineError, Node, Run, Tree, export, make_records
from engine.media.feeds import TickFeed
from engine_nodes.background import BackgroundNode
from engine_nodes.detector import FaceDetectorNode
from engine_nodes.mask import FaceMaskNode
from engine_nodes.mesh import FaceMeshNode
from engine_nodes.node2d import Node2D, SpriteNode
from engine_nodes.osc import OscNode
from engine_nodes.osc.permission import Permission
from engine_nodes.region_mask import RegionMaskNode
from engine_nodes.shader import ShaderNode
from engine_nodes.source import SourceNode
from engine_nodes.text import TextNode
from engine_nodes.timer import TimerNode
from engine_nodes.tracker import FaceTrackerNode
from helpers import Given, nested, noise, write


def padded(text):
    data = text.encode()
    return data + b"\0" * (4 - len(data) % 4)


def message(address, *values):
    tags = "".join({int: "i", float: "f", str: "s"}[type(value)] for value in values)
    data = [
        padded(v) if t == "s" else struct.pack(f">{t}", v)
        for t, v in zip(tags, values, strict=True)
    ]
    return padded(address) + padded(f",{tags}") + b"".join(data)


def bundle(*parts):
    return b"#bundle\0" + bytes(7) + b"\1" + b"".join(struct.pack(">i", len(p)) + p for p in parts)


def read(packet):
    if not packet.startswith(b"#bundle"):
        address = packet.partition(b"\0")[0].decode()
        packet = packet[len(padded(address)) :]
        tags = packet.partition(b"\0")[0].decode()
        return {address: struct.unpack(f">{tags[1:]}", packet[len(padded(tags)) :])}
    found, rest = {}, packet[16:]
    while rest:
        end = 4 + int.from_bytes(rest[:4])
        found, rest = found | read(rest[4:end]), rest[end:]
    return found


@pytest.fixture
def peer():
    with socket.socket(type=socket.SOCK_DGRAM) as opened:
        opened.bind(("127.0.0.1", 0))
        yield opened


def tell(peer, osc, *packets):
    for packet in packets:
        peer.sendto(packet, ("127.0.0.1", osc.port))
    assert select.select([osc._listener], [], [], 5)[0]
    return osc.tree.process(noise(64, 48)).image


def received(peer):
    found = {}
    while select.select([peer], [], [], 0.02 if found else 5)[0]:
        found |= read(peer.recv(1 << 16))
    return found


class Script(Node2D):
    strength: float = export(1.0)
    log_name: str = export("log.txt")
    picture_file: Path | None = export(None)
    steers: Node | None = export(None)


def family(*children):
    root = Node("Root")
    for child in children:
        root.add_child(child)
    return root


def test_messages_set_properties(peer, tmp_path, no_warnings):
    effect = '#include "engine/effect.glsl"\nuniform int steps;\nvoid main() { COLOR.r *= steps; }'
    shader = ShaderNode("Effect", shader=write(tmp_path / "a.frag", effect))
    title, script, osc = TextNode("Title"), Script("Script"), OscNode(listen=0)
    with Tree(family(nested(Node2D("Card"), title), shader, script, osc)) as tree:
        tree.start()
        assert osc._listener.getsockname()[0] == "127.0.0.1"
        inner = bundle(message("/Card/Title/position", 3, 4.5), message("/Effect/steps", 2.7))
        tell(
            peer,
            osc,
            bundle(message("/Title/text", "old"), inner, message("/Title/text", "Ζωή")),
            message("/Root/Card/enabled", 0.0),
            message("/Title/background", 1.0, 0.5, 0.0),
            message("/Title/align", "left"),
            message("/Script/strength", 3),
        )
        assert (title.text, title.position, title.parent.enabled) == ("Ζωή", (3, 4.5), False)
        assert (title.background, title.align) == ((1, 0.5, 0, 1), "left")
        assert (shader.steps, script.strength) == (3, 3)
        port = osc.port
    with socket.socket(type=socket.SOCK_DGRAM) as again:
        again.bind(("127.0.0.1", port))


def allowed(root):
    permission, found = Permission(root, OscNode), set()
    for node in root.walk():
        for name in node.properties:
            try:
                permission.check(node, name, [1])
                found.add((node.name, name))
            except EngineError:
                pass
    return found


@pytest.mark.parametrize("kind", [FaceMaskNode, RegionMaskNode, BackgroundNode])
@pytest.mark.parametrize("enabled", [True, False])
def test_with_a_mask_only_what_is_drawn_afterwards_can_be_set(kind, enabled):
    chain = SourceNode(), Node2D(), FaceDetectorNode(), FaceTrackerNode(), SpriteNode()
    marker = SpriteNode("Marker")
    others = Script(steers=marker), nested(Node2D("Holder"), marker), TimerNode(), OscNode()
    root = family(nested(*chain, kind(enabled=enabled), TextNode("Title")), *others)
    names = "enabled position rotation scale opacity color pivot text size outline outline_color"
    names += " align width background padding"
    assert allowed(root) == {("Title", name) for name in names.split()}


def test_no_scene_lets_it_name_a_file_or_tune_a_detector():
    detector = nested(SourceNode(), FaceDetectorNode(), FaceTrackerNode())
    found = allowed(family(detector, Script("S"), SpriteNode("P"), TimerNode("T"), OscNode()))
    assert {node for node, _ in found} == {"S", "P", "T"}
    paths = {"log_name", "picture_file", "steers", "texture", "picture_from", "detections_from"}
    assert ("S", "strength") in found
    assert not paths & {name for _, name in found}


def test_whatever_is_sent_the_face_stays_hidden(peer, caplog):
    given, osc = Given("Faces"), OscNode("Osc", listen=0)
    given.found = make_records([[20, 14, 44, 34]])
    mask = FaceMaskNode("Mask", mode="solid", color="red")
    with Tree(root := family(nested(Node2D("Above"), given, mask), osc)) as tree:
        before = tree.process(noise(64, 48)).image
        for values in [(0,), (1,), (0.0, 0.0, 64.0, 48.0), ("blur",), ("9:00-",), ("/Root/Osc",)]:
            packets = [message(f"{n.path}/{p}", *values) for n in root.walk() for p in n.properties]
            assert np.array_equal(tell(peer, osc, *packets), before)
    assert before[24, 32].tolist() == [255, 0, 0]
    assert len(caplog.records) == 20


@pytest.mark.parametrize(
    ("packet", "reason"),
    [
        (b"hello", "it is not OSC"),
        (b"/\xff\0\0", "it is not OSC"),
        (bundle() + struct.pack(">i", -4), "it is cut off"),
        (message("/Title/text", "a" * 9000), "limit of 8192 bytes"),
        (message("/Title/text", "a" * 501), "limit of 500 characters"),
        (message("/Titel/text", "a"), "did you mean 'Title'"),
        (message("/Title/txt", "a"), "did you mean 'text'"),
        (message("/text", "a"), "/NODE/PROPERTY"),
        (message("/Title/opacity", 2.0), "the most allowed is 1"),
        (message("/Title/size", float("nan")), "finite"),
        (message("/Title/font", "DejaVuSans"), "messages set only"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_packet_is_named_once_and_harms_nothing(packet, reason, peer, caplog):
    title, osc = TextNode("Title"), OscNode(listen=0)
    with Tree(family(title, osc)) as tree:
        tree.start()
        tell(peer, osc, packet, packet, message("/Title/text", 7))
    assert (caplog.text.count(reason), title.text) == (1, "7")


def test_damaged_packets_never_end_the_run(peer):
    rng, osc = np.random.default_rng(0), OscNode(listen=0)
    whole = bundle(message("/Box/scale", 1.0, 2.0), bundle(message("/Box/color", "red")))
    with Tree(family(box := SpriteNode("Box"), osc)) as tree:
        tree.start()
        for _ in range(10):
            packets = np.tile(np.frombuffer(whole, np.uint8), (100, 1))
            packets[np.arange(100), rng.integers(len(whole), size=100)] = rng.integers(
                256, size=100
            )
            tell(peer, osc, *map(bytes, packets))
        tell(peer, osc, message("/Box/scale", 3e38, 3e38), message("/Box/rotation", 9))
    assert box.rotation == 9


def test_a_taken_port_and_a_wrong_target_are_explained(peer):
    with (
        pytest.raises(EngineError, match=r"cannot listen on 127\.0\.0\.1:\d+: Address already"),
        Tree(OscNode(listen=peer.getsockname()[1])) as tree,
    ):
        tree.start()
    for target in ("localhost", 70000, "udp://localhost:9000"):
        with pytest.raises(EngineError, match="HOST:PORT"):
            OscNode(send_to=target)


def test_a_render_does_not_listen():
    with Run(osc := OscNode(listen=0), TickFeed("blank")) as run:
        run.tree.start()
        assert osc.port is None


def test_faces_are_sent_in_the_order_of_their_ids(peer, no_warnings):
    given = Given()
    given.found = make_records([[1, 2, 30, 40], [5, 6, 7, 10]], id=[9, 4], score=[0.5, 0.75])
    with Tree(nested(given, OscNode(send_to=peer.getsockname()[1]))) as tree:
        tree.process(noise(64, 48))
    sent = received(peer)
    assert (sent["/faces"], sent["/picture/size"], sent["/face/2/id"]) == ((2,), (64, 48), (9,))
    first = [sent[f"/face/1/{name}"] for name in ("id", "score", "box", "center")]
    assert (first, len(sent)) == ([(4,), (0.75,), (5, 6, 7, 10), (6, 8)], 10)


def test_poses_and_expressions_are_sent_and_a_masked_mesh_is_not(peer, models, data):
    with av.open(str(data / "video/carphone.mp4")) as file:
        picture = next(file.decode(video=0)).to_ndarray(format="rgb24")
    osc, mask = OscNode(send_to=f"127.0.0.1:{peer.getsockname()[1]}"), FaceMaskNode(enabled=False)
    with Tree(detector := nested(FaceDetectorNode(), FaceMeshNode(), osc)) as tree:
        detector.add_child(mask)

        def sends_mesh():
            [face], sent = tree.process(picture).faces[-1:], received(peer)
            assert sent["/face/1/pose"] == pytest.approx(face.pose)
            expressions = {name: sent[f"/face/1/expression/{name}"][0] for name in face.expressions}
            assert (expressions, len(expressions)) == (pytest.approx(dict(face.expressions)), 52)
            assert sent.get("/face/1/mesh") in (None, tuple(face.mesh.ravel()))
            return "/face/1/mesh" in sent

        assert sends_mesh()
        mask.enabled = True
        assert not sends_mesh()
        osc.meshes = "all"
        assert sends_mesh()
