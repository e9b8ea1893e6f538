"""One rule for every file that is written."""

import errno
import json
import os
import pty
import signal
import subprocess
import sys
import tty
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from desktop import until
from engine import EngineError, Node, Run, Tree
from engine.destination import Destination
from engine.document.document import Document
from engine.preview import session
from engine.run.clocks import WallClock
from engine.run.outputs import Recording
from helpers import ENGINE, command, decoded, lines, make_video, noise, rgb, scene_with, write

HEADLESS = ("play", "plain", "--headless", "--source", "v.mp4")
RENDER = ("render", "plain", "v.mp4", "-o", "o.mp4")


@pytest.fixture(autouse=True)
def folder(tmp_path, plain, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_video(tmp_path / "v.mp4", [noise(32, 32, n) for n in range(3)])


@pytest.fixture(params=["links", "no links"])
def each_file_system(request, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")  # as FAT does

    if request.param == "no links":
        monkeypatch.setattr(Path, "hardlink_to", refuse)


def picture(name, color="red"):
    Image.new("RGB", (16, 16), color).save(path := write(Path(name), ""))
    return path


def scripted(statement):
    """A scene that runs the statement in every frame."""
    head = "import os, time\nfrom pathlib import Path\nfrom engine import Node\nclass A(Node):\n"
    write(Path("scripted/a.py"), f"{head}    def update(self, dt): {statement}")
    return scene_with(Path("scripted"), "{script: a.py}")


def hidden_files():
    return [*Path().rglob(".*")]


def test_a_file_that_appears_during_a_batch_is_kept(each_file_system):
    picture("in/a.png"), picture("in/b.png")
    scene = scripted("Path('out/b.png').write_text('anonymised')")
    output = command("render", scene, "in", "-o", "out", "--detections", "d.jsonl", status=1)
    assert "1 written, 1 failed" in output
    assert Path("out/b.png").read_text() == "anonymised"
    assert [line["source"] for line in lines(Path("d.jsonl"))] == ["a.png"]
    assert not hidden_files()


@pytest.mark.parametrize("intruder", [Path.touch, os.mkfifo, lambda path: path.symlink_to("gone")])
def test_the_rule_holds_at_the_rename(each_file_system, intruder):
    with pytest.raises(EngineError, match="exists"), Destination(Path("a")).whole() as scratch:
        scratch.write_text("new")
        intruder(Path("a"))
        before = Path("a").lstat()
    assert os.path.samestat(before, Path("a").lstat())
    with Destination(Path("b")).whole() as scratch:
        scratch.write_text("new")
    assert Path("b").read_text() == "new"
    assert not hidden_files()


def test_a_second_writer_is_refused_and_does_not_disturb_the_first():
    with Destination(Path("o.mp4")).whole() as scratch:
        scratch.write_text("first")
        assert "another process is writing" in command(*RENDER, "--overwrite", status=1)
    assert Path("o.mp4").read_text() == "first"


def test_of_racing_processes_one_wins_each_name():
    racer = """
import sys
from pathlib import Path
from engine.destination import Destination, NameTaken
print(flush=True), input()
for name in map(str, range(60)):
    try:
        with Destination(Path("race", name)).whole() as scratch:
            scratch.write_text(sys.argv[1])
        print(name)
    except NameTaken:
        pass
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    racers = {n: subprocess.Popen([sys.executable, "-c", racer, n], **pipes) for n in "ab"}
    for process in racers.values():
        process.stdout.readline()
    for process in racers.values():
        print(file=process.stdin, flush=True)
    won = [(name, n) for n, process in racers.items() for name in process.communicate()[0].split()]
    assert sorted(won) == sorted((file.name, file.read_text()) for file in Path("race").iterdir())
    assert len(won) == 60


def test_of_two_recordings_to_one_name_the_second_is_refused():
    path = Path("new/folder/r.mp4")
    with Tree(Node()) as tree, Recording(path) as first, Recording(path) as second:
        tree.process(noise(64, 48))
        first(tree, True)
        with pytest.raises(EngineError, match="never replaces a file"):
            second(tree, True)
        first(tree, True)
    assert len(decoded(path)) == 2


def test_the_keys_take_a_free_name(monkeypatch, plain):
    monkeypatch.setattr(session, "datetime", SimpleNamespace(now=lambda: datetime(2020, 1, 2)))
    theirs = [write(Path(f"scene-20200102-000000.{kind}"), "theirs") for kind in ("png", "mp4")]
    document = Document(plain, {})
    with Run(document.first_root) as run:
        tree, keys = run.tree, session.Session(run, WallClock(False), document)
        tree.process(noise(64, 48))
        for _ in range(2):
            keys.screenshot()
            keys.toggle_recording()
            keys.recording(tree, True)
            keys.toggle_recording()
    assert [file.read_text() for file in theirs] == ["theirs"] * 2
    for number in (2, 3):
        assert (rgb(f"scene-20200102-000000-{number}.png") == noise(64, 48)).all()
        assert len(decoded(f"scene-20200102-000000-{number}.mp4")) == 1


def test_overwrite_is_for_the_output_and_not_for_the_detections():
    clip = make_video(Path("clip2.mp4"), [noise(32, 32)]).read_bytes()
    assert "even --overwrite" in command(
        *RENDER, "--overwrite", "--detections", "clip2.mp4", status=1
    )
    assert (Path("clip2.mp4").read_bytes(), Path("o.mp4").exists()) == (clip, False)

    log, again = Path("d.jsonl"), (*RENDER, "--detections", "d.jsonl")
    command(*again)
    assert "other settings" in command(*again, "--quality", 50, status=1)
    command(*again, "--quality", 50, "--overwrite")
    before, edited = log.stat(), log.read_text().replace("32", "64")
    log.write_text(edited)
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))  # as on a coarse clock
    assert "was edited" in command(*again, "--overwrite", status=1)
    assert log.read_text() == edited


def test_no_kind_of_result_replaces_another():
    command("render", "plain", picture("a.png"), "-o", "o.png")
    before = Path("o.png").read_bytes()
    command(*HEADLESS, "--screenshot", "o.png", status=1)
    command(*HEADLESS, "--detections", "o.png", status=1)
    command(*RENDER, "--overwrite", "--detections", "o.png", status=1)
    assert Path("o.png").read_bytes() == before


@pytest.mark.parametrize("start", [("play", "--headless", "--source"), ("render", "-o", "o.mp4")])
def test_detections_are_kept_beside_a_file_that_took_their_name(start):
    scene = scripted("Path('d.jsonl').write_text('mine')")
    output = command(start[0], scene, *start[1:], "v.mp4", "--detections", "d.jsonl", status=1)
    assert "The new one is d-2.jsonl" in output
    assert (Path("d.jsonl").read_text(), len(lines(Path("d-2.jsonl")))) == ("mine", 3)


def test_a_failed_second_try_keeps_the_lines_of_the_first():
    picture("in/a.png"), picture("in/b.png")
    batch = ("render", "plain", "in", "-o", "out", "--detections", "d.jsonl")
    command(*batch)
    for name in ("a.png", "b.png"):
        Path("out", name).unlink()
    write(Path("in/b.png"), "damaged")
    command(*batch, status=1)
    assert [line["source"] for line in lines(Path("d.jsonl"))] == ["a.png", "b.png"]


@pytest.mark.parametrize("original", ["x.jpg", "y.jpg", "deep/z.jpg"])
@pytest.mark.parametrize("out", ["ph/day2", "alias"])
def test_an_output_folder_among_the_inputs_may_hold_no_original(original, out):
    picture("ph/x.jpg")
    before = picture(f"ph/day2/{original}", "blue").read_bytes()
    Path("alias").symlink_to("ph/day2")
    output = command("render", "plain", "ph", "-o", out, "--overwrite", status=1)
    assert f"{out}/{original}, which is an original" in output
    assert [file.read_bytes() for file in Path("ph/day2").rglob("*.jpg")] == [before]


def test_an_output_folder_among_the_inputs_may_hold_results():
    picture("ph/x.png"), picture("ph/y.png")
    batch = ("ph", "-o", "ph/out", "--overwrite")
    command("render", "plain", *batch)
    Path("ph/y.png").unlink()
    picture("ph/x.png", "blue")
    assert "left as they are: ph/out/y.png" in command("render", "plain", *batch)
    assert tuple(rgb("ph/out/x.png")[0, 0]) == (0, 0, 255)
    command("render", scripted("Path('ph/out/x.png').write_text('original')"), *batch, status=1)
    assert Path("ph/out/x.png").read_text() == "original"


def test_a_screenshot_replaces_only_a_screenshot(spotter):
    mine = picture("mine.png").read_bytes()
    assert "remove it" in command(*HEADLESS, "--screenshot", "mine.png", status=1)
    assert Path("mine.png").read_bytes() == mine

    shoot = ("--headless", "--source", "v.mp4", "--screenshot", "s.png")
    masked = ("play", "anonymize", *shoot, "--set", f"Detector.model={spotter}")
    for arguments in [("play", "plain", *shoot)] * 2 + [masked] * 2:
        assert "saved" in command(*arguments)
    assert "with no mask" in command("play", "plain", *shoot, status=1)
    assert "with no mask" in command(*masked, "--set", "Mask.enabled=false", status=1)
    assert "is an input" in command(*masked, "--source", "s.png", status=1)
    picture("s.png")
    assert "was edited" in command(*masked, status=1)


def test_links_are_written_through():
    names = ["d.jsonl", "s.png", "r.mp4", "o.mp4", "e.jsonl"]
    for name in names:
        Path(name).symlink_to(f"real/{name}")
    command(*HEADLESS, "--record", "r.mp4")
    for _ in range(2):
        command(*HEADLESS, "--detections", "d.jsonl", "--screenshot", "s.png")
        command(*RENDER, "--detections", "e.jsonl", "--overwrite")
    assert all(Path(name).is_symlink() and Path("real", name).stat().st_size for name in names)
    Path("loop").symlink_to("loop")
    assert "not a plain file" in command(*HEADLESS, "--detections", "loop", status=1)


@pytest.mark.parametrize("start", [HEADLESS, RENDER])
def test_detections_stream_into_a_pipe_and_a_device(start):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as reader:
        received = reader.submit(lines, Path("pipe"))
        command(*start, "--detections", "pipe")
    assert [line["frame"] for line in received.result()] == [0, 1, 2]
    assert Path("pipe").is_fifo()

    near, far = pty.openpty()
    tty.setraw(far)
    Path("terminal").symlink_to(os.ttyname(far))
    with os.fdopen(near) as screen, os.fdopen(far):
        command(*start, "--detections", "terminal")
        assert [json.loads(screen.readline()) for _ in range(3)] == received.result()
        assert Path("terminal").is_char_device()


def test_nothing_else_replaces_a_pipe():
    os.mkfifo("o.mp4"), os.mkfifo("s.png")
    assert "not a plain file" in command(*RENDER, "--overwrite", status=1)
    assert "not a plain file" in command(*HEADLESS, "--record", "o.mp4", status=1)
    assert "not a plain file" in command(*HEADLESS, "--screenshot", "s.png", status=1)
    assert Path("o.mp4").is_fifo() and Path("s.png").is_fifo()


@pytest.mark.parametrize(
    ("start", "status"), [(("play", "--headless", "--source"), 0), (("render", "-o", "o.mp4"), 1)]
)
def test_standard_output_gets_only_lines_and_gets_them_at_once(start, status):
    scene = scripted("print('chatter', flush=True); input()")  # each frame waits to be let go
    arguments = [*ENGINE, start[0], scene, *start[1:], "v.mp4", "--detections", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(arguments, text=True, **pipes) as process:
        for number in range(2):
            print(file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["frame"] == number
        process.stdout.close()
        print(file=process.stdin, flush=True)
        said = process.stderr.read()
    assert process.returncode == status, said
    assert "chatter" in said and "nothing reads standard output" in said
    assert "Traceback" not in said and "Exception" not in said
    assert ("0 written" in said) == (start[0] == "render")
    assert not [*hidden_files(), *Path().glob("-"), *Path().glob("o.mp4")]


def test_a_file_that_is_standard_output_is_streamed_to_and_no_input_is_skipped():
    command(*RENDER)
    with write(Path("log"), '{"frame": "earlier"}\n').open("a") as log:
        pipes = {"stdout": log, "stderr": subprocess.PIPE, "text": True}
        said = subprocess.run([*ENGINE, *RENDER, "--detections", "log"], check=True, **pipes).stderr
    assert "1 written" in said
    assert [line["frame"] for line in lines(Path("log"))] == ["earlier", 0, 1, 2]


@pytest.mark.parametrize("in_script", [False, True])
def test_a_closed_terminal_leaves_whole_files(in_script):
    pause = "; self.tree.frame_count == 2 and time.sleep(60)" * in_script
    scene = scripted(f"self.tree.frame_count == 2 and Path('reached').touch(){pause}")
    arguments = ["--headless", "--frames", "1000000", "--source", picture("a.png")]
    near, far = pty.openpty()
    with subprocess.Popen(
        [*ENGINE, "play", scene, *arguments, "--detections", "d.jsonl", "--screenshot", "s.png"],
        stdout=far,
        stderr=far,
    ) as process:
        until(Path("reached").exists)
        os.close(near), os.close(far)
        for _ in range(2):  # one from the terminal, and one from its shell
            process.send_signal(signal.SIGHUP)
    assert len(lines(Path("d.jsonl"))) >= 2
    assert process.returncode == 130 if in_script else process.returncode in (0, 130)
    assert not hidden_files()
