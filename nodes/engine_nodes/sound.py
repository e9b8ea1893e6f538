from pathlib import Path

from engine import Audible, Signal, Sound, export, load_sound


class SoundNode(Audible):
    """Plays a sound in the window, and mixes it into renders and recordings."""

    file: Path | None = export(None, doc="WAV, MP3, Ogg, FLAC or any other that FFmpeg reads.")
    volume: float = export(1.0, min=0, max=1)
    loop: bool = export(False)
    playing: bool = export(False, doc="True starts it and false stops it. It ends as false.")

    finished = Signal[()]()

    _started = False
    _sound: Sound | None = None

    def start(self) -> None:
        super().start()
        self._started = True
        self.property_changed("file")

    def play(self) -> None:
        """Play from the start. What is still playing rings on, unless it loops."""
        if self.playing and self._sound:
            if self.loop:
                self.silence()
            self.emit_sound(self._sound, self.loop)
        self.playing = True

    def stop(self) -> None:
        self.playing = False

    def property_changed(self, name: str) -> None:
        if self._started and name in ("file", "loop", "playing"):
            if name == "file":
                self._sound = load_sound(self.file) if self.file else None
            if self.sounding:
                self.silence()
            if self.playing and self._sound:
                self.emit_sound(self._sound, self.loop)

    def update(self, dt: float) -> None:
        if self.playing and self._sound and not self.sounding:
            self.playing = False
            self.finished.emit()

    def destroy(self) -> None:
        self.silence()
        self._started, self._sound = False, None
