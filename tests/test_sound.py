"""SoundNode in renders, recordings and the window."""

import wave

import av
import numpy as np
import pytest
from PIL import Image

from desktop import Window, until
from engine import EngineError, Tree, load_sound
from engine.media.mixing import Mixer
from engine.media.sounds import Cue, Sound
from engine.tree.audible import LiveCues
from engine_nodes.sound import SoundNode
from helpers import ROOT, command, decoded, make_video, scene_with, texture, write

RATE = 48000
CUE = """
    from engine import Node

    class Cue(Node):
        def update(self, dt):
            self.get_node("../Flash").opacity = flash = self.tree.frame_count == 20
            if flash:
                self.get_node("../Sound").play()
"""
FLASH = "{name: Flash, type: SpriteNode, size: [999, 999]}"


def save(path, samples, rate=RATE):
    with wave.open(str(path), "wb") as file:
        file.setparams((samples.ndim, 2, rate, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())
    return path


def tone(pitch, seconds, rate=RATE):
    return 0.5 * np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)


def heard(path, track=0):
    """Samples by channel, from time zero."""
    with av.open(str(path)) as file:
        resampler, stream = av.AudioResampler("fltp", rate=RATE), file.streams.audio[track]
        frames = [made for frame in file.decode(stream) for made in resampler.resample(frame)]
    samples, lead = np.hstack([frame.to_ndarray() for frame in frames]), frames[0].time * RATE
    return np.pad(samples[:, max(-round(lead), 0) :], [(0, 0), (max(round(lead), 0), 0)])


def span_of(samples, pitch):
    """When a tone sounds, and how loudly."""
    turning = np.exp(2j * np.pi * pitch * np.arange(len(samples)) / RATE)
    level = 2 * np.abs(np.convolve(samples * turning, np.ones(240) / 240, "same"))
    loud = np.flatnonzero(level > level.max() / 2)
    return loud[0] / RATE, (loud[-1] + 1) / RATE, np.median(level[loud])


@pytest.fixture
def cued(tmp_path):
    """At frame 20 it flashes, and plays 3 kHz for a tenth of a second."""
    save(tmp_path / "tone.wav", tone(3000, 0.1, 22050), 22050)
    write(tmp_path / "cue.py", CUE)
    sound = "{name: Sound, type: SoundNode, file: tone.wav, volume: 0.5}"
    return scene_with(tmp_path, "{script: cue.py}", FLASH, sound)


def clip(folder, audio=None, frames=30, **options):
    return make_video(folder / "in.mov", [texture(48, 48) // 4] * frames, audio=audio, **options)


def flash_time(path):
    return max(decoded(path), key=lambda frame: frame.to_ndarray(format="gray").mean()).time


@pytest.mark.parametrize("own", [None, "aac"])
@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm", "ts"])
def test_a_render_has_the_sound_on_its_frame(own, suffix, cued, tmp_path, no_warnings):
    command("render", cued, clip(tmp_path, own), "-o", out := tmp_path / f"out.{suffix}")
    left, right = heard(out)
    start, flash = decoded(out)[0].time, flash_time(out)
    assert flash - start == pytest.approx(0.8)
    assert len(left) / RATE - start == pytest.approx(1.2, abs=0.04)
    for side in (left, right):
        assert span_of(side, 3000) == pytest.approx((flash, flash + 0.1, 0.25), abs=0.012)
        if own:
            assert span_of(side, 880) == pytest.approx((start + 0.4, start + 0.5, 0.8), abs=0.02)


def test_the_mix_is_the_plain_sum_and_repeats_and_a_part_is_cut_from_it(tmp_path):
    music = np.random.default_rng(0).uniform(-0.1, 0.1, (9999, 2))
    save(tmp_path / "music.wav", music)
    scene = scene_with(tmp_path, "{type: SoundNode, file: music.wav, loop: yes, playing: yes}")
    source = clip(tmp_path, "pcm_s16le", 60)
    for name, *options in [("a.mov",), ("b.mov",), ("part.mov", "--start", "1.6", "--end", "2")]:
        command("render", scene, source, "-o", tmp_path / name, *options)
    whole, own = heard(tmp_path / "a.mov"), heard(source)
    assert np.abs(whole - own - np.resize(music, (own.shape[1], 2)).T).max() < 1e-4
    assert (tmp_path / "a.mov").read_bytes() == (tmp_path / "b.mov").read_bytes()
    assert np.array_equal(heard(tmp_path / "part.mov"), whole[:, 76800:96000])


def test_uneven_frames_keep_sync(cued, tmp_path):
    times = np.cumsum([0, *np.random.default_rng(0).integers(10, 90, 29)]).tolist()
    command("render", cued, clip(tmp_path, times=times), "-o", out := tmp_path / "out.mp4")
    assert span_of(heard(out)[0], 3000)[0] == pytest.approx(times[20] / 1000, abs=0.002)


def test_no_audio_and_pictures_leave_it_out(cued, tmp_path, no_warnings):
    command("render", cued, clip(tmp_path, "aac"), "-o", tmp_path / "out.mp4", "--no-audio")
    command("render", cued, tmp_path / "in.mov", "-o", tmp_path / "out.gif")
    with av.open(str(tmp_path / "out.mp4")) as file:
        assert not file.streams.audio


def test_a_sound_that_came_too_late_for_a_track_is_reported(cued, tmp_path):
    late = "self.add_child(SoundNode(file='tone.wav')).play()"
    script = CUE.replace('self.get_node("../Sound").play()', late)
    write(tmp_path / "late.py", "    from engine_nodes.sound import SoundNode" + script)
    scene = scene_with(tmp_path, "{script: late.py}", FLASH)
    assert "a sound is left out" in command(
        "render", scene, clip(tmp_path), "-o", tmp_path / "o.mp4"
    )


def test_a_recording_has_the_sound_on_its_frame(cued, tmp_path):
    source, out = clip(tmp_path, frames=60), tmp_path / "out.mp4"
    command("play", cued, "--headless", "--source", source, "--frames", 26, "--record", out)
    start, end, level = span_of(heard(out)[0], 3000)
    assert (start, end - start, level) == pytest.approx((flash_time(out), 0.1, 0.25), abs=0.012)


class Kept(list):
    channels, write, finish = 2, list.append, int


def test_the_mix_goes_on_past_the_sources_sound_and_turns_without_a_click():
    mixer, kept, steady = Mixer(), Kept(), Sound(np.full((100, 2), 16384, np.int16))
    mixer.connect(kept, lag=1)
    mixer.add_own(np.full((RATE // 2, 1), 0.25, np.float32))
    for second, volume in enumerate([1, 1, 0.5, None, 1]):
        mixer.follow([Cue("a", steady, second, volume, True)] if volume else [], second)
        mixer.mix_until(second)
    assert sum(map(len, kept)) == 3 * RATE
    mixer.finish(5)
    mixed = np.vstack(kept)[:, 1]
    assert mixed[RATE // 4 :: RATE].tolist() == [0.75, 0.5, 0.25, 0, 0.5]
    assert (len(mixed), np.abs(np.diff(mixed[RATE : 4 * RATE])).max() < 0.002) == (5 * RATE, True)


def test_playing_finishing_pausing_and_overlapping(tmp_path):
    node, live, ends = SoundNode(file=save(tmp_path / "a.wav", tone(500, 0.3))), LiveCues(), []
    node.finished.connect(lambda: ends.append(node.tree.frame_count))

    def step(dt=0.1):
        tree.step(dt)
        return [round(cue.position, 3) for cue in live.of(tree)]

    with Tree(node) as tree:
        node.play()
        assert (step(), step(), step(0)) == ([0], [0.1], [])
        node.play()
        assert step() == [0.2, 0]
        step(), step(), step(), step()
        assert (ends, node.playing) == ([6], False)
        for _ in range(40):
            node.play()
        assert step() == [0] * 16
        node.enabled = False
        assert step() == []
        node.enabled = True
        node.stop()
        assert (step(), ends) == ([], [6])


def test_bad_sounds_are_refused(tmp_path, monkeypatch):
    for file, message in [
        (write(tmp_path / "a.wav", "words"), "damaged"),
        (save(tmp_path / "b.wav", np.zeros(0)), "empty"),
        (clip(tmp_path, frames=1), "it has no sound"),
    ]:
        with pytest.raises(EngineError, match=message):
            load_sound(file)
    monkeypatch.setattr("engine.limits.SOUND_SECONDS", 1)
    with pytest.raises(EngineError, match="past the limit of 1 s"):
        load_sound(save(tmp_path / "c.wav", tone(500, 1.1)))


@pytest.mark.parametrize("device", ["wave", "none"])
def test_the_window_plays_it_or_says_once_that_it_cannot(device, display, tmp_path, monkeypatch):
    """OpenAL Soft writes to a file what it would send to a sound card."""
    card = tmp_path / "card.wav"
    settings = f"frequency = {RATE}\nsample-type = int16\nchannels = stereo\n[wave]\nfile = {card}"
    monkeypatch.setenv("ALSOFT_CONF", str(write(tmp_path / "al.conf", settings)))
    monkeypatch.setenv("ALSOFT_DRIVERS", device)
    monkeypatch.setenv("PYGLET_AUDIO", "openal,silent")
    save(tmp_path / "tone.wav", tone(3000, 0.05))
    sound = "{type: SoundNode, file: tone.wav, volume: 0.5, loop: yes, playing: yes}"
    scene = scene_with(tmp_path, sound, sound.replace("0.5", "0"))

    def left():
        data = card.read_bytes()[1000:] if card.exists() else b""
        return np.frombuffer(data, "<i2", len(data) // 4 * 2)[::2] / 32768

    with Window(display, tmp_path, scene, "--source", clip(tmp_path)) as window:
        until(lambda: "silent" in window.log or np.count_nonzero(left() > 0.01) > 0.6 * RATE)
    assert window.log.count("no sound device") == (device == "none")
    if device == "wave":
        start, end, level = span_of(left(), 3000)
        assert (end - start > 1.2, level) == (True, pytest.approx(0.25, abs=0.03))


def test_the_game_chimes_for_each_crown(tmp_path, no_warnings):
    quick = ["--set", "Timer.wait=0.1", "--set", "Game.fall_speed=900"]
    sample = ["--headless", "--source", "sample", "--screenshot", tmp_path / "faces.png"]
    command("play", scene_with(tmp_path), *sample)
    picture = np.array(Image.open(tmp_path / "faces.png").convert("RGB").resize((480, 270)))
    source = make_video(tmp_path / "in.mp4", [picture] * 16)
    command("render", ROOT / "examples/game", source, "-o", out := tmp_path / "out.mp4", *quick)
    start, _, level = span_of(heard(out)[0], 988)
    assert (start > 0.1, level > 0.1) == (True, True)
    assert (start + 0.02) % 0.04 == pytest.approx(0.02, abs=0.003)  # on a frame
