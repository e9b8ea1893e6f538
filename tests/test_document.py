"""Edits to a scene's text, against the same edits on plain data."""

import copy
import random
import re

import pytest
import yaml

from engine import EngineError, Tree
from engine.document.document import Document
from engine.preview.live import LiveScene
from helpers import write

PART = """\
version: 1
root:
  name: Part
  children:
    - {name: Hub, script: dial.py}
    - {name: Arm, script: dial.py, speed: 2, target: "%Hub"}
"""
DIAL = """
    from engine import Node, export

    class Dial(Node):
        speed: float = export(1.0, max=100)
        label: str = export("")
        steps: list[int] = export([])
        target: Node | None = export(None)

        def start(self):
            assert self.label != "fail"
"""
LAYOUTS = [
    """\
# c1
version: 1
root:   # c2
  name: R
  script: dial.py
  children:  # c3
    # c4
    - name: A   # c5
      script: dial.py
      label: |  # c14
        two # lines
        - of text

      steps:
        - 1  # c6
        # c7
        - 2
      # c8

    -   # c9
      speed: 3 # c10
      name: B
      script: dial.py
      children:
      - {name: C, script: dial.py, label: 'it''s, #1'}  # c11
      - children: []   # c12
        script: dial.py
        name: D
    - label: 猫 🐱, plain
      name: E
      script: dial.py
      children:
# c13
""",
    """\
---
root: {name: R, script: dial.py, children: [  # c1
    # c2
    {name: A, script: dial.py, steps: [1,  # c3
        2]},  # c4
    {children: [{name: B, script: dial.py,}, {name: C, script: dial.py, children: [ ]},],
     name: D, script: dial.py},
    {
      name: E,  # c5
      speed: 4,  # c6
      script: dial.py
    }  # c7
  ]}
version: 1  # c8""",
    """\
version: 1
root:
    "name": R
    script: dial.py
    children:
    -   name: A
        script: dial.py
        children: [ {name: B, script: dial.py}  # c1
                  , {name: C, script: dial.py, label: "a
                      b"}
                  ]
    -   name: D
        script: dial.py
        children: null  # c2
        label:
            below  # c3
    -   {name: E, script: dial.py}""",
]
LABELS = ["x", "a: b # c", "null", "007", "no", '"\\\n}', "猫\u2028🐱", "", "- x", "*a", "%b", " "]


@pytest.fixture
def edit(tmp_path):
    """Opens a text as a document, with a running tree that follows it."""
    write(tmp_path / "dial.py", DIAL)
    write(tmp_path / "part.yaml", PART)
    trees = []

    def opened(text, settings=None):
        (tmp_path / "scene.yaml").write_bytes(text.encode())
        document = Document(tmp_path / "scene.yaml", settings)
        trees.append(Tree(document.first_root, lambda error: None))
        LiveScene(trees[-1], document)
        trees[-1].start()
        return document, trees[-1]

    yield opened
    for tree in trees:
        tree.close()


def ids(document):
    return {node.name: identity for identity, node in document.scene.nodes.items()}


def walk(entry, parent=None):
    yield entry, parent
    for child in entry.get("children") or ():
        yield from walk(child, entry)


def without_empty_lists(data):
    for entry, _ in walk(data["root"]):
        if not entry.get("children"):
            entry.pop("children", None)
    return data


def random_edit(rng, document, root, name):
    """Make one edit to the document and to plain data. Say whether comments may go with it."""
    known, entries = ids(document), list(walk(root))
    (entry, parent), (other, _) = rng.choice(entries), rng.choice(entries)
    node, kind = (
        known[entry["name"]],
        rng.choice(["set", "set", "unset", "add", "move", "move", "rename", "remove"]),
    )
    key = rng.choice(["speed", "label", "steps"])
    siblings = other["children"] = other.get("children") or []
    if kind == "set":
        values = {"speed": rng.randrange(9) / 2, "label": rng.choice(LABELS), "steps": [7, 8]}
        entry[key] = values[key]
        document.set(node, key, values[key])
    elif kind == "unset":
        entry.pop(key, None)
        document.unset(node, key)
    elif kind == "rename":
        entry["name"] = name
        document.rename(node, name)
    elif kind == "add":
        index, fields = rng.randint(0, len(siblings)), {"name": name, "script": "dial.py"}
        siblings.insert(index, fields)
        document.add(known[other["name"]], fields, index)
    elif parent and kind == "remove":
        parent["children"].remove(entry)
        document.remove(node)
        return True
    elif parent and all(each is not other for each, _ in walk(entry)):
        parent["children"].remove(entry)
        siblings.insert(index := rng.randint(0, len(siblings)), entry)
        document.move(node, known[other["name"]], index)
    return False


def as_data(node):
    return [node.name, node.speed, node.label, node.steps, [*map(as_data, node.children)]]


def with_defaults(entry):
    values = entry.get("speed", 1), entry.get("label", ""), entry.get("steps", [])
    return [entry["name"], *values, [*map(with_defaults, entry.get("children") or ())]]


@pytest.mark.parametrize("seed", range(24))
def test_random_edits_match_plain_data_and_undo_to_the_same_bytes(edit, seed):
    rng, newline = random.Random(seed), "\r\n" if seed % 2 else "\n"
    text = "\ufeff" * (seed % 4 == 1) + LAYOUTS[seed % 3].replace("\n", newline)
    document, tree = edit(text)
    data, texts, running = yaml.safe_load(text), [document.text], {}
    for number in range(20):
        before = set(re.findall(r"# c\d+", document.text))
        removed = random_edit(rng, document, data["root"], f"N{number}")
        read = yaml.safe_load(document.text)
        assert without_empty_lists(read) == without_empty_lists(copy.deepcopy(data))
        comments = re.findall(r"# c\d+", document.text)
        assert len(comments) == len(set(comments))
        assert removed or set(comments) == before
        assert document.text.count("\n") == document.text.count(newline)
        assert as_data(tree.root) == with_defaults(data["root"])
        for identity, node in zip(document.scene.nodes, tree.root.walk(), strict=True):
            assert running.setdefault(identity, node) is node
        texts += [document.text] * (document.text != texts[-1])
    document.save()
    assert without_empty_lists(yaml.safe_load(document.path.read_bytes())) == read
    for earlier in texts[-2::-1]:
        document.undo()
        assert document.text == earlier
    document.save()
    assert document.path.read_bytes() == text.encode()
    assert as_data(tree.root) == with_defaults(yaml.safe_load(text)["root"])
    for _ in texts[1:]:
        document.redo()
    assert (document.text, as_data(tree.root)) == (texts[-1], with_defaults(data["root"]))


def test_a_node_moves_with_its_comments_and_its_layout(edit):
    head = "version: 1\nroot:\n  children:\n"
    a = "    # about A\n    - name: A  # beside\n      groups:\n        - g\n      # inside A\n"
    document, _ = edit(f"{head}{a}    - name: B\n# the end\n")
    known = ids(document)
    document.move(known["A"], known["B"])
    deeper = "".join(f"    {line}" for line in a.splitlines(keepends=True))
    assert document.text == f"{head}    - name: B\n      children:\n{deeper}# the end\n"
    document.remove(known["A"])
    assert document.text == f"{head}    - name: B\n# the end\n"


@pytest.mark.parametrize("label", ["|\n    a", "|+\n    a\n\n"])
def test_a_new_key_leaves_a_block_scalar_as_it_is(edit, label):
    document, _ = edit(f"version: 1\nroot:\n  script: dial.py\n  label: {label}")
    document.set(ids(document)["Dial"], "speed", 3)
    assert document.text == f"version: 1\nroot:\n  script: dial.py\n  speed: 3\n  label: {label}"


LINKED = """\
version: 1
root:
  name: R
  children:
    - {name: One, scene: part.yaml, overrides: {One/Arm.speed: 5, Hub.target: ../../A}}
    - {name: A, script: dial.py, target: "%B"}
    - {name: B, script: dial.py, target: /R/One/Arm}
    - {name: C, script: dial.py, target: ../A}
"""


def test_paths_and_overrides_keep_naming_the_same_nodes(edit):
    document, tree = edit(LINKED)
    known, nodes = ids(document), [node for node in tree.root.walk() if hasattr(node, "target")]
    targets = [node.target for node in nodes]
    document.rename(known["B"], "Bee")
    document.rename(known["One"], "Uno")
    document.move(known["A"], known["C"])
    for written in ("./Arm.speed: 5", "Hub.target: ../../C/A", '"%Bee"', "/R/Uno/Arm", "target: A"):
        assert written in document.text
    document.add(known["R"], {"name": "Twin", "children": [{"name": "Bee"}]})
    document.move(known["One"], known["A"])
    document.rename(known["One"], "Hub")
    document.rename(known["R"], "Top")
    assert ([node.target for node in nodes], nodes[1].speed) == (targets, 5)
    document.save()
    saved = Document(document.path).first_root
    assert [saved.get_node(node.path).target.path for node in nodes] == [t.path for t in targets]


def test_nodes_of_an_instance_are_set_through_overrides(edit):
    text = "version: 1\nroot:\n  scene: part.yaml\n"
    document, tree = edit(text)
    arm = ids(document)["Arm"]
    document.set(arm, "speed", 7)
    assert (document.text, tree.root.children[1].speed) == (
        f"{text}  overrides: {{./Arm.speed: 7}}\n",
        7,
    )
    document.unset(arm, "speed")
    assert (document.text, tree.root.children[1].speed) == (text, 2)


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("remove", ["A"], "needs /R/A as its target"),
        ("remove", ["R"], "root cannot be removed"),
        ("remove", ["Hub"], r"instanced scene; change it at .*part.yaml:5"),
        ("add", ["Hub", {}], "instanced scene"),
        ("add", ["R", {"type": "Nope"}], "unknown node type"),
        ("add", ["R", {"script": "dial.py", "label": "fail"}], "AssertionError"),
        ("move", ["R", "A"], "inside itself"),
        ("rename", ["A", "C"], "already has a child named"),
        ("rename", ["A", "a/b"], "cannot be a name"),
        ("set", ["A", "speed", 101], "the most allowed is 100"),
        ("set", ["A", "sped", 1], "did you mean 'speed'"),
        ("set", ["A", "target", "../Nope"], "no node at"),
        ("set", ["A", "children", []], "not a property"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, action, arguments, cause):
    document, tree = edit(LINKED)
    known, nodes = ids(document), list(tree.root.walk())
    named = 1 + (action == "move")
    arguments = [*map(known.get, arguments[:named]), *arguments[named:]]
    with pytest.raises(EngineError, match=cause):
        getattr(document, action)(*arguments)
    assert (document.text, list(tree.root.walk()), tree.errors) == (LINKED, nodes, {})
    with pytest.raises(EngineError, match="nothing to undo"):
        document.undo()


def test_anchors_are_edited_only_where_one_node_is_meant(edit):
    document, tree = edit(
        "version: 1\nroot:\n  children:\n"
        "    - &a\n      name: A\n      script: dial.py\n      speed: &s 2\n"
        "    - {<<: *a, name: B}\n    - {name: C, script: dial.py, speed: *s}\n"
    )
    a, b, c = map(ids(document).get, "ABC")
    for refused in (
        lambda: document.set(a, "speed", 3),
        lambda: document.set(a, "label", "x"),
        lambda: document.unset(b, "speed"),
        lambda: document.remove(a),
        lambda: document.move(c, ids(document)["Node"], 0),
    ):
        with pytest.raises(EngineError, match=r"scene.yaml:\d+: .*YAML anchor"):
            refused()
    document.set(b, "speed", 4)
    document.set(c, "speed", 5)
    document.set(a, "speed", 3)
    assert [each["speed"] for each in yaml.safe_load(document.text)["root"]["children"]] == [
        3,
        4,
        5,
    ]
    assert [node.speed for node in tree.root.children] == [3, 4, 5]


def test_set_values_follow_their_node_and_are_never_saved(edit):
    document, tree = edit(LINKED, {"C.speed": "9"})
    node, c = tree.root.get_node("C"), ids(document)["C"]
    document.rename(c, "Sea")
    document.save()
    document.reload()
    assert (node.speed, document.path.read_text()) == (9, LINKED.replace("name: C", "name: Sea"))
    document.set(c, "speed", 4)
    assert (node.speed, "speed: 4" in document.text) == (4, True)
    document.undo()
    assert (node.speed, document.modified) == (9, False)


def test_unsaved_edits_are_made_again_on_a_changed_file(edit):
    document, tree = edit(LINKED)
    known, nodes = ids(document), list(tree.root.walk())
    document.set(known["B"], "speed", 3)
    document.set(known["C"], "speed", 4)
    new = document.add(known["B"], {"name": "New"})
    document.rename(new, "Newer")
    mine = document.text
    document.path.write_text(LINKED.replace("name: C,", "name: Sea, speed: 8,") + "# typed\n")
    document.reload()
    assert [node for node in tree.root.walk() if node.name != "Newer"] == nodes
    assert [tree.root.get_node(name).speed for name in ("B", "Sea")] == [3, 8]
    assert (ids(document)["Newer"], document.text[-8:]) == (new, "# typed\n")
    document.undo()
    assert (document.text, tree.root.get_node("C").speed) == (mine, 4)


def test_like_nodes_are_never_mixed_up(edit):
    document, tree = edit("version: 1\nroot: {children: [{}, {}, {}]}")
    (root, first, second, _), nodes = document.scene.nodes, tree.root.children
    document.move(first, root)
    document.remove(second)
    assert tree.root.children == (nodes[2], nodes[0])


def test_a_value_is_set_and_undone_without_loading_the_other_nodes(edit):
    document, tree = edit(LAYOUTS[0])
    known, other = ids(document), document.scene.nodes[ids(document)["E"]]
    for name in "RBC":
        document.set(known[name], "speed", 9)
    document.undo()
    assert document.scene.nodes[known["E"]] is other
    assert [tree.root.get_node(f"%{name}").speed for name in "RBC"] == [9, 9, 1]


def test_a_copy_has_the_comments_and_its_paths_name_its_own_nodes(edit):
    document, tree = edit(
        LINKED
        + "    # about G\n    - name: G\n      children:\n"
        + '        - {name: X, script: dial.py, target: "%Y"}\n'
        + "        - {name: Y, script: dial.py, target: /R/A}\n"
    )
    document.duplicate(ids(document)["G"], "H")
    document.duplicate(ids(document)["One"], "Two")
    document.save()
    for root in (tree.root, Document(document.path).first_root):
        assert [node.name for node in root.children] == ["One", "Two", "A", "B", "C", "G", "H"]
        targets = [root.get_node(path).target.path for path in ("G/X", "H/X", "H/Y", "Two/Arm")]
        assert targets == ["/R/G/Y", "/R/H/Y", "/R/A", "/R/Two/Hub"]
        assert root.get_node("Two/Arm").speed == 5
    assert document.text.count("# about G") == 2
