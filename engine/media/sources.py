"""From what the user names (a file, `camera:N` or a URL) to a feed."""

from pathlib import Path

from engine.errors import redact
from engine.media.feeds import Feed, FileFeed, LiveFeed, Reader
from engine.media.frame import MediaError, Wants
from engine.media.kinds import is_camera, is_url, picture_format

_STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")
_STREAM_OPTIONS = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "0"}
_STREAM_TIMEOUT_SECONDS = 5


def open_reader(path: Path, wants: Wants, name: str | None = None) -> Reader:
    if not path.is_file():
        raise MediaError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if picture_format(path):
        from engine.media.pictures import PictureReader

        return PictureReader(path, wants, name)
    from engine.media.video import VideoReader, open_file

    return VideoReader(open_file(path), wants, name or path.name, path)


def open_feed(source: str, wants: Wants, loop: bool = False) -> Feed:
    if is_camera(source):
        return _open_camera(source, wants)
    if is_url(source):
        return _open_stream(source, wants, loop)
    return FileFeed(open_reader(Path(source), wants), loop, repeat_still=True)


def camera_names() -> list[str]:
    """What `camera:0`, `camera:1` and so on are."""
    from engine.media import cameras

    return [camera.description for camera in cameras.list_cameras()]


def _open_camera(source: str, wants: Wants) -> Feed:
    from engine.media import cameras
    from engine.media.video import VideoReader

    found = {f"camera:{number}": camera for number, camera in enumerate(cameras.list_cameras())}
    if source not in found:
        listed = ", ".join(f"{name} ({camera.description})" for name, camera in found.items())
        raise MediaError(f"there is no {source}; cameras found: {listed or 'none'}")

    def connect() -> Reader:
        return VideoReader(found[source].open(), wants, source)

    return LiveFeed(connect(), connect)


def _open_stream(url: str, wants: Wants, loop: bool) -> Feed:
    import av

    from engine.media.video import VideoReader, media_errors

    name = redact(url.replace(" ", "%20"))
    if url.partition("://")[0] not in _STREAM_SCHEMES:
        raise MediaError(f"{name}: a stream's address starts with {', '.join(_STREAM_SCHEMES)}")

    def connect() -> Reader:
        with media_errors(name):
            container = av.open(
                url,
                options=_STREAM_OPTIONS,
                timeout=_STREAM_TIMEOUT_SECONDS,
                metadata_errors="ignore",
            )
        return VideoReader(container, wants, name)

    reader = connect()
    if reader.duration and url.startswith("http"):  # a file on a web server
        return FileFeed(reader, loop)
    return LiveFeed(reader, connect)
