"""`engine render` loses nothing."""

import re
import resource
import signal
import subprocess

import pytest
from PIL import Image

from desktop import until
from helpers import ENGINE, decoded, engine, lines, make_video, noise, scene_with, texture, write

NAMES = ["a b/照片.JPG", "a b/deep/x:y.png", "100%d.png", "clip %03d:1.MP4"]
SLOW = """
    import time
    from engine import Node

    class Slow(Node):
        def update(self, dt):
            if self.picture.frame.index == 20:
                open("reached", "w").close()
                time.sleep(60)
"""


def files(folder):
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


@pytest.fixture
def album(tmp_path):
    for number, name in enumerate(NAMES[:3]):
        Image.fromarray(texture(48 + number, 36)).save(write(tmp_path / "in" / name, ""))
    make_video(
        tmp_path / "in" / NAMES[3], [noise(64, 48, n) for n in range(30)], movflags="faststart"
    )
    write(tmp_path / "in" / "notes.txt", "")
    return tmp_path / "in"


def test_a_folder_keeps_its_shape_and_a_second_run_does_what_is_missing(album, plain, tmp_path):
    out, log = album / "out", tmp_path / "d.jsonl"
    command = ("render", plain, album, "-o", out, "--detections", log)
    assert "4 written, 1 passed over" in engine(*command)
    assert files(out) == sorted(NAMES)
    (out / NAMES[0]).unlink()
    output = engine(*command)
    assert "1 written, 3 skipped" in output
    assert NAMES[1] in output
    assert sorted(line["source"] for line in lines(log)) == sorted(NAMES[:3] + NAMES[3:] * 30)
    log.write_text(log.read_text() + "\n")
    assert "was edited" in engine(*command, status=1)


def test_an_old_output_is_never_passed_off_as_new(album, plain, tmp_path):
    source, out = album / NAMES[2], tmp_path / "out.png"
    engine("render", plain, source, "-o", out)
    before = out.read_bytes()
    other = scene_with(tmp_path, "{type: SpriteNode}")
    assert "was not made from this input with this scene" in engine(
        "render", other, source, "-o", out, status=1
    )
    Image.new("RGB", (9, 9)).save(source)
    assert "--overwrite" in engine("render", plain, source, "-o", out, status=1)
    source.write_bytes(b"junk")
    assert "is from an earlier run" in engine(
        "render", plain, source, "-o", out, "--overwrite", status=1
    )
    assert out.read_bytes() == before
    engine("render", other, album / NAMES[0], "-o", out, "--overwrite")
    assert out.read_bytes() != before


def test_an_edit_to_an_include_or_a_helper_counts_as_another_scene(album, tmp_path):
    write(tmp_path / "a.frag", '#include "engine/effect.glsl"\n#include "b.glsl"')
    write(tmp_path / "a.py", "import b\nfrom engine import Node\nclass A(Node): pass")
    hidden = [write(tmp_path / "b.glsl", "void main() {}"), write(tmp_path / "b.py", "")]
    scene = scene_with(tmp_path, "{type: ShaderNode, shader: a.frag}", "{script: a.py}")
    command = ("render", scene, album / NAMES[2], "-o", tmp_path / "o.png")
    for file in hidden:
        engine(*command, "--overwrite")
        assert "1 skipped" in engine(*command)
        file.write_text(file.read_text() + "\n")
        assert "was not made from" in engine(*command, status=1)


def test_inputs_are_never_overwritten_and_never_share_a_name(album, plain, tmp_path):
    source = album / NAMES[2]
    (tmp_path / "link.png").symlink_to(source)
    twin = write(tmp_path / "other" / NAMES[2].upper(), "")
    for arguments, cause in [
        ((source, "-o", source), "inputs are never overwritten"),
        ((source, "-o", tmp_path / "link.png"), "inputs are never overwritten"),
        ((album, "-o", album), "inputs are never overwritten"),
        (
            (source, "-o", tmp_path / "o.png", "--detections", source),
            "inputs are never overwritten",
        ),
        ((source, twin, "-o", tmp_path / "out"), "would both be written to"),
        ((album, "-o", tmp_path / "o.mp4"), "need a folder"),
        ((source, "-o", tmp_path / "o.pgn"), "did you mean '.png'"),
    ]:
        assert cause in engine("render", plain, *arguments, "--overwrite", status=1)
    assert "never overwritten" in engine(
        "play", plain, "--headless", "--source", source, "--screenshot", source, status=1
    )


def test_damaged_files_are_named_and_the_rest_go_on(album, plain, tmp_path):
    frames = [noise(64, 48, n) for n in range(75)]
    whole = {"cut.jpg": album / NAMES[0], "cut.png": album / NAMES[2], "cut.mp4": album / NAMES[3]}
    whole |= {
        name: make_video(tmp_path / name, frames) for name in ("cut.mkv", "cut.mov", "cut.avi")
    }
    for name, path in whole.items():
        (album / name).write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    write(album / "empty.mp4", "")
    write(album / "text.jpg", "not a picture")
    output = engine("render", plain, album, "-o", tmp_path / "out", status=1)
    assert all(
        f"error: {album / name}: " in output for name in [*whole, "empty.mp4", "text.jpg"]
    ), output
    assert files(tmp_path / "out") == sorted(NAMES)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_render_leaves_no_output(album, plain, tmp_path, how):
    write(tmp_path / "slow.py", SLOW)
    command = [
        *ENGINE,
        "render",
        scene_with(tmp_path, "{script: slow.py}"),
        album / NAMES[3],
        "-o",
        "out/o.mp4",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        until((tmp_path / "reached").exists)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=20)[1]
    assert process.returncode == (-9 if how == signal.SIGKILL else 130)
    assert [
        name for name in files(tmp_path / "out") if how != signal.SIGKILL or name[0] != "."
    ] == []
    engine("render", plain, album / NAMES[3], "-o", tmp_path / "out/o.mp4")
    assert files(tmp_path / "out") == ["o.mp4"]
    assert len(decoded(tmp_path / "out/o.mp4")) == 30


def test_a_full_disk_leaves_no_partial_file(album, plain, tmp_path):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    Image.fromarray(noise(200, 200)).save(album / "large.png")
    quiet = {
        "MESA_SHADER_CACHE_DISABLE": "true",
        "__GL_SHADER_DISK_CACHE": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    output = engine(
        "render", plain, album, "-o", tmp_path / "out", status=1, preexec_fn=fill_up, env=quiet
    )
    assert output.count("cannot write") == 2
    assert files(tmp_path / "out") == sorted(NAMES[:3])


def test_an_unwritable_place_and_an_unusable_cache(album, plain, tmp_path):
    blocked = write(tmp_path / "file", "") / "below"
    assert "cannot write" in engine(
        "render", plain, album / NAMES[0], "-o", blocked / "o.png", status=1
    )
    engine(
        "render",
        plain,
        album / NAMES[0],
        "-o",
        tmp_path / "o.png",
        env={"ENGINE_CACHE_DIR": str(blocked)},
    )
    assert (tmp_path / "o.png").exists()


def test_a_failing_node_writes_no_file(album, tmp_path):
    write(tmp_path / "slow.py", SLOW.replace("time.sleep(60)", "raise ValueError('boom')"))
    scene = scene_with(tmp_path, "{script: slow.py}")
    output = engine(
        "render",
        scene,
        album / NAMES[3],
        "-o",
        "out/",
        "--detections",
        "d.jsonl",
        cwd=tmp_path,
        status=1,
    )
    assert "ValueError: boom" in output
    assert "slow.py:8" in output
    assert re.findall(r"(\w+\.py):\d+ in ", output) == ["slow.py"]  # and none of the engine's
    assert files(tmp_path / "out") == []
    assert not (tmp_path / "d.jsonl").exists()


def test_mixed_sizes_share_one_model_and_its_programs(tmp_path, monkeypatch):
    from engine.batch.batch import Batch
    from engine.batch.plan import plan_jobs
    from engine.batch.progress import ProgressDisplay
    from engine.document.loader import find_scene
    from engine.gpu.linking import Program
    from engine.inference import cpu
    from engine.media.encoders import Encoding

    made = []
    for owner, name in ((Program, "__init__"), (cpu, "open_session")):
        real = getattr(owner, name)
        monkeypatch.setattr(
            owner, name, lambda *given, real=real: (made.append(1), real(*given))[1]
        )
    marks = []
    monkeypatch.setattr(ProgressDisplay, "end", lambda self: marks.append(len(made)))
    for number in range(8):
        Image.fromarray(texture(330 + 37 * number, 600 - 20 * number)).save(
            write(tmp_path / "in" / f"{number}.jpg", "")
        )
    Batch(find_scene("anonymize"), {}, Encoding()).run(
        plan_jobs([str(tmp_path / "in")], str(tmp_path / "out")), ProgressDisplay()
    )
    assert marks == [marks[0]] * 8
