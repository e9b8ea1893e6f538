"""The review window under Xvfb, with real mouse and key events."""

from desktop import Window, until
from edit_suite import SIZE, anonymiser, black_at
from engine.corrections.file import read_corrections
from helpers import make_video, texture
from toy_models import with_red_squares

BLACK, GREY, RED = (0, 0, 0), (90, 90, 90), (253, 0, 0)


def on_screen(x, y):
    return round(159 + 4.12 * x), round(42 + 4.12 * y)


def on_timeline(frame):
    return round(70 + 1197 * (frame + 0.5) / 25), 582


def drag(window, start, end):
    window.xdo(
        "mousemove", *on_screen(*start), "mousedown", 1, "mousemove", *on_screen(*end), "mouseup", 1
    )


def test_the_interview_job(display, spotter, tmp_path):
    """The interviewer is on the left, and the guest blinks out. A passer-by is never detected."""
    frames = [
        with_red_squares(SIZE, [(16, 16), (120, 16)][: 1 + (not 12 <= n < 15)], 16)
        for n in range(25)
    ]
    for n, frame in enumerate(frames):
        frame[70:94, 20 + 3 * n : 44 + 3 * n, 1:] = texture(96, 96, 3)[::4, ::4, 1:] // 2 + 120
    video, saved = make_video(tmp_path / "v.mp4", frames), tmp_path / "v.mp4.corrections.yaml"
    arguments = (video, "--scene", anonymiser(tmp_path, spotter), "-o", "out.mp4")

    def kinds():
        return [item.kind for item in read_corrections(saved).items] if saved.exists() else []

    def click(x, y):
        window.xdo("mousemove", x, y, "click", 1)

    with Window(display, tmp_path, *arguments, verb="review") as window:
        interviewer, guest, badge = on_screen(24, 24), on_screen(128, 24), on_screen(145, 110)
        until(lambda: window.shows(1275, 300, (25, 24, 36)) and window.shows(*guest, BLACK))
        window.xdo("keydown", "u")
        window.wait_for(*guest, RED)
        window.xdo("keyup", "u")
        window.wait_for(*guest, BLACK)

        click(1030, 120)  # the first portrait
        until(lambda: window.shows(*interviewer, RED) or window.shows(*guest, RED))
        if window.shows(*guest, RED):
            window.xdo("key", "ctrl+z")
            click(1125, 120)
        window.wait_for(*interviewer, RED)
        window.wait_for(*guest, BLACK)

        window.xdo("key", "n", "keydown", "u")
        window.wait_for(*guest, GREY)
        window.xdo("keyup", "u")
        window.xdo("mousemove", *on_timeline(2), "mousedown", 1)
        window.xdo("mousemove", *on_timeline(10), "mouseup", 1)
        window.wait_for(*on_screen(40, 82), GREY)
        until(
            lambda: (
                not window.shows(*on_screen(52, 82), GREY)
                and window.shows(*on_screen(76, 82), GREY)
            )
        )
        drag(window, (50, 70), (74, 94))
        until(
            lambda: (
                kinds() == ["show", "hide"] and read_corrections(saved).items[1].extent.start == 0
            )
        )
        window.wait_for(*on_screen(62, 82), BLACK)

        window.xdo("key", "r")
        drag(window, (100, 104), (120, 116))
        window.wait_for(*on_screen(110, 110), BLACK)
        drag(window, (110, 110), (145, 110))
        window.wait_for(*badge, BLACK)
        window.wait_for(*on_screen(110, 110), GREY)
        window.xdo("key", "Right", "o", "Right")
        window.wait_for(*badge, GREY)

        click(*guest)
        window.xdo("key", "Delete")
        until(lambda: kinds() == ["show", "hide", "region", "delete"])
        window.xdo("key", "End")
        window.wait_for(*guest, RED)
        window.xdo("key", "ctrl+z")
        window.wait_for(*guest, BLACK)
        window.xdo("key", "ctrl+shift+z")
        window.wait_for(*guest, RED)
        window.xdo("key", "ctrl+z", "ctrl+e")
        until(lambda: "exported" in window.log)
        window.xdo("key", "ctrl+q")
        assert window.process.wait(20) == 0

    output, every = tmp_path / "out.mp4", list(range(25))
    assert (black_at(output, 24, 24), black_at(output, 128, 24)) == ([], every)
    assert black_at(output, lambda n: 32 + 3 * n, 82) == every
    assert black_at(output, 145, 110) == every[:12]
