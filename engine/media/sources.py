"""From what the user names (a file, `camera:N` or a URL) to a feed."""

from functools import partial
from pathlib import Path

from engine.media.feeds import Feed, FileFeed, LiveFeed, Reader
from engine.media.frame import MediaError, Wants
from engine.media.kinds import is_camera, is_url, picture_format


def open_reader(path: Path, wants: Wants, name: str | None = None) -> Reader:
    if not path.is_file():
        raise MediaError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if picture_format(path):
        from engine.media.pictures import PictureReader

        return PictureReader(path, wants, name)
    from engine.media.video import VideoReader, open_file

    return VideoReader(open_file(path), wants, name or path.name, path)


def open_feed(source: str, wants: Wants, loop: bool = False) -> Feed:
    """With `loop` it never ends: a file starts again, and a live source is waited for."""
    if is_camera(source):
        return _open_camera(source, wants, loop)
    if is_url(source):
        from engine.media.streams import open_stream

        return open_stream(source, wants, loop)
    reopen = partial(open_reader, Path(source), wants._replace(exact=False))
    return FileFeed(open_reader(Path(source), wants), loop, repeat_still=True, reopen=reopen)


def camera_names() -> list[str]:
    """What `camera:0`, `camera:1` and so on are."""
    from engine.media import cameras

    return [camera.description for camera in cameras.list_cameras()]


def _open_camera(source: str, wants: Wants, endless: bool) -> Feed:
    from engine.media import cameras

    found = {f"camera:{number}": camera for number, camera in enumerate(cameras.list_cameras())}
    if source not in found:
        listed = ", ".join(f"{name} ({camera.description})" for name, camera in found.items())
        raise MediaError(f"there is no {source}; cameras found: {listed or 'none'}")
    return LiveFeed(source, lambda: found[source].open(wants, source), None, endless)
