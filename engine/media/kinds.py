"""Which file names are pictures and which are videos."""

from pathlib import Path

PICTURE_FORMATS = {
    ".png": "PNG",
    ".apng": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".jpe": "JPEG",
    ".jfif": "JPEG",
    ".mpo": "JPEG",
    ".webp": "WEBP",
    ".avif": "AVIF",
    ".heic": "HEIF",
    ".heif": "HEIF",
    ".gif": "GIF",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
}
ANIMATED_FORMATS = {"GIF", "WEBP", "PNG", "AVIF"}
PROFILE_FORMATS = {"PNG", "JPEG", "WEBP", "AVIF", "HEIF", "TIFF"}
VIDEO_FORMATS = {
    ".mp4": "mp4",
    ".m4v": "mp4",
    ".mov": "mov",
    ".3gp": "3gp",
    ".mkv": "matroska",
    ".webm": "webm",
    ".avi": "avi",
    ".flv": "flv",
    ".wmv": "asf",
    ".asf": "asf",
    ".ts": "mpegts",
    ".mts": "mpegts",
    ".m2ts": "mpegts",
    ".m2t": "mpegts",
    ".mpg": "vob",
    ".mpeg": "vob",
    ".vob": "vob",
    ".mxf": "mxf",
    ".ogv": "ogv",
}


def picture_format(path: Path) -> str | None:
    return PICTURE_FORMATS.get(path.suffix.lower())


def video_format(path: Path) -> str | None:
    return VIDEO_FORMATS.get(path.suffix.lower())


def is_url(source: str) -> bool:
    return "://" in source


def is_camera(source: str) -> bool:
    """A file whose name starts the same way comes first."""
    return source.startswith("camera:") and not Path(source).exists()


def file_url(path: Path) -> str:
    """A name for FFmpeg, which would otherwise read a colon as the end of a protocol."""
    return f"file:{path.absolute()}"
