"""Loading scenes, and the messages for mistakes in them."""

import json
import random
import resource

import jsonschema
import pytest
import yaml

from engine import ComputeProgram, EngineError, load_scene
from engine.document.loader import SceneError
from engine.document.reference import json_schema
from helpers import ROOT, engine, scene_with, write

SPIN = """
    from engine import Node, export

    class Spin(Node):
        speed: float = export(1.0, min=0, max=10)
        target: Node | None = export(None)
"""
CLEAN = """version: 1
root:
  name: 人脸
  type: SpriteNode
  texture: art/猫.png
  enabled: true
  opacity: 0.1
  color: "#ff0000"
"""


def problems(path, settings=None):
    with pytest.raises(SceneError) as caught:
        load_scene(path, settings)
    return [problem.replace(f"{path.parent}/", "") for problem in caught.value.problems]


def test_check_finds_every_mistake_with_no_gl(tmp_path):
    path = write(
        tmp_path / "bad.yaml",
        """
        version: 1
        root:
          name: Source
          type: SourceNode
          children:
            - name: A
              type: FaceDetector
            - name: B
              type: FaceDetectorNode
              treshold: 0.5
              backend: cdua
              overlap: 7
              overlap: 0.1
              model: yunett
            - name: B
              type: SpriteOverlayNode
              texture: gone.png
              detections_from: ../a
            - scene: bad.yaml
            - type: FaceMaskNode
              color: #ff0000
        """,
    )
    output = engine("check", path, status=1, env={"__EGL_VENDOR_LIBRARY_FILENAMES": "/none"})
    for line, cause in [
        (7, "unknown node type 'FaceDetector'; did you mean 'FaceDetectorNode'?"),
        (10, "no property 'treshold'; did you mean 'threshold'?"),
        (11, "did you mean 'cuda'?"),
        (12, "the most allowed is 1"),
        (13, "'overlap' is already set on line 12"),
        (14, "did you mean 'yunet'?"),
        (15, "already has a child named 'B'"),
        (17, "there is no file"),
        (18, "did you mean 'A'?"),
        (19, "holds itself"),
        (21, "in quotes"),
    ]:
        assert any(
            text.startswith(f"{path}:{line}: ") and cause in text for text in output.splitlines()
        ), output
    assert "11 problems" in output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("version: 2\nroot: {future: 1}", ":1: version 2 is newer"),
        ("root: {}", ":1: a scene needs the line 'version: 1'"),
        ("", ":1: a scene has"),
        ("version: 1\nroot:\n\tname: A", ":3: YAML does not allow tabs"),
        ('version: 1\nroot:\n  texture: "C:\\Users\\me"', ":3: a backslash"),
        ("version: 1\nroot:\n  picture_from: %A", ":3: a value that starts with %"),
        (
            "version: 1\nroot: !!python/object/apply:os.system [ls]",
            ":2: scene files have no YAML tags",
        ),
        ("version: 1\nroot: &a {children: [*a]}", ":2: *a names nothing"),
        ("version: 1\nroot:\n  children: {name: A}", ":3: children must be a list"),
        ("version: 1\nroot: {}\n---\nversion: 1", ":4: a second document"),
        (
            "version: 1\nroot:\n<<<<<<< HEAD\n  name: A\n=======\n  name: B\n>>>>>>> theirs\n",
            ":3: this file holds a merge conflict",
        ),
    ],
)
def test_broken_files(tmp_path, text, expected):
    assert problems(write(tmp_path / "s.yaml", text))[0].startswith(f"s.yaml{expected}")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("version", "\ufeffversion"),
        ("art/", "art\\"),
        ("true", "yes"),
        ("0.1", "1e-1"),
        ("0.1", '"0.1"'),
        (": 0.1", ":\t0.1  "),
        ("version", "---\nversion"),
    ],
)
def test_files_as_people_save_them(tmp_path, old, new):
    sprite = write(tmp_path / "art" / "猫.png", "")
    (tmp_path / "s.yaml").write_bytes(CLEAN.replace(old, new).encode())
    node = load_scene(tmp_path / "s.yaml")
    assert (node.name, node.texture, node.enabled, node.opacity) == ("人脸", sprite, True, 0.1)


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_other_encodings_are_named(tmp_path, encoding):
    (tmp_path / "s.yaml").write_bytes(CLEAN.encode(encoding))
    assert "save the file as UTF-8" in problems(tmp_path / "s.yaml")[0]


def test_text_stays_text(tmp_path):
    root = load_scene(scene_with(tmp_path, "{name: no, type: TextNode, text: 007}"))
    assert root.get_node("no").text == "007"


def test_instances_overrides_and_scripts(tmp_path):
    write(tmp_path / "parts" / "spin.py", SPIN)
    write(
        tmp_path / "parts" / "part.yaml",
        """
        version: 1
        root:
          script: spin.py
          speed: 3
          children:
            - {name: Hub, groups: [hubs]}
            - &arm {name: Arm, type: Spin, script: spin.py, target: "%Hub"}
            - {<<: *arm, name: Other, speed: 8}
        """,
    )
    first = (
        "{name: One, scene: parts/part.yaml, speed: 4, overrides: "
        "{Arm.speed: 5}, children: [{name: Extra}]}"
    )
    root = load_scene(
        scene_with(tmp_path, first, "{name: Two, scene: parts/part.yaml}"), {"Two/Arm.speed": "6"}
    )
    speeds = [
        root.get_node(path).speed for path in ("One", "One/Arm", "Two", "Two/Arm", "Two/Other")
    ]
    assert speeds == [4, 5, 3, 6, 8]
    assert [root.get_node(f"{name}/Other").target.path for name in ("One", "Two")] == [
        "/Source/One/Hub",
        "/Source/Two/Hub",
    ]
    assert root.get_node("%Extra").parent.name == "One"
    assert root.get_node("Two/Hub").is_in_group("hubs")


def test_a_broken_script_gives_its_own_line(tmp_path):
    write(tmp_path / "spin.py", "import math\n\nmath.nope\n")
    [problem] = problems(scene_with(tmp_path, "{script: spin.py}"))
    assert problem.startswith("scene.yaml:2: AttributeError")
    assert "spin.py:3" in problem


def test_set_reads_text_by_the_property_type(tmp_path):
    path = scene_with(tmp_path, "{name: T, type: TextNode}", "{name: M, type: FaceMaskNode}")
    settings = {
        "T.text": "a: [b] #c",
        "T.color": "#00ff00",
        "T.position": "3, 4",
        "M.spare_ids": "7",
        "M.spare_region": "null",
    }
    text, mask = load_scene(path, settings).children
    assert (text.text, text.color, text.position) == ("a: [b] #c", (0, 1, 0, 1), (3, 4))
    assert (mask.spare_ids, mask.spare_region) == ([7], None)
    assert problems(path, {"m.mode": "solid"}) == [
        "--set m.mode: no node is named 'm'; did you mean 'M'?"
    ]


def test_a_shader_needs_a_main(tmp_path):
    path = scene_with(tmp_path, "{type: ShaderNode, shader: a.frag, red: 1}")
    write(tmp_path / "a.frag", '#include "engine/effect.glsl"\n#include "b.glsl"\n// main')
    write(tmp_path / "b.glsl", "void mainImage() {}")
    assert problems(path) == ["scene.yaml:2: a.frag: it has no main; write void main() { ... }"]
    write(tmp_path / "b.glsl", "uniform float red;\nvoid\nmain() {}")
    assert load_scene(path).children[0].shader.name == "a.frag"


@pytest.mark.parametrize(
    ("node", "settings", "key", "can_be_set"),
    [
        ("{name: A, childern: []}", {}, "children", True),
        ("{scene: face, overides: {}}", {}, "overrides", True),
        ("{name: A}", {"A.childern": "x"}, "children", False),
        ("{name: A}", {"A.name": "B"}, "name", False),
        ("{name: A, nam: B}", {}, "name", False),
        ("{scene: face, scrip: a.py}", {}, "script", False),
        ("{scene: face, overrides: {Detector.typ: x}}", {}, "type", False),
    ],
)
def test_hints_name_only_what_can_be_set_there(tmp_path, node, settings, key, can_be_set):
    [problem] = problems(scene_with(tmp_path, node), settings)
    assert (key in problem.partition(";")[2]) == can_be_set


def test_a_program_hints_at_its_inputs_and_at_no_other_word(tmp_path):
    text = """layout(local_size_x = 1) in;
        buffer Out { float total; };
        uniform float gain;
        void main() { float twice = 2.0 * gain; total = twice; }"""
    program = ComputeProgram(write(tmp_path / "a.comp", text))
    for typo in ("totl", "twic", "flot", "mian"):
        with pytest.raises(EngineError, match=r"mean '(gain|Out)'|from (gain, Out|Out, gain)$"):
            program.set(**{typo: 1})


def _bombs(folder):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
    yield "version: 1\na0: &a0 [x]\n" + aliases, "aliases expanded"
    yield "version: 1\nroot: " + "[" * 250 + "]" * 250, "nested past the limit"
    yield "version: 1\nroot: " + "[" * 10**6, "nest"
    yield "#" * (5 << 20), "larger than the limit"
    for number in range(12):
        children = f"{{scene: {number + 1}.yaml}}, " * 9 * (number < 11)
        write(folder / f"{number}.yaml", f"version: 1\nroot: {{children: [{children}]}}")
    yield "version: 1\nroot: {scene: 0.yaml}", "50,000 nodes"
    for number in range(150):
        write(folder / f"d{number}.yaml", f"version: 1\nroot: {{scene: d{number + 1}.yaml}}")
    yield "version: 1\nroot: {scene: d0.yaml}", "nodes nested past the limit"


def test_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    for text, cause in _bombs(tmp_path):
        path = write(tmp_path / "bomb.yaml", text)
        assert cause in engine(
            "check", path, status=1, preexec_fn=cap, env={"OPENBLAS_NUM_THREADS": "1"}
        )


def mutated(text, rng, pieces):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text))
        text = text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 4, 30]) :]
    return text


def test_fuzzed_scenes_load_or_give_a_place(tmp_path):
    rng, path = random.Random(1), tmp_path / "fuzz.yaml"
    pieces = [
        *"[]{}:,-&*!|>'\"#%\n\t\0 ?",
        "",
        "&a ",
        "*a",
        "<<: ",
        "null",
        "scene: face",
        "overrides: ",
        "groups: ",
        "1e999",
        "\\",
        "é",
        "../",
    ]
    originals = [file.read_text() for file in sorted((ROOT / "scenes").glob("*.yaml"))]
    loaded = 0
    for _ in range(1500):
        path.write_text(mutated(rng.choice(originals), rng, pieces))
        try:
            load_scene(path)
            loaded += 1
        except SceneError as error:
            for problem in error.problems:
                assert problem.startswith(f"{path}:"), problem
                assert "Error: " not in problem, problem
    assert 50 < loaded < 1400


def test_a_missing_scene_suggests_a_bundled_one():
    with pytest.raises(EngineError, match="did you mean 'anonymize'"):
        load_scene("anonymise")


def test_the_schema_accepts_the_bundled_scenes_and_knows_their_properties():
    schema = json.loads(json.dumps(json_schema()))
    validator = jsonschema.Draft7Validator(schema)
    validator.check_schema(schema)
    for file in [
        *ROOT.glob("scenes/*.yaml"),
        *ROOT.glob("examples/*/scene.yaml"),
        ROOT / "assets/project/scene.yaml",
    ]:
        validator.validate(yaml.safe_load(file.read_text()))
    for wrong in ({"mod": "blur"}, {"mode": "blurry"}, {"cells": 99}):
        assert not validator.is_valid({"version": 1, "root": {"type": "FaceMaskNode", **wrong}})
